"""Guarantees under bounded error, against implementations that try to break them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import mpfr, neurons, sparse
from oracle.exact import E4M3, E5M2, FLOAT64, Exact
from support import (
    ORDERS,
    TEN,
    assert_same_values,
    by_tier,
    in_turn,
    random_targets,
    results_by_pattern,
    table_activation,
)

HOW = ["random", "up", "down", "flatten"]


def fails_somewhere(exact, table, radius):
    domain, limit = [x for x in exact.finite() if abs(x) <= radius], 2.0**exact.emax
    return neurons.inseparable_pairs(exact, table, domain, -limit, limit)


@pytest.mark.parametrize("how", HOW)
@pytest.mark.parametrize("exact_zero", [False, True])
def test_perturbations_keep_to_their_bound(how, exact_zero):
    gelu = en.Activation("gelu", E4M3.name)
    table = results_by_pattern(gelu.perturbed(3, how, seed=4, exact_zero=exact_zero))
    rank = {x: i for i, x in enumerate([-math.inf, *E4M3.finite(), math.inf])}
    pairs = [pair for pair in zip(table, mpfr.table("gelu", E4M3), strict=True) if pair[1] in rank]
    errors = [rank[y] - rank[right] for y, right in pairs]
    allowed = {"up": range(4), "down": range(-3, 1)}.get(how, range(-3, 4))
    assert set(errors) <= set(allowed)
    assert max(map(abs, errors)) == 3
    assert all(y == 0 for y, right in pairs if right == 0) == exact_zero
    if how == "flatten":
        assert len(set(table)) < len({right for _, right in pairs}) / 2


def test_a_seed_fixes_a_random_perturbation():
    tanh = en.Activation("tanh", "bfloat16")
    first, again, other = (tanh.perturbed(2, seed=seed)([1, 2, 3, 4, 5]) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@settings(max_examples=by_tier(40, 120))
@given(st.data())
def test_no_perturbation_breaks_a_guarantee(data):
    exact = data.draw(st.sampled_from([E4M3, E5M2, Exact(4, 2)]))
    reference = en.Activation(data.draw(st.sampled_from(TEN)), exact.name)
    assumed = {"exact_zero": data.draw(st.booleans()), "at_infinity": data.draw(st.booleans())}
    radius = data.draw(st.sampled_from([2.0**-3, 1, 2.0 ** (exact.emax - 3), exact.greatest]))
    domain = en.Interval(-radius, radius)
    greatest = en.greatest_tolerance(reference, domain, **assumed)
    beyond = en.check_tolerance(
        reference, 0 if greatest is None else greatest + 1, domain, **assumed
    )
    assert beyond.status != "proved"
    if greatest is None:
        return
    verdict = en.check_tolerance(reference, greatest, domain, **assumed)
    assert verdict
    how, seed = data.draw(st.sampled_from(HOW)), data.draw(st.integers(0, 99))
    kernel = reference.perturbed(greatest, how, seed, exact_zero=assumed["exact_zero"])
    if not assumed["at_infinity"]:
        kernel = kernel.with_infinities(math.nan, math.nan)
    table = results_by_pattern(kernel)
    assert not fails_somewhere(
        exact, table, max(radius, verdict.domain.high if verdict.domain else 0)
    )
    if "Theorem 5" in verdict.reason:
        assert neurons.meets_condition_1(exact, table, exact.finite())


@pytest.mark.parametrize(("name", "ulps"), [("relu", 30), ("sigmoid", 70), ("cos", 0)])
def test_a_refutation_names_an_implementation_that_fails(name, ulps):
    reference = en.Activation(name, E5M2.name)
    verdict = en.check_tolerance(reference, ulps, en.Interval(-8192, 8192))
    kernel = (
        reference if verdict.method == "reference" else reference.perturbed(ulps, verdict.method)
    )
    assert verdict.pair in fails_somewhere(E5M2, results_by_pattern(kernel), 8192)


def within_ulps(exact, name, ulps):
    """For each bit pattern, the results that are within that many ulps of the real value."""
    values, rounded = np.array(exact.finite()), mpfr.table(name, exact)
    for x, y in zip(exact.patterns(), rounded, strict=True):
        if y == 0 or not (math.isfinite(x) and math.isfinite(y)):
            yield [y]
            continue
        real = mpfr.correctly_rounded(name, x, FLOAT64)
        # Where float64 shows a power of two, these functions are just below it.
        size = math.nextafter(abs(real), 0) if name != "relu" else abs(real)
        place = 2.0 ** (max(math.frexp(size)[1] - 1, exact.emin) - exact.fraction_bits)
        yield values[np.abs(values - real) <= ulps * place].tolist()


@pytest.mark.parametrize(("name", "ulps"), in_turn(["tanh", "sigmoid", "relu"], [0.75, 1.5, 3.25]))
def test_perturbations_reach_a_bound_in_real_ulps(name, ulps):
    reference, allowed = en.Activation(name, E4M3.name), list(within_ulps(E4M3, name, ulps))
    for how, end in ("up", max), ("down", min):
        kernel = reference.perturbed(ulps, how)
        assert en.audit(kernel, name).max_ulps <= ulps
        hits = [y == end(it) for y, it in zip(results_by_pattern(kernel), allowed, strict=True)]
        # The misses are at powers of two, where the size of a last place is in doubt.
        assert sum(hits) >= 200


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "relu"])
def test_no_implementation_breaks_a_guarantee_in_real_ulps(name):
    exact, rng, statuses = Exact(4, 2), np.random.default_rng(0), []
    reference, radius = en.Activation(name, exact.name), 16
    for ulps in (0.5, 0.75, 1.0, 1.5, 2.0, 2.5, 3.5, 6.0, 40.0):
        verdict = en.check_tolerance(reference, ulps, en.Interval(-radius, radius))
        statuses.append(verdict.status)
        if verdict.status == "refuted":
            kernel = reference.perturbed(ulps, verdict.method)
            assert verdict.pair in fails_somewhere(exact, results_by_pattern(kernel), radius)
        if verdict.status != "proved":
            continue
        allowed = list(within_ulps(exact, name, ulps))
        # Implementations that keep as near as they may to one level have the fewest results.
        for level in rng.choice(exact.finite(), 12):
            table = [min(it, key=lambda y: abs(y - level)) for it in allowed]
            assert not fails_somewhere(exact, table, radius)
    assert statuses[:2] == ["proved"] * 2
    assert statuses[-1] != "proved"


def test_real_ulps_in_a_wide_format():
    relu, domain = en.Activation("relu", "float32"), en.Interval(-1, 1)
    assert "within 1.5 ulps of the real relu" in en.check_tolerance(relu, 1.5, domain).reason
    assert en.check_tolerance(relu, 1.5, domain)
    # With this error an implementation may be zero everywhere.
    assert en.check_tolerance(relu, 2.0**24, domain).status != "proved"


@pytest.mark.parametrize("ulps", [0.25, -1.0, math.nan, math.inf])
def test_a_bound_that_no_implementation_has_is_refused(ulps):
    with pytest.raises(en.InputError, match=r"rounding alone takes 0\.5"):
        en.check_tolerance(en.Activation("tanh", "float16"), ulps)


def test_ulps_need_a_real_function():
    with pytest.raises(en.InputError, match="an integer counts steps"):
        en.check_tolerance(table_activation(E4M3, mpfr.table("tanh", E4M3)), 1.5)


def test_the_assumptions_are_stated_and_matter():
    sigmoid = en.Activation("sigmoid", "float16")
    assert "by Theorem 5 is universal" in en.check_tolerance(sigmoid, 4).reason
    loose = en.check_tolerance(sigmoid, 4, exact_zero=False)
    assert ("no exact zero" in loose.reason, "Theorem 5" in loose.reason) == (True, False)
    assert en.check_tolerance(sigmoid, 4, at_infinity=False).status == "refuted"


@pytest.mark.parametrize("fmt", ["float8_e5m2", en.Format("e5m2"), np.dtype("float8_e5m2")])
def test_the_claims_take_one_format_as_they_take_a_list(fmt):
    assert next(en.paper.claims(fmt)) == next(en.paper.claims([fmt]))


@pytest.mark.parametrize(("name", "how"), in_turn(["relu", "sigmoid", "gelu"], ["random", "down"]))
def test_a_construction_for_each_implementation(name, how):
    reference, domain = en.Activation(name, E4M3.name), en.Interval(-30, 30)
    verdict = en.check_tolerance(reference, 1, domain, construct=True)
    assert (verdict.method, "(3 in all)" in verdict.reason) == ("construction", True)
    kernel, x = reference.perturbed(1, how), reference.format.values(-30, 30)
    y = random_targets(reference.format, len(x))
    net = en.construct(x, y, kernel, "any-order")
    activate = sparse.lookup(results_by_pattern(kernel), E4M3)
    for order in ORDERS:
        assert_same_values(sparse.run(E4M3, net.layers, activate, x, order).ravel(), y)


def test_a_construction_needs_an_exact_zero_and_a_table():
    step, domain = en.Activation("where(x < 0, 0, 1)", E4M3.name), en.Interval(-30, 30)
    assert en.check_tolerance(step, 1, domain, construct=True).method == "construction"
    verdict = en.check_tolerance(step, 1, domain, exact_zero=False, construct=True)
    assert (verdict.status, "no construction" in verdict.reason) == ("proved", True)
    wide = en.check_tolerance(en.Activation("tanh", "float32"), 1, construct=True)
    assert (wide.method, "up to 16 bits" in wide.reason) == ("lemma-8", True)


@pytest.mark.slow
def test_how_many_claims_rest_on_theorem_5():
    methods = [claim.method for claim in en.paper.claims() if claim.universal and claim.agrees]
    assert len(methods) == 95
    assert methods.count("construction") >= 76


def test_the_papers_nine_activations():
    claims = [each for each in en.paper.claims(["float32"]) if each.source == "Bounded error"]
    assert [claim.agrees for claim in claims] == [True] * 9
    assert np.min([claim.greatest_ulps for claim in claims]) > 1


@pytest.mark.parametrize("name", ["relu", "sigmoid", "gelu"])
@pytest.mark.parametrize("fmt", ["e4m3fn", "e5m2fnuz", "e3m2fn"])
def test_formats_without_infinities(fmt, name):
    reference = en.Activation(name, fmt)
    limit = 2.0 ** (math.frexp(reference.format.greatest)[1] - 1)
    domain, in_range = en.Interval(-1, 1), en.Interval(-limit, limit)
    assert en.paper.lemma_8(reference).status == "unknown"
    ulps = en.greatest_tolerance(reference, domain)
    assert ulps is not None
    assert ulps >= (0 if name == "sigmoid" else 2)
    for how in ["up", "down", "flatten"]:
        assert en.check_tolerance(reference, ulps, domain)
        assert en.check_distinguishable(reference.perturbed(ulps, how), domain, in_range)
