"""Scaled dot-product attention, as two products and a softmax."""

from functools import partial

import numpy as np

from ..._base.arrays import Array
from . import graph, products, reductions
from .graph import Node, Unrunnable, Unsupported


def attention(
    operands: tuple[Node | Array, Node | Array, Node | Array],
    mask: Node | Array | None,
    is_causal: bool,
    scale: float | None,
    where: str,
) -> Node:
    """The queries, keys and values are each shaped (..., heads, tokens, features)."""
    query, key, value = operands
    if min(len(each.shape) for each in operands) > 2 and query.shape[-3] > 1:
        key, value = (_for_each_head(each, query.shape[-3], where) for each in (key, value))
    x = products.matmul(query, products.swapped(key, where), where)
    x = graph.with_number("multiply", x, query.shape[-1] ** -0.5 if scale is None else scale, where)
    if mask is not None and mask.shape[-1:] != x.shape[-1:]:
        raise Unsupported(f"its mask has the shape {mask.shape}, but needs a column for each key")
    if is_causal:
        x = _masked(x, np.tri(*x.shape[-2:], dtype=np.bool_), where)
    if isinstance(mask, np.ndarray) and mask.dtype == np.bool_:
        x = _masked(x, mask, where)
    elif mask is not None:
        x = graph.arithmetic("add", x, mask, where)
    return products.matmul(weights(x, where), value, where)


def weights(scores: Node, where: str) -> Node:
    """The softmax of attention. A fully masked row is refused: it has zeros, where ours has NaN."""
    if _is_masked(scores).reshape(-1, scores.shape[-1]).all(axis=1).any():
        raise Unsupported("its mask hides a whole row")
    return reductions.softmax(scores, [-1], False, where)


def _for_each_head(x: Node | Array, heads: int, where: str) -> Node | Array:
    """Several heads of queries may share one of keys and values."""
    if not x.shape[-3] or heads % x.shape[-3]:
        raise Unrunnable(f"{heads} heads of queries cannot share {x.shape[-3]} of keys or values")
    repeat = partial(np.repeat, repeats=heads // x.shape[-3], axis=-3)
    return graph.moved([x], repeat, where) if isinstance(x, Node) else repeat(x)


def _masked(x: Node, is_seen: Array, where: str) -> Node:
    def choose(seen: Array, hidden: Array) -> Array:
        return np.where(is_seen, seen, hidden)

    return graph.moved([x, np.array(-np.inf, x.dtype)], choose, where)


def _is_masked(x: Node) -> Array:
    """For each value, whether a constant has just made it minus infinity."""
    x = x.unshaped
    if x.kind == "add" and x.constants:
        is_masked = _is_masked(x.parents[0]).reshape(x.shape)
        return np.asarray(is_masked | (x.constants[0] == -np.inf)).ravel()
    if x.kind == "select":
        parts = [*(np.zeros(it.size, bool) for it in x.parents), x.constants[0] == -np.inf]
        return np.asarray(np.concatenate(parts)[x.details["sources"]])
    return np.zeros(x.size, bool)
