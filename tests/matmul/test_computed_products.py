"""Computing a matrix product under one execution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from arithmetic.test_kernel_arithmetic import FAMILY, vector
from matmul.test_matmul import WIDE, operands
from oracle import dense
from support import (
    assert_same_bits,
    assert_same_values,
    by_tier,
    tensor,
)


@settings(max_examples=by_tier(100, 300))
@given(FAMILY, st.data())
def test_products_match_fractions_in_every_arithmetic(family, data):
    m, k, n = (data.draw(st.sampled_from(it)) for it in ([4, 1], range(1, 7), [1, 2]))
    order = data.draw(st.sampled_from(["left-to-right", "right-to-left", "pairwise"]))
    under, arithmetic = family.draw_execution(data.draw, order)
    a = [vector(data.draw, st.sampled_from(family.numbers), k) for _ in range(m)]
    columns = [vector(data.draw, st.sampled_from(family.finite), k) for _ in range(n)]
    rows = data.draw(st.sampled_from([1, m]))
    bias = [vector(data.draw, st.sampled_from(family.finite), n) for _ in range(rows)]
    expected = [
        [
            dense.neuron(order=order, weights=column, inputs=row, bias=b, **arithmetic)
            for column, b in zip(columns, bias[i % rows], strict=True)
        ]
        for i, row in enumerate(a)
    ]
    if family.fmt._core.encoding != "finite" or not np.isnan(expected).any():
        assert_same_values(en.matmul(a, np.transpose(columns), under, bias, family.fmt), expected)


@pytest.mark.parametrize("narrowed", ["blocks", "total", "both"])
def test_split_k_narrows_what_it_is_told_to(narrowed, backend):
    a, b = operands("float16", (5, 23, 35))
    total = np.zeros((5, 35), np.float32)
    for start in range(0, 23, 8):
        part = np.zeros_like(total)
        for term in range(start, min(start + 8, 23)):
            part += np.outer(a[:, term].astype(np.float32), b[term].astype(np.float32))
        total += part if narrowed == "total" else part.astype(np.float16)
        total = total if narrowed == "blocks" else total.astype(np.float16).astype(np.float32)
    under = en.Execution(accumulator="float32", narrow_every=8, narrowed=narrowed)
    assert_same_bits(en.matmul(a, b, under), total.astype(np.float16))
    net = en.Network([(b.T, np.zeros(35))], en.Activation("relu", "float16"))
    assert_same_values(net(a, under), total.astype(np.float16))


SHAPES = [
    ((3,), (3,)),
    ((3,), (3, 4)),
    ((5, 3), (3,)),
    ((2, 5, 3), (3, 4)),
    ((5, 3), (2, 3, 4)),
    ((2, 1, 5, 3), (4, 3, 2)),
    ((5, 3), (1, 1, 3, 4)),
    ((3,), (2, 3, 4)),
    ((0, 3), (3, 4)),
    ((2, 0), (0, 4)),
    ((0, 2, 3), (3, 0)),
]


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_and_broadcasting_are_numpys(left, right):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, shape).astype(np.float32) for shape in (left, right))
    exact = a @ b
    for bias in (
        np.float32(0.5),
        rng.integers(0, 9, exact.shape[-1:]),
        rng.integers(0, 9, exact.shape),
    ):
        got, expected = en.matmul(a, b, bias=bias), (exact + bias).astype(np.float32)
        np.testing.assert_array_equal(got, expected, strict=True)
        bounds = en.matmul_bounds(a, b, bias=bias)
        assert_same_values([bounds.least, bounds.greatest], [expected, expected])
        assert en.check_matmul(a, b, expected, bias=bias).status == "proved"


def test_tensors_are_taken_and_a_result_that_underflows_keeps_its_sign():
    a, b = operands("bfloat16", (4, 9, 3))
    assert_same_bits(en.matmul(tensor(a), tensor(b), WIDE), en.matmul(a, b, WIDE))
    assert en.matmul(tensor(a), tensor(b), WIDE, result="float32").dtype == np.float32
    tiny = np.full((4, 1), 2.0**-14, np.float16)
    assert_same_bits(en.matmul(tiny, -tiny.T, WIDE), np.full((4, 4), -0.0))


TINY = 2.0**-14


@pytest.mark.parametrize(
    ("row", "bias", "options", "expected"),
    [
        ([1, -1], None, {}, 0.0),
        ([1, -1], None, {"rounding": "down"}, -0.0),
        ([-0.0, -0.0], None, {}, 0.0),
        ([-0.0, -0.0], -0.0, {}, -0.0),
        ([-0.0, -0.0], -0.0, {"bias_position": "first"}, -0.0),
        ([0, -TINY], None, {"accumulator": "float32", "bias_position": "after-narrowing"}, 0.0),
        ([0, -TINY], None, {"fma": True, "bias_position": "first"}, -0.0),
        ([0, 0], -(2.0**-30), {"accumulator": "float32", "narrow_every": 1}, -0.0),
    ],
)
def test_the_sign_of_a_zero_follows_ieee_754(row, bias, options, expected, backend):
    a, b = np.float16([row] * 4), np.full((2, 4), TINY, np.float16)
    assert_same_bits(en.matmul(a, b, en.Execution(**options), bias), np.full((4, 4), expected))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a, b: en.matmul(a, a), r"\(2, 3\).*3 terms.*have 2"),
        (lambda a, b: en.matmul(np.stack([a] * 2), np.stack([b] * 3)), "do not broadcast"),
        (lambda a, b: en.matmul(a[0, 0], b), "at least one dimension"),
        (lambda a, b: en.matmul(a.astype(int), b.astype(int)), "int64.*fmt="),
        (lambda a, b: en.matmul(a, b, fmt="bfloat16"), r"a\[0, 0\]"),
        (lambda a, b: en.matmul(a, b, bias=[1, 2]), "bias has shape"),
        (lambda a, b: en.matmul(a, b, WIDE, bias=0.1), "bias 0.1.*float32"),
        (lambda a, b: en.check_matmul(a, b, a), r"c has shape \(2, 3\).*\(2, 4\)"),
        (lambda a, b: en.check_matmul(a, b, (a @ b).astype(int)), "c is int64"),
    ],
)
def test_bad_operands_get_a_clear_error(call, message):
    with pytest.raises(en.InputError, match=message):
        call(*operands("float16", (2, 3, 4)))


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ((2**15, 2**13), (2**13, 2**15), "the product has 1,073,741,824 numbers"),
        ((2**14, 2**13), (4, 2**13, 1), "a broadcast operand has 536,870,912 numbers"),
    ],
)
def test_a_product_past_the_limit_is_refused_before_its_operands_are_read(left, right, message):
    # Reading them would find that 0.1 is not a float16.
    a, b = np.broadcast_to(0.1, left), np.broadcast_to(0.1, right)
    for call in (en.matmul, en.matmul_bounds):
        with pytest.raises(en.LimitError, match=message):
            call(a, b, fmt="float16")
    for call in (en.check_matmul, en.testing.assert_matmul):
        with pytest.raises(en.LimitError, match=message):
            call(a, b, [0], fmt="float16")
