"""Matrix products: bounding one, and telling a bug from a legal result."""

import itertools
import math
import random

import jax
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from arithmetic.test_engines import hard_bias, hard_products
from oracle.engines import FORMATS, SINGLE, WIDTHS, any_grouping
from support import (
    assert_holds,
    assert_same_bits,
    assert_same_values,
    by_tier,
    doubles,
    onnx_matmul,
    tensor,
)

WIDE = en.Execution(accumulator="float32")
NAMES = ["float32", "float16", "bfloat16"]


def operands(name, shape=(64, 512, 64)):
    (m, k, n), rng = shape, np.random.default_rng(0)
    return [en.Format(name).round(rng.normal(size=size)) for size in ((m, k), (k, n))]


def in_a_large_product(a, b, terms=2**16):
    """The same dot product, as the first element of one that is bounded from two totals."""
    side = math.isqrt(terms // len(a)) + 1
    return np.tile(a, (side, 1)), np.tile(b, (side, 1)).T


@settings(max_examples=by_tier(80, 250))
@given(st.sampled_from(list(FORMATS)), st.integers(0, 2**32))
def test_the_bounds_hold_every_grouping_of_hard_operands(name, seed):
    rng = random.Random(seed)
    is_large, is_fixed = (
        rng.random() < (0.1 if name.startswith("float8") else 0.5),
        rng.random() < 0.7,
    )
    pairs = hard_products(rng, name, rng.randint(1, 40))
    result = rng.choice([name, "float32", "bfloat16"])
    bias = hard_bias(rng, SINGLE if is_fixed else FORMATS[name], pairs)
    a, b = np.pad(np.array(pairs).T, [(0, 0), (0, 400 * is_large)])
    terms = 2**24 if name.startswith("float8") else 2**16
    a, b = in_a_large_product(a, b, terms) if is_large else (a[None], b[:, None])
    bounds = en.matmul_bounds(a, b, None if is_fixed else "hardware", bias, name, result)
    if name == "float32":
        orders = ["pairwise", "right-to-left", f"random({seed})"]
        runs = [en.Execution(order, fma) for order in orders for fma in (False, True)]
        values = [en.matmul(a[0], b[:, 0], under, bias, name, result) for under in runs]
    else:
        sums = [
            any_grouping(rng, name, pairs, bias, SINGLE if is_fixed else None) for _ in range(10)
        ]
        values = list(map(FORMATS[result].round, sums))
    assert_holds(en.MatmulBounds(*(each[0, 0] for each in vars(bounds).values())), values)


@pytest.mark.parametrize("name", [*NAMES, "float64"])
def test_large_products_hold_the_extremes_that_a_search_finds_and_are_tight(name):
    a, b = operands(name, (48, 1024, 48))
    wide = "float64" if name == "float64" else "float32"
    bounds = en.matmul_bounds(a, b, result=wide)
    for row in range(3):
        under = en.Execution(accumulator=wide)
        found = en.estimate_sum_bounds(doubles(a[row]), wide, weights=doubles(b[:, 0]), under=under)
        assert (
            bounds.least[row, 0]
            < found.lowest_found
            < found.highest_found
            < bounds.greatest[row, 0]
        )
    textbook = 1024 * np.finfo(wide).eps * (np.abs(doubles(a)) @ np.abs(doubles(b)))
    assert (bounds.greatest - bounds.least <= (1.6 if name == "float64" else 1.1) * textbook).all()


def test_flushing_is_allowed_only_where_the_scope_says_so():
    a, b = in_a_large_product(*np.pad([[2.0**-20], [2.0**10]], [(0, 0), (0, 4000)]))
    zeros, flushing = np.zeros((len(a), len(a)), np.float16), en.Scope("any-order", True, "float32")
    assert en.check_matmul(a, b, zeros, fmt="float16").status == "refuted"
    assert en.check_matmul(a, b, zeros, flushing, fmt="float16").execution.flush_subnormals


def with_small_weights(size):
    a, b = operands("float16", (16, 512, 16))
    return a, np.float16(size * doubles(b))


@pytest.mark.parametrize("order", ["left-to-right", "blocks(128)"])
@pytest.mark.parametrize("result", ["float16", "float32"])
def test_the_default_takes_what_an_mi200_gives_on_subnormal_operands(order, result):
    a, b = with_small_weights(2e-4)
    c = en.matmul(a, b, en.Execution(order, engine="mi200"), b[0], result=result)
    en.testing.assert_matmul(a, b, c, bias=b[0])
    en.testing.assert_matmul(a, b, c, en.Scope("hardware", True, "float32"), b[0])
    verdict = en.check_matmul(a, b, c, bias=b[0])
    assert (verdict.execution.engine, "flushes subnormal" in verdict.reason) == ("mi200", True)
    assert_same_bits(en.matmul(a, b, verdict.execution, b[0], result=result), c)
    for under in [en.Scope("hardware", accumulator="float32"), en.Execution(engine="h100")]:
        assert en.check_matmul(a, b, c, under, b[0]).status == "refuted"


def test_the_mi200_excuses_neither_other_flushing_nor_the_loss_of_every_term():
    a, b = with_small_weights(2e-4)
    flushing = en.Execution(accumulator="float32", flush_subnormals=True)
    with pytest.raises(AssertionError, match="subnormal operands flushed to zero, as on an MI200"):
        en.testing.assert_matmul(a, b, en.matmul(a, b, flushing, result="float32"))
    a, b = with_small_weights(1e-5)
    for bias in [None, b[0]]:
        c = en.matmul(a, b, en.Execution(engine="mi200"), bias)
        assert (c == (0 if bias is None else bias)).all()
        assert en.check_matmul(a, b, c, bias=bias).status == "refuted"


@pytest.mark.parametrize("shapes", [[(700, 3), (3, 500)], [(5, 200, 3), (5, 3, 200)]])
@pytest.mark.parametrize("scales", [{}, {"scale_block": 2}])
def test_a_large_result_is_held_to_the_bounds_of_each_element(shapes, scales):
    rng = np.random.default_rng(0)
    a, b = (np.float32(rng.normal(size=it)) for it in shapes)
    options = scales | {"bias": np.float32(rng.normal(size=(a @ b).shape))}
    if scales:
        options |= {"scale_a": abs(a[..., :2]), "scale_b": abs(b[..., :2, :])}
    c, bounds = en.matmul(a, b, **options), en.matmul_bounds(a, b, **options)
    en.testing.assert_matmul(a, b, c, **options)
    places = rng.choice(c.size, 50, replace=False)
    c.flat[places] += np.arange(1, 51, dtype=np.float32)
    verdict = en.check_matmul(a, b, c, **options)
    assert verdict.input == np.unravel_index(places[-1], c.shape)
    assert verdict.expected == (bounds.least[verdict.input], bounds.greatest[verdict.input])
    assert verdict.reason.startswith("50 of ")


@pytest.mark.parametrize("name", ["bfloat16", "float32"])
def test_the_default_allows_flushing_in_the_range_of_float32(name):
    a = en.Format(name).round(np.full((64, 64), 1e-20))
    en.testing.assert_matmul(a, a, tensor(a) @ tensor(a))
    assert en.check_matmul(a, a, np.zeros_like(a)).execution.flush_subnormals
    assert not en.check_matmul(a, a, en.matmul(a, a, WIDE)).execution.flush_subnormals
    # These products are normal numbers.
    assert en.check_matmul(16 * a, 16 * a, np.zeros_like(a)).status == "refuted"


def test_the_default_allows_no_flushing_of_a_narrower_result():
    verdict = en.check_matmul([2.0**-10], [2.0**-10], 0, fmt="bfloat16", result="float16")
    assert verdict.status == "refuted"
    assert "legal with subnormals flushed" in verdict.reason


def test_a_bias_in_the_sum_is_flushed_as_a_value_of_the_result():
    scope = en.Scope("any-order", True, "float32", bias_in_sum=True)
    for c, status in [(2.0**-14, "proved"), (3 * 2.0**-15, "proved"), (2.0**-15, "refuted")]:
        assert en.check_matmul([1], [2.0**-14], c, scope, 2.0**-15, "float16").status == status


def test_an_infinite_sum_saturates_before_the_opposite_bias_follows():
    saturating = en.Format("float16", overflow="saturate")
    verdict = en.check_matmul([math.inf], [1], -65504, None, -math.inf, "float16", saturating)
    assert verdict.execution.bias_position == "after-narrowing"
    assert en.check_matmul([1], [1], 0, None, -math.inf, "float16", saturating).status == "refuted"


def test_an_fp8_dtype_may_saturate_or_overflow_to_nan():
    fmt = en.Format("float8_e4m3fn")
    a, b = fmt.round([[32], [-32], [1]]), fmt.round([32])
    for c in ([448, -448, 32], [math.nan, math.nan, 32]):
        assert en.check_matmul(a, b, fmt.round(c)).status == "proved"
    assert en.check_matmul(a, b, fmt.round([448, -448, 448])).input == (2,)
    assert en.check_matmul(a, b, [448, -448, 32], result=fmt).status == "refuted"
    assert en.check_matmul(a, b, [448, -448, 32], result="saturating e4m3fn").status == "proved"


def executions_of(scope, terms):
    """Every tree, in each arithmetic of the scope that makes the same choice at every operation."""
    is_paper = scope.kind == "any-order" and not scope.accumulator
    accumulators = [scope.accumulator] if scope.kind == "any-order" else [None, "float32"]
    positions = ["leaf"] if scope.bias_in_sum else ["leaf", "first", "last", "after-narrowing"]
    for accumulator, fma, position, flushes in itertools.product(
        accumulators,
        [False] if is_paper else [False, True],
        ["last"] if is_paper else positions,
        {False, scope.may_flush_subnormals},
    ):
        for tree in en.AllTrees(terms + (position == "leaf")):
            yield en.Execution(tree, fma, accumulator, position, flushes)


def check_every_execution(a, b, bias, scope, fmt, result):
    bounds = en.matmul_bounds(a, b, scope, bias, fmt, result)

    def is_legal(c):
        is_within = (bounds.least <= c) & (c <= bounds.greatest)
        return np.where(np.isnan(c), bounds.nan_possible, is_within)

    for under in executions_of(scope, a.shape[-1]):
        c = doubles(en.matmul(a, b, under, bias, fmt, result))
        assert is_legal(c).all(), under
    assert is_legal(c[::-1]).mean() < 0.7, "the bounds allow other elements' results"


SMALL, WIDER = en.Format("ieee_e3m2"), en.Format("e4m4")
SATURATING = en.Format(SMALL, overflow="saturate")
SMALL_SCOPES = [
    {"kind": "any-order"},
    {"kind": "portable"},
    {"kind": "any-order", "accumulator": WIDER},
    {"kind": "any-order", "accumulator": WIDER, "bias_in_sum": True},
]


@pytest.mark.parametrize("options", SMALL_SCOPES, ids=lambda it: "-".join(map(str, it.values())))
@pytest.mark.parametrize(
    ("fmt", "result"),
    [
        *((SMALL, it) for it in (SMALL, SATURATING, "e3m1", "e3m2 (top-nan)", WIDER, "float32")),
        (SATURATING, SATURATING),
        (SATURATING, "float32"),
    ],
    ids=str,
)
@pytest.mark.parametrize("may_flush", [False, True])
def test_the_bounds_hold_every_execution_in_a_small_format(options, fmt, result, may_flush):
    scope, rng = en.Scope(may_flush_subnormals=may_flush, **options), np.random.default_rng(0)
    values, biases = (
        np.r_[doubles(it.values()), 0, 0, -math.inf, math.inf, math.nan]
        for it in (fmt, scope.accumulator or fmt)
    )
    for count, terms in [(600, 1), (600, 2), (300, 3)]:
        a, b = rng.choice(values, (count, 1, terms)), rng.choice(values, (count, terms, 1))
        check_every_execution(a, b, rng.choice(biases, (count, 1, 1)), scope, fmt, result)


@pytest.mark.parametrize("result", [WIDER, "e4m2", "float32"], ids=str)
@pytest.mark.parametrize("bias_in_sum", [False, True])
def test_bounds_from_totals_hold_every_execution_in_a_small_format(result, bias_in_sum):
    scope, rng = en.Scope("any-order", True, "e5m9", bias_in_sum), np.random.default_rng(0)
    # This is just too large to be bounded term by term.
    a, b, bias = (rng.choice(WIDER.values(-2, 2), it) for it in ((182, 2), (2, 181), 181))
    check_every_execution(a, b, bias, scope, WIDER, result)


def test_a_bias_may_follow_in_a_result_that_is_wider_than_the_accumulator():
    one, bias = np.float32([[1]]), np.float32([2**-30])
    assert en.check_matmul(one, one, np.float64([[1 + 2**-30]]), bias=bias).status == "proved"


def test_a_bias_in_the_sum_rules_out_narrowing_before_it():
    a, b, bias = np.float16([[2048, 1]]), np.float16([[1], [1]]), np.float16([1])
    either, in_sum = (en.Scope("any-order", False, "float32", flag) for flag in (False, True))
    for result, statuses in [(2048, ["proved", "refuted"]), (2050, ["proved", "proved"])]:
        c = np.float16([[result]])
        assert [
            en.check_matmul(a, b, c, it, bias=bias).status for it in (either, in_sum)
        ] == statuses


def test_nan_and_infinity_are_data():
    a, b = operands("float16", (4, 8, 4))
    a[0, 0], a[1, 0], b[0] = np.nan, np.inf, [1, -1, 0, 2]
    c = en.matmul(a, b, en.Execution(engine="h100"))
    assert_same_values(c[:2], [[np.nan] * 4, [np.inf, -np.inf, np.nan, np.inf]])
    en.testing.assert_matmul(a, b, c)
    for place, wrong in [((0, 1), 0), ((1, 0), -np.inf), ((1, 0), np.nan), ((2, 2), np.nan)]:
        spoiled = c.copy()
        spoiled[place] = wrong
        assert en.check_matmul(a, b, spoiled).input == place


LIBRARIES = {
    "torch": lambda a, b: tensor(a) @ tensor(b),
    "numpy": lambda a, b: (a @ b).astype(a.dtype),
    "jax": lambda a, b: jax.numpy.matmul(a, b),
    "onnxruntime": lambda a, b: onnx_matmul(a.astype("f4"), b.astype("f4")).astype(a.dtype),
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("library", LIBRARIES)
def test_real_libraries_pass(library, name):
    a, b = operands(name)
    en.testing.assert_matmul(a, b, LIBRARIES[library](a, b))


@pytest.mark.parametrize("name", NAMES)
def test_a_real_layer_with_a_bias_passes(name):
    a, b = map(tensor, operands(name))
    en.testing.assert_matmul(a, b, torch.nn.functional.linear(a, b.T, b[0]), bias=b[0])
    en.testing.assert_matmul(a, b, a @ b + b[0], bias=b[0])
    assert en.check_matmul(a, b, a @ b, bias=b[0]).status == "refuted"


@pytest.mark.parametrize("name", [name for name in WIDTHS if name != "float32"])
def test_every_engine_is_proved_by_an_execution_that_replays(name):
    a, b = operands(name)
    for engine in WIDTHS[name]:
        c = en.matmul(a, b, en.Execution(engine=engine), fmt=name, result="float32")
        verdict = en.check_matmul(a, b, c, fmt=name)
        assert_same_bits(en.matmul(a, b, verdict.execution, fmt=name, result="float32"), c)


def transposed_tile(c):
    c = c.copy()
    c[16:32, 32:48] = c[16:32, 32:48].T.copy()
    return c


BUGS = {
    "zeros": lambda a, b, right: np.zeros_like(right(a, b)),
    "a dropped first term": lambda a, b, right: right(a[:, 1:], b[1:]),
    "a transposed tile": lambda a, b, right: transposed_tile(right(a, b)),
}


@pytest.mark.parametrize("name", [*NAMES, "float8_e4m3fn"])
@pytest.mark.parametrize("bug", BUGS)
def test_bugs_fail_and_nothing_explains_them(bug, name):
    a, b = operands(name)
    result = "bfloat16" if name.startswith("float8") else name
    c = BUGS[bug](a, b, lambda a, b: en.matmul(a, b, WIDE, result=result))
    verdict, bounds = en.check_matmul(a, b, c), en.matmul_bounds(a, b, result=result)
    outside = np.maximum(bounds.least - doubles(c), doubles(c) - bounds.greatest)
    assert verdict.input == np.unravel_index(outside.argmax(), c.shape)
    assert verdict.expected == (bounds.least[verdict.input], bounds.greatest[verdict.input])
    (row, column), (low, high) = verdict.input, map(float, verdict.expected)
    legal = f"just {low}" if low == high else f"from {low} to {high}"
    with pytest.raises(AssertionError, match=rf"c\[{row}, {column}\].*{legal},.*No coarser"):
        en.testing.assert_matmul(a, b, c)


SPLIT = {"accumulator": "float32", "narrow_every": 128}
COARSER = [
    ("float32", en.Execution(operands="tf32"), r"TF32 operands\."),
    ("float32", en.Execution(engine="h100"), "TF32 operands rounded toward-zero"),
    ("float32", en.Execution(operands="bfloat16"), "bfloat16 operands"),
    ("float16", en.Execution(), "a 16-bit accumulator"),
    ("float16", en.Execution(engine="a100", accumulator="float16"), "a 16-bit accumulator.*a100"),
    ("bfloat16", en.Execution("lanes(8)", fma=True), "a 16-bit accumulator"),
    ("bfloat16", en.Execution("random(1)", **SPLIT), "narrowed to bfloat16, in blocks of 128"),
    ("bfloat16", en.Execution(engine="h100", **SPLIT, narrowed="both"), "narrowed to bfloat16"),
    ("float16", en.Execution(**SPLIT, narrowed="total"), "narrowed to float16, in blocks of 128"),
]


@pytest.mark.parametrize(("name", "under", "explanation"), COARSER)
def test_a_failure_names_the_coarser_arithmetic_that_explains_it(name, under, explanation):
    a, b = operands(name)
    with pytest.raises(AssertionError, match=f"would be legal with .*{explanation}"):
        en.testing.assert_matmul(a, b, en.matmul(a, b, under))


def test_float32_that_was_multiplied_in_16_bits_is_explained():
    a, b = operands("float32")
    c = en.matmul(a.astype("bfloat16"), b.astype("bfloat16"), result="float32")
    assert "a bfloat16 accumulator" in en.check_matmul(a, b, c).reason


def test_a_legal_result_in_an_uncommon_order_is_unknown_unless_the_execution_is_given():
    (a, b), under = operands("float32", (8, 64, 8)), en.Execution("random(5)")
    c = en.matmul(a, b, under)
    assert en.check_matmul(a, b, c).status == "unknown"
    en.testing.assert_matmul(a, b, c)
    assert en.check_matmul(a, b, c, under).execution == under
    assert "another order" in en.check_matmul(a, b, c, en.Execution()).reason
