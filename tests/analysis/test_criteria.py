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
from support import assert_same_values, by_tier, table_activation, tables

SMALL = [Exact(3, 2), Exact(4, 1), Exact(4, 2), Exact(3, 4), E4M3, E5M2]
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
    for exact in SMALL:
        for name in mpfr.LIMITS:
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


@pytest.mark.parametrize("exact", [Exact(4, 2), E4M3], ids=lambda exact: exact.name)
def test_one_step_anywhere_is_enough_for_lemma_8(exact):
    applied = 0
    for edge in exact.finite()[::3]:
        table = [math.nan if x != x else float(x > edge) for x in exact.patterns()]
        applied += en.paper.lemma_8 in check_criteria(exact, table, table_activation(exact, table))
    assert applied >= 5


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
