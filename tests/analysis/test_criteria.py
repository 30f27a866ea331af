import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import formulas, mpfr, neurons
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT64, Exact
from oracle.sparse import round_to
from support import assert_same_values, by_tier, grid, table_activation, tables

SMALL = [Exact(3, 2), Exact(4, 1), Exact(4, 2), Exact(3, 4), E4M3, E5M2]
SMALL_AND_SLOW = grid(
    [Exact(4, 1), Exact(4, 2), E4M3, E5M2], usual=lambda it: it not in (E4M3, E5M2)
)
LEMMAS = [en.paper.lemma_3, en.paper.lemma_7, en.paper.lemma_8, en.paper.lemma_11]


def check_criteria(exact, table, activation):
    """Returns the lemmas that applied."""
    condition = en.paper.condition_1(activation)
    assert bool(condition) == neurons.meets_condition_1(exact, table, exact.finite())
    assert not condition or neurons.meets_condition_1(
        exact, table, list(condition.witnesses.values())
    )

    points = neurons.separating_points(exact, table)
    assert_same_values(en.separating_points(activation), points)
    assert en.count_separating_points(activation).count == len(points)
    assert en.find_separating_point(activation) == min(points, default=None)

    for lemma in LEMMAS:
        if (verdict := lemma(activation)).status == "unknown":
            continue
        radius = verdict.domain.high
        if verdict:
            domain, limit = [x for x in exact.finite() if abs(x) <= radius], 2.0**exact.emax
            assert not neurons.inseparable_pairs(exact, table, domain, -limit, limit)
            assert {verdict.witnesses.get(size) for size in ("small", "large")} <= {*points, None}
        else:
            domain, limit = sorted({0, exact.least, radius}), exact.greatest
            assert verdict.pair in neurons.inseparable_pairs(exact, table, domain, -limit, limit)
        yield lemma


def test_no_criterion_promises_more_than_brute_force_finds():
    applied = Counter()
    for turn, exact in enumerate(SMALL):
        for name in list(mpfr.LIMITS)[by_tier(slice(turn % 2, None, 2), slice(None))]:
            activation = en.Activation(name, exact.name)
            applied.update(check_criteria(exact, mpfr.table(name, exact), activation))

    @settings(max_examples=by_tier(80, 150))
    @given(st.data())
    def check(data):
        exact = data.draw(st.sampled_from(SMALL))
        table = data.draw(tables(exact))
        applied.update(check_criteria(exact, table, table_activation(exact, table)))

    check()
    assert min(applied[lemma] for lemma in LEMMAS) >= 10


def table_of(exact, rule):
    return [math.nan if x != x else float(rule(x)) for x in exact.patterns()]


def check_lemma_8(exact, table):
    """Returns the radius that it proves, and the magnitudes of the separating points."""
    verdict = en.paper.lemma_8(table_activation(exact, table))
    sizes = [abs(x) for x in neurons.separating_points(exact, table)]
    # The one place where a point may be of no use.
    low, high = 2.0 ** (exact.emin + 1), 2.0 ** (exact.emin + 2) * (1 + 2 / 2**exact.fraction_bits)
    if verdict.status == "unknown":
        assert all(size >= 4 or low <= size <= high for size in sizes), (sizes, table)
        return 0, sizes
    domain = [x for x in exact.finite() if abs(x) <= verdict.domain.high]
    assert not neurons.inseparable_pairs(exact, table, domain), table
    return verdict.domain.high, sizes


@pytest.mark.parametrize("exact", SMALL_AND_SLOW)
def test_one_step_or_spike_anywhere_is_enough_for_lemma_8(exact):
    for edge in exact.finite():
        radius, sizes = check_lemma_8(exact, table_of(exact, edge.__lt__))
        # A step at `x` serves inputs below `2^(emax - 1)` times the power of two below `x`.
        assert radius >= min(sizes, default=0) * 2.0 ** (exact.emax - 2) * 0.7 or min(sizes) >= 4
        radius, sizes = check_lemma_8(exact, table_of(exact, edge.__eq__))
        assert not radius or radius >= min(sizes) * 2.0 ** (exact.emax - 3) * 0.7


@pytest.mark.parametrize("exact", SMALL_AND_SLOW)
def test_the_rules_of_placement_need_no_other_results(exact):
    """Each rule of docs/proofs/criteria.md splits every pair by the few results that it knows."""
    values, powers = np.array(exact.finite()), 2.0 ** np.arange(-30, 30)
    for t in values[(values >= 0) & (values < 4)]:
        start = 2.0 ** max(math.frexp(t or exact.least)[1] - 1, exact.emin)
        gap, at = start * 2.0**-exact.fraction_bits, np.searchsorted(values, t)
        is_odd = t / gap % 2 == 1
        x = values[np.abs(values) < gap / exact.least]
        w = powers[(powers >= exact.least) & (powers <= gap / exact.least)]
        b = values[np.abs(values) <= 2 * start * (1 + is_odd)]
        sums = round_to(exact, round_to(exact, np.outer(x, np.r_[w, -w]))[..., None] + b)
        sums = sums.reshape(len(x), -1)
        if t == start > 2.0**exact.emin:
            lowest = round_to(exact, t - 1.25 * gap)
            rules = [(t, t, *values[at + 1 : at + 3]), (t, values[at + 1], lowest, values[at - 1])]
        elif is_odd and gap == 2 * exact.least:
            continue
        else:
            below, above = round_to(exact, t + np.array([-2.49, 2.49]) * gap)
            rules = [(t, t, below, values[at - 1]), (t, t, values[at + 1], above)]
        for ends in rules:
            one, other = (((i <= sums) & (sums <= j)).astype("f") for i, j in (ends[:2], ends[2:]))
            splits = one @ other.T
            assert (splits + splits.T + np.eye(len(x)) > 0).all(), ends


@pytest.mark.parametrize("exact", SMALL_AND_SLOW)
def test_lemma_8_takes_any_separating_point(exact):
    """Results that alternate have no separating point, so each table has them in one place only."""
    rng, values, proved = np.random.default_rng(0), exact.finite(), 0
    small = [index for index, x in enumerate(values) if abs(x) <= 4]
    for _ in range(by_tier(100, 500)):
        place, width, levels = rng.choice(small), rng.integers(3), rng.integers(2, 4)
        results = np.tile(rng.integers(0, levels, 2), len(values))
        results[place:] = np.resize(rng.integers(0, levels, 2), len(results) - place)
        results[place : place + width] = rng.integers(0, levels, width)
        at = dict(zip([-math.inf, *values, math.inf], results.tolist(), strict=False))
        proved += check_lemma_8(exact, table_of(exact, at.get))[0] > 0
    assert proved >= 40


@pytest.mark.parametrize(
    "rule", [lambda x: x in (2.25, 4.5), lambda x: x in (2, 4), lambda x: (x >= 2) + (x >= 4)]
)
def test_two_points_of_moderate_size_give_the_whole_format(rule):
    assert check_lemma_8(E4M3, table_of(E4M3, rule))[0] == E4M3.greatest


def test_lemma_8_finds_a_spike_in_float32():
    spike = "where(x < 2.0000001, 0, where(x < 2.0000003, 1, 0))"
    assert en.paper.lemma_8(en.Activation(spike, "float32")).domain.high > 2.0**126


@pytest.mark.parametrize(
    ("activation", "fmt", "need"),
    [
        ("relu", "float16", "results up to 2^emax"),
        ("sigmoid", "float8_e4m3fn", "IEEE 754"),
        ("where(x < 9, 0, 1)", "float16", "a separating point below 4"),
    ],
)
def test_lemma_8_names_the_condition_that_fails(activation, fmt, need):
    reason = en.paper.lemma_8(en.Activation(activation, fmt)).reason
    assert need in reason
    assert ("separating" in reason) == ("separating" in need)


@pytest.mark.parametrize("exact", [Exact(4, 2), Exact(3, 3)], ids=lambda exact: exact.name)
def test_the_range_of_lemma_7_holds_at_every_exponent(exact):
    spiky = table_of(exact, lambda x: x if x in (exact.least, 2.5) else 0)
    for table in [*(mpfr.table(name, exact) for name in ("relu", "elu", "tanh", "selu")), spiky]:
        for exponent in range(exact.emin, exact.emax + 1):
            verdict = en.paper.lemma_7(table_activation(exact, table), exponent)
            if verdict.status == "unknown":
                assert max(neurons.separating_points(exact, table)) < 2.0 ** (
                    exponent + 3 - exact.emax
                )
                continue
            domain = [x for x in exact.finite() if abs(x) < 2.0 ** (exponent + 1)]
            assert verdict.domain == en.Interval(domain[0], domain[-1])
            ends = verdict.witnesses["least_result"], verdict.witnesses["greatest_result"]
            assert not neurons.inseparable_pairs(exact, table, domain, *ends)


def test_the_range_of_lemma_7_gives_the_papers_exponent_for_relu():
    def greatest(exponent):
        verdict = en.paper.lemma_7(en.Activation("relu", "float32"), exponent)
        return verdict.witnesses["greatest_result"]

    assert greatest(126) <= 2.0**127 < greatest(127)
    with pytest.raises(en.InputError, match="from -126 to 127"):
        greatest(128)
    assert "below 2^(emin+1)" in en.paper.lemma_7(en.Activation("sigmoid", "float16"), 0).reason
    assert "larger" in en.paper.lemma_7(en.Activation("where(x > 0, 1, 0)", "float16"), 0).reason


@pytest.mark.parametrize("name", [*mpfr.LIMITS, "erf", "hardswish", "quick_gelu", "expm1"])
def test_the_slopes_of_lemma_11_hold(name):
    def real(x):
        if name in mpfr.LIMITS:
            return mpfr.correctly_rounded(name, x, FLOAT64)
        return formulas.correctly_rounded(f"{name}(x)", x, FLOAT64)

    verdict = en.paper.lemma_11(en.Activation(name, "float32"))
    assert verdict.status == ("proved" if real(0.0) == 0 else "unknown")
    if verdict.status == "unknown":
        return
    lower, upper, end = map(verdict.witnesses.get, ("lower_slope", "upper_slope", "up_to"))
    for x in BFLOAT16.finite()[::97]:
        assert abs(x) > verdict.domain.high or abs(real(x)) <= upper * abs(x)
        assert not 0 <= x <= end or real(x) >= lower * x
    chords = np.diff([real(x) for x in np.linspace(0, end, 65).tolist()]) * 64 / end
    assert lower <= chords.min() < 1.15 * lower


# Shallow, steep, kinked, broken, and with a range that is short on one side.
SHAPES = [
    *("x / 5", "3 * x", "x + x**3", "tanh(x / 3)", "erf(4 * x)", "expm1(x)", "hardswish(x)"),
    *("min(x, 1 / 4)", "x + sin(3 * x) / 2", "where(x < 1 / 3, x, x - 1 / 3)", "abs(x)"),
    *("where(x > 0, x - 1 / 64, 0)", "log1p(x)", "1 - x / 7", "sqrt(abs(x))", "x * x"),
]


def formula_table(text, exact):
    activation = en.Activation(text, exact.name)
    return activation, [
        formulas.correctly_rounded(text, x, exact) if math.isfinite(x) else float(activation(x))
        for x in exact.patterns()
    ]


def test_lemma_11_promises_no_more_than_brute_force_finds():
    applied = 0
    for exact, text in itertools.product([Exact(3, 2), Exact(4, 1), Exact(4, 2)], SHAPES):
        activation, table = formula_table(f"{text} + 0", exact)
        if (verdict := en.paper.lemma_11(activation)).status == "proved":
            domain = [x for x in exact.finite() if abs(x) <= verdict.domain.high]
            limit = 2.0**exact.emax
            assert not neurons.inseparable_pairs(exact, table, domain, -limit, limit), text
            applied += 1
    assert applied >= 20


@pytest.mark.parametrize("e", [-40, -3, 0])
def test_lemma_11_reaches_the_papers_domain(e):
    """The function is a ramp that ends at 2^e."""
    verdict = en.paper.lemma_11(en.Activation(f"hardtanh(x, 0, 2 ** {e})", "float32"))
    assert verdict.domain.high >= 2.0 ** (127 + e - 2)
    assert verdict.witnesses["up_to"] <= 2.0**e


def test_lemma_10_promises_no_more_than_brute_force_finds():
    rng, seen = np.random.default_rng(0), Counter()
    for exact, text in itertools.product([Exact(3, 2), E4M3], [*SHAPES, "sigmoid(x)", "cos(x)"]):
        activation, table = formula_table(f"{text} + 0", exact)
        points, values = neurons.separating_points(exact, table), exact.finite()
        for start in rng.integers(0, len(values), 25):
            low, high = values[start], values[min(start + rng.integers(1, 12), len(values) - 1)]
            verdict = en.paper.lemma_10(activation, en.Interval(low, high))
            inside = [x for x in points if low < x < high]
            assert verdict.status == "unknown" or verdict.witnesses["point"] in inside, text
            seen[verdict.status, bool(inside)] += 1
    assert seen["proved", True] >= 2 * seen["unknown", True]
    assert seen["proved", True] > 300
    assert seen["unknown", False] > 100


def test_lemma_10_in_float64():
    verdict = en.paper.lemma_10(en.Activation("sigmoid", "float64"), en.Interval(20, 30))
    # The slope at 30 is e^-30, to 13 digits.
    assert 0.99 < verdict.witnesses["least_slope"] * math.exp(30) < 1
    assert verdict.witnesses["gap"] == 2**-53
    point = verdict.witnesses["point"]
    below, above = (math.nextafter(point, end) for end in (0, 99))
    assert mpfr.correctly_rounded("sigmoid", below, FLOAT64) < mpfr.correctly_rounded(
        "sigmoid", above, FLOAT64
    )
    assert (
        en.paper.lemma_10(en.Activation("sigmoid", "float64"), en.Interval(40, 50)).status
        == "unknown"
    )


def test_the_lemmas_reach_the_papers_domains_in_float32():
    assert en.paper.lemma_3(en.Activation("cos", "float32")).domain.high <= 2.0**26
    assert en.paper.lemma_7(en.Activation("relu", "float32")).domain.high >= 2.0**125
    assert en.paper.lemma_8(en.Activation("tanh", "float32")).domain.high == np.finfo("f").max
    assert en.paper.lemma_11(en.Activation("gelu", "float32")).domain.high >= 2.0**125


def test_condition_1_names_the_clause_that_fails():
    assert "exactly 0" in en.paper.condition_1(en.Activation("cosh", "float32")).reason


def test_separating_points_by_binade_and_interval():
    sigmoid = en.Activation("sigmoid", "float16")
    points = neurons.separating_points(FLOAT16, mpfr.table("sigmoid", FLOAT16))
    summary = en.count_separating_points(sigmoid)
    assert summary.count == len(points)
    for binade, count in summary.by_binade.items():
        assert count == sum(binade.low <= x <= binade.high for x in points)
    assert_same_values(
        en.separating_points(sigmoid, en.Interval(0.1, 3)), [x for x in points if 0.1 <= x <= 3]
    )


def test_a_float32_sweep_matches_mpfr():
    fmt, exact = en.Format("float32"), Exact(8, 23)
    x = fmt.values(3, 3.002)
    y = np.array([mpfr.correctly_rounded("tanh", each, exact) for each in x.tolist()])
    found = en.separating_points(en.Activation("tanh", fmt), en.Interval(x[1], x[-2]))
    assert_same_values(found, x[1:-1][y[:-2] != y[2:]])


@pytest.mark.slow
def test_a_sweep_of_all_of_float32():
    """Every positive input but the greatest, and zero."""
    assert en.count_separating_points(en.Activation("relu", "float32")).count == 0x7F7FFFFF


def test_float64_is_searched_without_a_sweep():
    tanh = en.Activation("tanh", "float64")
    point = float(en.find_separating_point(tanh, en.Interval(10, 30)))
    below, above = (math.nextafter(point, end) for end in (0, 30))
    assert mpfr.correctly_rounded("tanh", below, FLOAT64) < mpfr.correctly_rounded(
        "tanh", above, FLOAT64
    )
    assert en.find_separating_point(tanh, en.Interval(30, 1e300)) is None
    with pytest.raises(en.LimitError, match="find_separating_point"):
        en.separating_points(tanh)
