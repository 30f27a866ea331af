import itertools
import math
import random

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import BFLOAT16, E5M2, FLOAT16, FLOAT32, FLOAT64
from support import trees


def following(nested):
    """A sum in the array's own dtype."""

    def walk(terms, node):
        return terms[node] if isinstance(node, int) else walk(terms, node[0]) + walk(terms, node[1])

    return lambda terms: walk(terms, nested)


@given(
    st.integers(1, 40).flatmap(trees), st.sampled_from([E5M2, FLOAT16, BFLOAT16, FLOAT32, FLOAT64])
)
def test_random_trees(nested, exact):
    order = en.Order(nested)
    revealed = en.reveal_order(following(nested), order.terms, exact.name)
    assert revealed == order
    assert revealed.accumulator is None


def test_a_large_random_tree_in_bfloat16():
    order = en.Order.random(3).tree(400)
    assert en.reveal_order(following(order.nested()), 400, "bfloat16") == order


def test_numpys_sum():
    revealed = en.reveal_order(np.sum, 4096, "float32")
    assert revealed == en.Order("numpy").tree(4096)
    assert revealed.calls < 20_224


def test_numpy_sums_float16_in_float32():
    revealed = en.reveal_order(np.sum, 300, "float16")
    assert (revealed, revealed.accumulator) == (en.Order("numpy").tree(300), en.Format("float32"))


@pytest.mark.parametrize(("fmt", "n"), [("float16", 2100), ("bfloat16", 600), ("float32", 1000)])
@pytest.mark.parametrize(("order", "step"), [("left-to-right", 1), ("right-to-left", -1)])
def test_sequential_sums_take_n_log_n_calls(fmt, n, order, step):
    calls = []

    def sequential(terms):
        calls.append(None)
        return np.add.accumulate(terms[::step])[-1]

    revealed = en.reveal_order(sequential, n, fmt)
    assert revealed == en.Order(order).tree(n)
    assert revealed.calls == len(calls) < 2 * n * math.log2(n)


@settings(max_examples=25)
@given(st.integers(3, 9).flatmap(trees), st.booleans(), st.sampled_from([FLOAT16, FLOAT32]))
def test_dot_products(nested, fma, wide):
    def dot(x, w):
        return dense.neuron(FLOAT16, w.tolist(), x.tolist(), 0.0, nested, fma, wide)

    revealed = en.reveal_order(dot, en.Order(nested).terms, "float16")
    assert revealed == en.Order(nested)
    assert revealed.accumulator == (en.Format("float32") if wide == FLOAT32 else None)
    # A float32 accumulator holds every product, so that fusing changes nothing.
    assert revealed.fma == (fma and wide == FLOAT16)


def test_the_accumulator_of_two_products():
    assert en.reveal_order(np.dot, 2, "float16").accumulator == en.Format("float32")


def test_products_that_no_execution_explains():
    assert en.reveal_order(lambda x, w: np.sum(x * w), 20, "float16").fma is None
    with pytest.raises(en.UnexplainedError):
        en.reveal_order(lambda x, w: np.sum(x), 20, "float32")


@pytest.mark.parametrize("n", [6, 20])
def test_a_saturating_4_bit_format(n):
    revealed = en.reveal_order(lambda x: np.cumsum(x)[-1], n, "float4_e2m1fn")
    assert revealed == en.Order("left-to-right").tree(n)


@pytest.mark.parametrize(("fn", "give"), [(torch.sum, torch.from_numpy), (jnp.sum, jnp.asarray)])
def test_real_libraries_replay(fn, give):
    revealed = en.reveal_order(fn, 100, "float32")
    for terms in np.float32(np.random.default_rng(0).normal(size=(50, 100))):
        assert en.ordered_sum(terms, "float32", under=revealed.execution) == float(fn(give(terms)))


def shuffled(terms, shuffler=random.Random(0)):  # noqa: B008
    return np.add.accumulate(terms[shuffler.sample(range(len(terms)), len(terms))])[-1]


@pytest.mark.parametrize(
    "fn",
    [
        math.fsum,
        np.max,
        np.mean,
        shuffled,
        lambda terms: np.sum(np.sort(terms)),
        lambda terms: np.sum(terms[:-1]),
        lambda terms: np.sum(terms[:8]) + np.sum(terms[8:], dtype=np.float64),
    ],
)
def test_functions_that_no_tree_explains(fn):
    with pytest.raises(en.UnexplainedError, match="no binary tree"):
        en.reveal_order(fn, 16, "float32")


def test_bad_input():
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        en.reveal_order(np.abs, 4, "float32")
    with pytest.raises(ZeroDivisionError):
        en.reveal_order(lambda terms: 1 // 0, 4, "float32")
    with pytest.raises(en.LimitError, match="131072"):
        en.reveal_order(np.sum, 10**7, "float32")
    with pytest.raises(ValueError, match="unknown framework"):
        en.reveal_order(np.sum, 4, "float32", framework="mlx")


def test_an_order_prints_the_wider_accumulator_without_which_no_tree_gives_its_sums():
    def all_reduce(terms):
        return np.float32(sum(terms.astype(np.float64)))

    placements = set(itertools.permutations([2.0**27, 1.0, -(2.0**27), 1.0]))
    assert {all_reduce(np.float32(it)) for it in placements} == {2}
    hits = [
        sum(en.ordered_sum(it, "float32", under=en.Execution(tree)) == 2 for it in placements)
        for tree in en.AllTrees(4)
    ]
    assert (max(hits), len(placements)) == (4, 12)
    order = en.reveal_order(all_reduce, 4, "float32")
    assert str(order) == f"{en.Order(order)}, with a float64 accumulator"
