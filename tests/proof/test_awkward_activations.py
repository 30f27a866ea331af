"""Activations with awkward levels, with no slope at zero, or with no zero."""

from collections import Counter

import numpy as np
import pytest

import exactnet as en
from oracle import formulas, sparse
from oracle.exact import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32
from support import ORDERS, TEN, assert_same_values, by_tier, doubles, grid, random_targets

HALF = en.Format("float16")
STEPS = [f"where(x < 0, 0, {height})" for height in (0.75, 0.9, 1.125, 0.1)]
SIGN = "where(x < 0, -1, 1)"
HUMPS = ["x * exp(-x**2)", "x / (1 + x**2)"]
FLAT = ["x**2", "x**3 + x", "x - tanh(x)", "log(cosh(x))"]
# The same function, written so that MPFR's exponents do not overflow.
FOR_ORACLE = {
    "log(cosh(x))": "where(abs(x) < 9, log(cosh(x)), abs(x) + log1p(exp(-2 * abs(x))) - log(2))"
}


def check(exact, formula, net, x, y, orders=None):
    """Without `orders`, it is checked in several, and as a library with a wide accumulator adds."""
    if formula in TEN:
        apply = sparse.activation(formula, exact)
    else:
        formula = FOR_ORACLE.get(formula, formula)
        # So far beyond float32, those of these formulas that have a limit round to it.
        finite = sparse.elementwise(lambda x: formulas.correctly_rounded(formula, x, exact))
        apply = lambda x: finite(np.clip(x, -(2.0**200), 2.0**200))  # noqa: E731
    for order in orders or ORDERS:
        assert_same_values(sparse.run(exact, net.layers, apply, x, order).ravel(), y)
    if not orders:
        assert_same_values(sparse.run(exact, net.layers, apply, x, as_blas=True).ravel(), y)


def test_a_step_that_no_weight_scales_to_the_target():
    net = en.construct([0, 1], [0, 872.5], en.Activation(STEPS[0], HALF))
    assert net.widths[-2] == 2
    check(FLOAT16, STEPS[0], net, [0, 1], [0, 872.5])


@pytest.mark.parametrize(
    ("formula", "exact"),
    grid([*STEPS[:2], *HUMPS], [FLOAT16, BFLOAT16, FLOAT32], usual=lambda _, it: it == FLOAT16),
)
def test_levels_below_one_give_any_target_in_every_order(formula, exact):
    fmt, x = en.Format(exact.name), np.arange(16)
    y = random_targets(fmt, len(x))
    net = en.construct(x, y, en.Activation(formula, fmt))
    assert fmt.bits > 16 or en.recheck(net)
    check(exact, formula, net, x, y)


def test_a_level_above_one_needs_rounded_products_for_a_tiny_target():
    """Exact products of 1.125 add up to 4.5 or 5.625 of the least value, and never to 5."""
    step, x, y = en.Activation(STEPS[2], HALF), [0, 1], [0, 5 * HALF.least_positive]
    call = r"construct\(x, y, activation, under=Execution\(order='left-to-right'\)\)"
    with pytest.raises(en.ConstructionError, match=f"one given order, such as {call}"):
        en.construct(x, y, step)
    check(FLOAT16, STEPS[2], en.construct(x, y, step, "any-order"), x, y, ORDERS)


def flat_table(fmt):
    return [0, fmt.least_positive, 2 * fmt.least_positive, 1, -6], random_targets(fmt, 5)


@pytest.mark.parametrize(
    ("formula", "order"), grid(FLAT, ORDERS, usual=lambda it, _: it == "x**3 + x")
)
def test_fine_gaps_beside_a_fast_growth(formula, order):
    exact = FLOAT32 if formula == "log(cosh(x))" else FLOAT16
    fmt = en.Format(exact.name)
    (x, y), activation = flat_table(fmt), en.Activation(formula, fmt)
    x[-1] = -6 if formula == "x**3 + x" else -1
    assert en.check_universal(activation, x)
    check(exact, formula, en.construct(x, y, activation, en.Execution(order)), x, y, [order])


def test_an_order_that_is_a_function_has_sums_fitted_to_it():
    low, x, y = "where(x < 0, 0, 0.0390625)", [1, 2], [-208, 240]
    under = en.Execution(lambda n: "right-to-left")
    net = en.construct(x, y, en.Activation(low, E4M3.name), under)
    check(E4M3, low, net, x, y, ["right-to-left"])
    assert en.verify(net)


@pytest.mark.parametrize("formula", ["cos(x)", SIGN, "1 + x**2"])
@pytest.mark.parametrize("inputs", [1, 2])
def test_a_bias_cancels_the_level_of_an_activation_without_a_zero(formula, inputs):
    x = np.arange(12)[:, None] if inputs == 1 else np.argwhere(np.ones((3, 4)))
    y = np.random.default_rng(inputs).integers(-40, 40, len(x)) / 4
    net = en.construct(x, y, en.Activation(formula, HALF))
    assert en.recheck(net)
    check(FLOAT16, formula, net, x, y)


@pytest.mark.parametrize(
    ("formula", "count"),
    grid(["cos(x)", SIGN, "1 + x**2"], [40, 600], usual=lambda *it: it == (SIGN, 40)),
)
def test_without_a_zero_the_total_of_the_targets_need_not_be_exact(formula, count):
    x = np.arange(count) / 1024
    y = np.random.default_rng(count).integers([-200, 0], [300, 2], (count, 2)) * [0.25, 64]
    net = en.construct(x, y, en.Activation(formula, HALF))
    assert net.widths[-2] == 10  # nine bits of the first output, and one of the second
    assert en.recheck(net)
    check(FLOAT16, formula, net, x[:40], y[:40].ravel())


def test_sign_has_no_network_for_targets_far_apart_on_a_fine_grid():
    """docs/proofs/criteria.md proves that there is none."""
    sign = en.Activation(SIGN, HALF)
    with pytest.raises(en.ConstructionError, match="multiples of one power of two"):
        en.construct([0, 1, 2], [0, HALF.least_positive, 1], sign, "any-order")


def drawn_case(seed):
    rng = np.random.default_rng(seed)
    exact = [E4M3, E5M2, FLOAT16, BFLOAT16][rng.integers(4)]
    fmt, formula = en.Format(exact.name), rng.choice([*STEPS, *HUMPS, *FLAT, *TEN]).item()
    x = fmt.round(rng.normal(size=(5, rng.integers(1, 4))) * (rng.random((5, 1)) < 0.7))
    x = np.unique(doubles(np.r_[x, fmt.next_up(x)]) + 0.0, axis=0)
    return exact, formula, x, random_targets(fmt, len(x), seed), rng.choice(ORDERS).item()


def test_whatever_is_called_universal_is_built_for_a_given_order():
    outcomes, count = Counter(), by_tier(10, 400)
    for seed in range(count):
        exact, formula, x, y, order = drawn_case(seed)
        activation = en.Activation(formula, exact.name)
        if en.check_universal(activation, x).status != "proved":
            continue
        try:
            net, orders = en.construct(x, y, activation), None
        except en.ConstructionError as error:
            assert "for one given order" in str(error), seed  # noqa: PT017
            net, orders = en.construct(x, y, activation, en.Execution(order)), [order]
        check(exact, formula, net, x, y, orders)
        outcomes["given" if orders else "every"] += 1
    assert outcomes["every"] >= 0.6 * count
