import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import mpfr, neurons
from oracle.exact import E4M3, E5M2, FLOAT16, FLOAT32, FLOAT64, Exact
from support import (
    TEN,
    assert_same_values,
    by_tier,
    doubles,
    finite_values,
    grid,
    in_turn,
    random_targets,
    table_activation,
    tables,
)

NAMES = list(mpfr.LIMITS)
SMALL = [Exact(3, 2), Exact(2, 3), Exact(4, 2), Exact(3, 3), E4M3, E5M2]
HALF = en.Format("float16")


def ranges(exact):
    return [math.inf, exact.greatest, 2.0**exact.emax]


@st.composite
def domains(draw, exact):
    values = exact.finite()
    low, high = sorted(draw(st.tuples(finite_values(exact), finite_values(exact))))
    interval = [x for x in values if low <= x <= high]
    points = st.sets(finite_values(exact), min_size=1).map(lambda xs: sorted(x + 0.0 for x in xs))
    return draw(st.sampled_from([values, interval]) | points)


def check_distinguishability(exact, table, activation, domain, radius):
    inseparable = neurons.inseparable_pairs(exact, table, domain, -radius, radius)
    verdict = en.check_distinguishable(activation, domain, en.Interval(-radius, radius))
    assert bool(verdict) == (not inseparable)
    if inseparable:
        assert verdict.pair in inseparable
    else:
        features = doubles(verdict.features(domain))
        assert len({tuple(row) for row in features}) == len(domain)
        assert (np.abs(features) <= radius).all()
    return verdict.status


def check_universality(exact, table, activation, domain):
    values = neurons.by_value(exact, table)
    recovers = math.isfinite(values[math.inf]) or math.isfinite(values[-math.inf])
    radius = math.inf if recovers else exact.greatest
    inseparable = neurons.inseparable_pairs(exact, table, domain, -radius, radius)
    verdict = en.check_universal(activation, domain)
    assert (verdict.status == "refuted") == bool(inseparable)
    assert verdict.pair is None or verdict.pair in inseparable
    if verdict.method == "construction":
        y = random_targets(activation.format, len(domain))
        assert_same_values(en.construct(domain, y, activation, "any-order")(domain), y)
    if verdict.method == "theorem-5":
        assert neurons.meets_condition_1(exact, table, list(verdict.witnesses.values()))
        assert not neurons.inseparable_pairs(exact, table, domain, -(2**exact.emax), 2**exact.emax)
    return verdict.status


@pytest.mark.parametrize(("exact", "name"), in_turn([Exact(3, 2), Exact(4, 2), E4M3, E5M2], NAMES))
def test_named_activations_agree_with_brute_force(exact, name):
    table, activation = mpfr.table(name, exact), en.Activation(name, exact.name)
    for radius in ranges(exact):
        check_distinguishability(exact, table, activation, exact.finite(), radius)
    check_universality(exact, table, activation, exact.finite())


def test_drawn_tables_and_domains_agree_with_brute_force():
    statuses = Counter()

    @settings(max_examples=120)
    @given(st.data())
    def check(data):
        exact = data.draw(st.sampled_from(SMALL))
        table, domain = data.draw(tables(exact)), data.draw(domains(exact))
        activation, radius = (
            table_activation(exact, table),
            data.draw(st.sampled_from(ranges(exact))),
        )
        statuses[check_distinguishability(exact, table, activation, domain, radius)] += 1
        statuses["universal", check_universality(exact, table, activation, domain)] += 1

    check()
    assert min(statuses["proved"], statuses["refuted"], statuses["universal", "proved"]) > 10


def is_quick(fmt, name):
    """Each activation is in one format."""
    is_single = name in ("gaussian", "sigmoid") or NAMES.index(name) % 3 == 0
    return fmt == ("float32" if is_single else "float16")


@pytest.mark.parametrize(
    ("fmt", "name"), grid(["float16", "bfloat16", "float32"], NAMES, usual=is_quick)
)
def test_wide_formats_always_get_an_answer(fmt, name):
    fmt = en.Format(fmt)
    activation, top = en.Activation(name, fmt), 2.0 ** (math.frexp(fmt.greatest)[1] - 1)
    for radius in (math.inf, float(fmt.next_down(top / 4)), 2.0 ** (fmt.fraction_bits + 3)):
        domain = en.Interval(-radius, radius)
        for reach in (math.inf, fmt.greatest, top):
            verdict = en.check_distinguishable(activation, domain, en.Interval(-reach, reach))
            assert verdict.status != "unknown", verdict
        universal = name not in ("cos", "cosh", "one_plus_square")
        assert bool(en.check_universal(activation, domain)) == universal


@pytest.mark.parametrize("name", [*TEN, "gaussian"])
@pytest.mark.parametrize("exact", [FLOAT32, Exact(6, 14)], ids=lambda exact: exact.name)
def test_the_rule_for_a_wide_format_splits_each_pair(exact, name):
    fmt, limit = en.Format(exact.name), exact.greatest if name == "selu" else 2.0**exact.emax
    proof = en.check_distinguishable(en.Activation(name, fmt), range=en.Interval(-limit, limit))
    proof = pickle.loads(pickle.dumps(proof))

    @settings(max_examples=by_tier(20, 60))
    @given(finite_values(exact), finite_values(exact), st.integers(-40, 40))
    def check(a, far, rank):
        tiny = rank * exact.least
        for pair in (a, far), (a, float(fmt.next_down(abs(a)))), (tiny, tiny + exact.least):
            if pair[0] != pair[1]:
                w, b = map(float, proof.neuron(*pair))
                inputs = *pair, -exact.greatest, exact.greatest
                results = [
                    mpfr.correctly_rounded(name, exact.add(exact.mul(w, x), b), exact)
                    for x in inputs
                ]
                assert results[0] != results[1]
                assert all(abs(result) <= limit for result in results)

    check()


def test_cos_in_float16():
    cos, tiny = en.Activation("cos", HALF), HALF.least_positive
    assert en.check_universal(cos, en.Interval(-1024, 1024)).pair == (0, tiny)
    assert en.separating_neuron(cos, 0, tiny, en.Interval(-1024, 1024)) is None
    w, b = en.separating_neuron(cos, 0, tiny, en.Interval(-512, 512))
    sums = [FLOAT16.add(FLOAT16.mul(w, x), b) for x in (0.0, tiny, 512.0, -512.0)]
    assert all(map(math.isfinite, sums))
    assert len({mpfr.correctly_rounded("cos", x, FLOAT16) for x in sums[:2]}) == 2


def test_the_gaussian_depends_on_its_values_at_infinity(tmp_path):
    gaussian = en.Activation("gaussian", "float32")
    fragile = gaussian.with_infinities(math.nan, math.nan)
    en.Network([([[1]], [0])], fragile).save(tmp_path / "net")
    assert en.check_universal(gaussian)
    for each in (
        fragile,
        pickle.loads(pickle.dumps(fragile)),
        en.load(tmp_path / "net").activation,
    ):
        assert not en.check_universal(each)


def test_a_table_that_recovers_from_nan_is_not_refuted_by_it():
    table = np.array(mpfr.table("cos", E5M2))
    assert not en.check_universal(table_activation(E5M2, table))
    table[np.isnan(E5M2.patterns())] = 0
    verdict = en.check_universal(table_activation(E5M2, table))
    # No number gives zero, which both proofs need.
    assert verdict.status == "unknown"
    assert "produces exactly 0" in verdict.reason


@pytest.mark.parametrize(
    ("rule", "status"), [(lambda x: max(x, 0.0), "proved"), (lambda x: 0.0, "refuted")]
)
def test_a_table_that_recovers_from_nan_can_still_be_decided(rule, status):
    table = [0.0 if math.isnan(x) else rule(x) for x in E5M2.patterns()]
    assert en.check_universal(table_activation(E5M2, table)).status == status


def refutations(activation):
    x = activation.format.values()
    with pytest.raises(en.NotRepresentable) as refusal:
        en.construct(x, random_targets(activation.format, len(x)), activation)
    verdicts = [
        en.check_universal(activation),
        en.check_distinguishable(activation),
        en.check_tolerance(activation, 0),
        en.widest_interval(activation).refuted,
        en.paper.lemma_3(activation),
    ]
    assert {verdict.status for verdict in verdicts} == {"refuted"}
    return [str(refusal.value), *map(str, verdicts)]


@pytest.mark.parametrize("fmt", ["float8_e4m3fn", "float8_e5m2fnuz"])
def test_a_refutation_that_rests_on_overflow_to_nan_says_so(fmt):
    for reason in refutations(en.Activation("sigmoid", fmt)):
        assert reason.endswith(f"Format('{fmt}', overflow='saturate')")
    assert en.check_universal(en.Activation("sigmoid", en.Format(fmt, overflow="saturate")))


@pytest.mark.parametrize("fmt", ["float8_e4m3fn", "float8_e5m2"])
def test_other_refutations_do_not_mention_saturation(fmt):
    fmt = en.Format(fmt)
    is_nan = np.isnan(doubles(fmt.from_bits(np.arange(256))))
    constant = en.Activation.from_table(fmt.to_bits(np.where(is_nan, math.nan, 1)), fmt)
    assert not any("saturate" in reason for reason in refutations(constant))


def test_a_layer_without_neurons_still_checks_its_inputs():
    proof = en.check_distinguishable(en.Activation("relu", HALF), [1])
    features = proof.features([1, 2, math.inf])
    assert (features.shape, features.dtype) == ((3, 0), np.float16)
    assert proof.lift(2).features([[1, 1]]).shape == (1, 0)
    for x, message in [([math.nan], "is nan"), ([0.1], "not a float16"), ([[1, 2]], "input")]:
        with pytest.raises(en.InputError, match=message):
            proof.features(x)


def test_a_yes_lifts_to_tuples():
    x = HALF.values(-4 * HALF.least_positive, 1e-6)
    proof = en.check_distinguishable(en.Activation("sigmoid", HALF), x).lift(2)
    grid = np.stack(np.meshgrid(x, x), axis=-1).reshape(-1, 2)
    assert len(np.unique(doubles(proof.features(grid)), axis=0)) == len(grid)
    assert proof.neuron(grid[0], grid[1])[0].nonzero()[0].tolist() == [0]


def test_failing_on_each_axis_is_not_yet_a_no():
    cos, tiny = en.Activation("cos", HALF), HALF.least_positive
    on_axis = [[0, 0], [tiny, 0], [4096, 0], [1, 1]]
    assert en.check_universal(cos, on_axis).pair == ((0, 0), (tiny, 0))
    # Here a second weight can cancel the first at the far point.
    assert en.check_universal(cos, [[0, 0], [tiny, 0], [4096, 4096]]).status == "unknown"


@pytest.mark.parametrize("name", ["relu", "cos", "cosh", "gaussian"])
def test_the_widest_interval(name):
    activation = en.Activation(name, "e5m2").with_infinities(math.nan, math.nan)
    table, widest = doubles(activation(E5M2.patterns())), en.widest_interval(activation)

    def fails(radius):
        domain = [x for x in E5M2.finite() if abs(x) <= radius]
        return bool(neurons.inseparable_pairs(E5M2, table, domain, -E5M2.greatest, E5M2.greatest))

    assert widest.interval is None or not fails(widest.interval.high)
    if widest.refuted is None:
        assert widest.interval.high == E5M2.greatest
    else:
        radius = widest.refuted.domain.high
        assert fails(radius)
        assert not fails(float(activation.format.next_down(radius)))


def test_float64():
    assert en.check_universal(en.Activation("relu", FLOAT64.name))
    assert not en.check_universal(en.Activation("cos", FLOAT64.name))


RELU = en.Activation("relu", HALF)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.Interval(2, 1), "backwards"),
        (lambda: en.Interval(math.nan, 1), "low is nan"),
        (lambda: en.check_universal(RELU, en.Interval(0.1, 0.10001)), "no finite value"),
        (lambda: en.check_universal(RELU, []), "empty"),
        (lambda: en.check_universal(RELU, [1, 0.1]), "0.1, which is not a float16"),
        (lambda: en.check_universal("relu"), "must be an exactnet.Activation"),
        (lambda: en.check_distinguishable(RELU, range=(0, 1)), "Interval"),
        (lambda: en.separating_neuron(RELU, 1, 3, [1, 2]), "3.0 is not a point"),
        (lambda: en.check_distinguishable(RELU, [1, 2]).neuron(1, 1), "two different points"),
        (lambda: RELU.with_infinities(0.1, 0), "at -inf is 0.1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()


def test_a_construction_is_preferred_to_the_theorem_on_a_long_interval():
    verdict = en.check_universal(en.Activation("sin", "float16"), en.Interval(-8188, 8188))
    assert verdict.method == "construction"
