"""The second test of a result: its errors beside those of ordinary kernels. And what went wrong."""

import math

import numpy as np
import pytest

import exactnet as en
from matmul.test_matmul import operands
from support import by_tier, doubles, grid, tensor

FP8 = "float8_e4m3fn"


def single(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


def in_parts(a, b, count, fmt):
    parts = zip(np.split(a, count, 1), np.split(b, count), strict=True)
    return sum(np.float32(fmt.round(single(*part))) for part in parts)


# Each passes the bounds, or nearly does. It returns sums, which are then rounded to the result.
BUGS = {
    ("float32", "tf32"): lambda a, b: en.matmul(a, b, en.Execution(operands="tf32")),
    (FP8, "zeros"): lambda a, b: 0 * single(a, b),
    (FP8, "a lost term"): lambda a, b: single(np.delete(a, 7, 1), np.delete(b, 7, 0)),
    ("float16", "a factor"): lambda a, b: single(a, b) * 1.002,
    ("float16", "truncation"): lambda a, b: en.Format("float16").round(single(a, b), "toward-zero"),
    ("float16", "partial sums"): lambda a, b: in_parts(a, b, 4, en.Format("float16")),
}


@pytest.mark.parametrize(
    ("name", "bug"),
    [
        pytest.param(*it, marks=() if it[1] in ("tf32", "zeros") else pytest.mark.slow)
        for it in BUGS
    ],
)
def test_a_bug_that_lies_within_the_bounds_fails_by_its_excess(name, bug):
    a, b = operands(name, (6, 4096, 6))
    result = en.Format("bfloat16" if name == FP8 else name)
    en.testing.assert_matmul(a, b, result.round(single(a, b)))
    c = result.round(BUGS[name, bug](a, b))
    en.testing.assert_matmul(a, b, c, max_excess=None)
    with pytest.raises(
        AssertionError, match=r"excess is .* limit of 4.*not a proof.*value without rounding"
    ):
        en.testing.assert_matmul(a, b, c)


@pytest.mark.parametrize(
    ("name", "k", "under"),
    [
        ("bfloat16", 576, "hardware"),
        pytest.param("bfloat16", 4096, "any-order", marks=pytest.mark.slow),
        (FP8, 576, "hardware"),
        pytest.param("bfloat16", 16384, "hardware", marks=pytest.mark.slow),
        pytest.param(FP8, 16384, None, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("sign", [np.positive, np.abs])
def test_zeros_fail_however_coarse_the_scope_is(name, k, under, sign):
    a, b = map(sign, operands(name, (3, k, 3)))
    verdict = en.check_matmul(a, b, np.zeros((3, 3), "bfloat16"), under)
    assert verdict.excess > 4


@pytest.mark.parametrize("order", ["left-to-right", "blocks(96)"])
def test_an_fp8_engines_errors_pass_but_do_not_excuse_smaller_ones_of_another_kind(order):
    a, b = operands(FP8, (48, 512, 48))
    fmt = en.Format("bfloat16")
    # In this order of the terms, no execution that is tried gives the result.
    c = en.matmul(a[:, ::-1], b[::-1], en.Execution(order, engine="h100"), result=fmt)
    en.testing.assert_matmul(a, b, c)
    if order == "left-to-right":
        with pytest.raises(AssertionError, match=r"a constant factor of 1\.002\."):
            en.testing.assert_matmul(a, b, fmt.round(single(a, b) * 1.002))


def test_a_coarse_kernel_passes_where_the_scope_has_it():
    a, b = map(np.abs, operands("bfloat16", (3, 1024, 3)))
    c = en.matmul(a, b)
    assert (doubles(c) < 0.85 * single(a, b)).all()
    en.testing.assert_matmul(a, b, c, "any-order")
    assert en.check_matmul(a, b, c, "any-order").excess == 1


def test_the_excess_is_the_error_beyond_the_last_rounding_in_units_of_the_scale():
    # Every ordinary kernel is exact here, so the unit is 2**-24 of the scale, which is 5 + 7.
    a, b = np.float32([3, 4]), np.float32([1, 1])
    verdict = en.check_matmul(a, b, np.float32(7 + 2**-10))
    assert verdict.excess == pytest.approx((2**-10 - 2**-22) / 12 * 2**24)
    assert en.check_matmul(a, b, np.float32(7)).excess == 0


def test_the_limit_is_the_callers():
    a, b = operands("float32", (4, 2048, 4))
    c = en.matmul(a, b, en.Execution(operands="tf32"))
    verdict = en.check_matmul(a, b, c, en.Scope("any-order", accumulator="float32"))
    assert verdict.excess > 20
    for limit in (0, -1, math.nan):
        with pytest.raises(en.InputError, match="max_excess"):
            en.testing.assert_matmul(a, b, c, max_excess=limit)
    c = (single(a, b) + 1e-3).astype(np.float32)
    verdict = en.check_matmul(a, b, c)
    assert (verdict.status, verdict.got) == ("unknown", c[verdict.input])
    en.testing.assert_matmul(a, b, c, max_excess=1.01 * verdict.excess)
    with pytest.raises(AssertionError):
        en.testing.assert_matmul(a, b, c, max_excess=0.99 * verdict.excess)


def test_float64_is_judged_by_its_own_precision_at_any_size_of_value():
    for size in (1, 2.0**400, 2.0**-400):
        a, b = (size * it for it in operands("float64", (4, 2048, 4)))
        en.testing.assert_matmul(a, b, a @ b)
        verdict = en.check_matmul(a, b, a @ b + 1e-11 * size**2)
        assert (verdict.status, verdict.excess > 4) == ("unknown", True)


def test_nan_fails_even_where_the_bounds_allow_it():
    a, b = operands(FP8, (2, 1024, 2))
    c = single(a, b)
    c[1, 0] = np.nan
    verdict = en.check_matmul(a, b, c, "hardware")
    assert (verdict.status, verdict.excess, verdict.input) == ("unknown", math.inf, (1, 0))


def test_a_bias_may_follow_the_narrowing_without_hiding_a_truncation():
    a, b = operands("bfloat16", (8, 4096, 8))
    bias, fmt = 64 * b[0], en.Format("bfloat16")
    en.testing.assert_matmul(a, b, tensor(a) @ tensor(b) + tensor(bias), bias=bias)
    truncated = fmt.round(single(a, b) + np.float32(bias), "toward-zero")
    assert en.check_matmul(a, b, truncated, bias=bias).excess > 4


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "positive": lambda rng, shape: rng.random(shape),
    "constant": lambda rng, shape: np.full(shape, rng.random()),
    "outliers": lambda rng, shape: rng.normal(size=shape) * 30.0 ** (rng.random(shape) < 0.01),
    "sparse": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.1),
    "small": lambda rng, shape: rng.normal(size=shape) * 0.002,
    "alternating": lambda rng, shape: 1 + rng.random(shape) / 100,
}


@pytest.mark.parametrize(
    ("kind", "name"),
    grid(DATA, ["float32", "float16", "bfloat16", FP8], usual=lambda _, name: name == "float32"),
)
def test_right_kernels_pass_on_any_data_and_in_any_shape(kind, name):
    rng, fmt = np.random.default_rng(0), en.Format(name)
    for _ in range(by_tier(6, 25)):
        m, k, n = rng.choice([1, 2, 24]), rng.choice([2, 30, 700]), rng.choice([1, 24])
        a, b = DATA[kind](rng, (m, k)), DATA[kind](rng, (k, n))
        a[:, ::2] *= -1 if kind == "alternating" else 1
        a, b, bias = (
            fmt.round(a),
            fmt.round(b),
            np.float32(rng.normal(size=n) * rng.choice([0, 99])),
        )
        order = rng.choice(["lanes(5)", "lanes(16)", "blocks(37)", "right-to-left", "random(1)"])
        position = rng.choice(["first", "last", "after-narrowing"])
        under = en.Execution(order, rng.random() < 0.5, "float32", position)
        if name != "float32" and rng.random() < 0.5:
            under = en.Execution("blocks(200)", engine="h100", bias_position=position)
        c = en.matmul(a, b, under, bias, result=rng.choice(["float32", "bfloat16"]))
        en.testing.assert_matmul(a, b, c, bias=bias)


def flushed(x):
    return np.where(abs(x) < 2.0**-14, 0, x)


MISTAKES = {
    "truncated to float16": lambda a, b: en.Format("float16").round(single(a, b), "toward-zero"),
    "only the first 192 of the 200 terms": lambda a, b: single(a[:, :192], b[:192]),
    r"a constant factor of 1\.004\.": lambda a, b: single(a, b) * 1.004,
    r"a constant factor of -0\.125\.": lambda a, b: single(a, b) / -8,
    r"b transposed\.": lambda a, b: single(a, b.T),
    "a transposed in memory: stored by rows": lambda a, b: single(a.reshape(200, 6).T, b),
    "a transposed in memory: stored by columns": lambda a, b: single(a.T.reshape(6, 200), b),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_failure_names_the_mistake(cause):
    a, b = operands("float16", (6, 200, 200))
    a[0] *= 2.0**-14
    with pytest.raises(AssertionError, match=f"would be legal with [^.]*{cause}"):
        en.testing.assert_matmul(a, b, MISTAKES[cause](a, b).astype(np.float16))


def test_flushed_operands_are_named_unless_an_mi200_may_have_given_those_very_bits():
    a, b = operands("float16", (6, 200, 200))
    a[0] *= 2.0**-14
    sums = single(flushed(a), b)
    for c, under in [(sums, None), (np.float16(sums), en.Scope("hardware", accumulator="float32"))]:
        with pytest.raises(AssertionError, match="would be legal with subnormal operands flushed"):
            en.testing.assert_matmul(a, b, c, under)
    en.testing.assert_matmul(a, b, en.matmul(a, b, en.Execution(engine="mi200")))


def test_a_lost_bias_is_named():
    a, b = operands("float32", (4, 64, 4))
    assert "legal with no bias" in en.check_matmul(a, b, a @ b, bias=b[0]).reason


def test_a_failure_says_which_rows_and_columns_are_wrong():
    a, b = operands("float32", (40, 2048, 40))
    c = a @ b
    c[16:32, [3, 32, 33]] += 0.01
    verdict = en.check_matmul(a, b, c)
    assert verdict.status == "unknown"
    assert (
        "48 elements are out of bounds or over the excess limit, "
        "in rows 16 to 31 and columns 3, 32 to 33. No coarser" in verdict.reason
    )
    a, b = a[:, :8].reshape(5, 8, 8), b[:8]
    c = a @ b
    c[[1, 3], :, -1] = 0
    assert "in matrices 1, 3 and every row and column 39." in en.check_matmul(a, b, c).reason
