"""The operations of a model that combine many values: sums, pooling, softmax and norms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..._activation.activation import Activation
from ..._arithmetic.format import Format
from ..._base.arrays import Array, as_doubles, convert
from . import graph, products
from .graph import Node, Unrunnable, Unsupported, transposed
from .products import Window


def _axes(x: Node, axes: Sequence[int]) -> list[int]:
    rank = len(x.shape)
    if not all(-max(rank, 1) <= axis < max(rank, 1) for axis in axes):
        raise Unrunnable(f"the shape {x.shape} lacks one of the axes {list(axes)}")
    return sorted({int(axis) % rank for axis in axes if rank})


def _in_rows(x: Node, axes: list[int], where: str) -> tuple[Node, list[int]]:
    """Merges these axes into one last axis. Also returns the new order of the axes."""
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    shape = (*(x.shape[axis] for axis in others), math.prod(x.shape[axis] for axis in axes))
    return graph.reshaped(transposed(x, others + axes, where), shape), others + axes


def _of_rows(kind: str, rows: Node, where: str) -> Node:
    """The "sum", "mean", "greatest" or "least" along the last axis."""
    length, shape = rows.shape[-1], rows.shape[:-1]
    if kind == "least":
        return graph.negated(_of_rows("greatest", graph.negated(rows, where), where), where)
    if kind == "greatest":
        return Node(kind, (rows,), shape, rows.dtype, where, {"length": length})
    ones = np.ones((1, length), rows.dtype)
    sums = graph.reshaped(products.closed(products.layer(rows, ones, where)), shape)
    return sums if kind == "sum" else graph.with_number("divide", sums, length, where)


def reduced(kind: str, x: Node, axes: Sequence[int], keeps_axes: bool, where: str) -> Node:
    axes = _axes(x, axes)
    result = _of_rows(kind, _in_rows(x, axes, where)[0], where)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    if kind == "mean" and axes == list(range(len(kept) - len(axes), len(kept))):
        # It may be part of a norm that is spelled out.
        result = replace(result.unshaped, details={"mean_of": x})
    others = [size for axis, size in enumerate(x.shape) if axis not in axes]
    return graph.reshaped(result, kept if keeps_axes else others)


def _pooled(x: Node, taps: list[Array], divisors: Array | None, where: str) -> Node:
    """The average in each window of the last axes, or the maximum if `divisors` is None."""
    rank, sizes = len(taps), x.shape[len(x.shape) - len(taps) :]
    graph.require_size((x.size // math.prod(sizes), *(each.size for each in taps)))
    places, is_inside = np.zeros((), np.int64), np.ones((), bool)
    for axis, (own, size) in enumerate(zip(taps, sizes, strict=True)):
        shape = [1] * 2 * rank
        shape[axis], shape[rank + axis] = own.shape
        own = own.reshape(shape)
        places, is_inside = places * size + own, is_inside & (own >= 0) & (own < size)
    places, is_inside = (each.reshape(*each.shape[:rank], -1) for each in (places, is_inside))
    if not is_inside.any(axis=-1).all():
        raise Unsupported("one of its windows lies wholly in the padding")
    # A value that appears twice in its window does not change the maximum.
    stand_in = np.take_along_axis(places, is_inside.argmax(axis=-1)[..., None], axis=-1)

    def gather(positions: Array, zero: Array) -> Array:
        planes = positions.reshape(*x.shape[: len(x.shape) - rank], -1)
        windows = planes[..., np.where(is_inside, places, stand_in)]
        return windows if divisors is None else np.where(is_inside, windows, zero)

    rows = graph.moved([x, np.zeros((), x.dtype)], gather, where)
    if divisors is None:
        return _of_rows("greatest", rows, where)
    wide = graph.cast(_of_rows("sum", rows, where), graph.parameter_format(x).dtype, where)
    averages = graph.arithmetic("divide", wide, convert(divisors, wide.dtype), where)
    return graph.cast(averages, x.dtype, where)


def pooled_in_windows(
    x: Node, windows: list[Window], counts_padding: bool | None, where: str
) -> Node:
    """The average, with or without counting the padding. With None for that, the maximum."""
    if not 0 < len(windows) < len(x.shape):
        raise Unrunnable(f"its kernel does not fit the shape {x.shape}")
    taps, divisors = [], np.ones(())
    for window, size in zip(windows, x.shape[-len(windows) :], strict=True):
        taps.append(window.taps(size))
        low, high = (-window.before, size + window.after) if counts_padding else (0, size)
        divisors = np.multiply.outer(divisors, ((taps[-1] >= low) & (taps[-1] < high)).sum(axis=1))
    return _pooled(x, taps, None if counts_padding is None else divisors, where)


def pooled_adaptively(x: Node, counts: Sequence[int], is_average: bool, where: str) -> Node:
    """Pools `counts` windows along the last axes. They may overlap, and differ in length."""
    taps, divisors = [], np.ones(())
    for size, count in zip(x.shape[-len(counts) :], counts, strict=True):
        edges = np.arange(count + 1) * size
        starts, ends = edges[:-1] // count, (edges[1:] + count - 1) // count
        places = starts[:, None] + np.arange((ends - starts).max())
        taps.append(np.where(places < ends[:, None], places, -1))
        divisors = np.multiply.outer(divisors, ends - starts)
    return _pooled(x, taps, divisors if is_average else None, where)


def _along(x: Node, axes: Sequence[int], apply: Callable[[Node], Node], where: str) -> Node:
    rows, order = _in_rows(x, _axes(x, axes), where)
    result = graph.reshaped(apply(rows), [x.shape[axis] for axis in order])
    return transposed(result, np.argsort(order).tolist(), where)


def softmax(x: Node, axes: Sequence[int], is_logarithm: bool, where: str) -> Node:
    def apply(rows: Node) -> Node:
        details = {"length": rows.shape[-1], "is_logarithm": is_logarithm}
        return Node("softmax", (rows,), rows.shape, x.dtype, where, details)

    return _along(x, axes, apply, where)


def normalised(x: Node, length: int, is_centred: bool, epsilon: float, where: str) -> Node:
    """A layer norm or an RMS norm of each `length` values in turn, without its weights."""
    if length < 1 or x.size % length or not 0 <= epsilon < math.inf:
        raise Unrunnable(f"its size or epsilon does not fit the shape {x.shape}")
    held = float(graph.parameter_format(x).round(epsilon))
    details = {"length": length, "is_centred": is_centred, "epsilon": held}
    return Node("normalise", (x,), x.shape, x.dtype, where, details)


def scaled_and_shifted(
    x: Node, scale: Node | Array | None, shift: Node | Array | None, where: str
) -> Node:
    x = x if scale is None else graph.arithmetic("multiply", x, scale, where)
    return x if shift is None else graph.arithmetic("add", x, shift, where)


def _by_channel(values: Array | None, x: Node) -> Array | None:
    """Shaped to broadcast along axis 1."""
    if values is not None and values.shape != (x.shape[1:2] or (1,)):
        raise Unrunnable(f"it has {values.size} channels, but is given the shape {x.shape}")
    return None if values is None else values.reshape(-1, *[1] * (len(x.shape) - 2))


def group_norm(
    x: Node, groups: int, parameters: Sequence[Array | None], epsilon: float, where: str
) -> Node:
    """The parameters are a scale and a shift for each channel."""
    scale, shift = (_by_channel(each, x) for each in parameters)
    y = normalised(x, math.prod(x.shape[1:]) // groups, True, epsilon, where)
    return scaled_and_shifted(y, scale, shift, where)


def batch_norm(x: Node, statistics: Sequence[Array | None], epsilon: float, where: str) -> Node:
    """`(x - mean) / sqrt(variance + epsilon) * scale + shift`, from those four arrays."""
    mean, variance, scale, shift = (_by_channel(each, x) for each in statistics)
    if mean is None or variance is None:
        raise Unsupported("it takes its statistics from its input")
    graph.require_type(x, variance)
    if not np.isfinite(as_doubles(variance, "its variance")).all():
        raise Unsupported("a variance is not finite")
    fmt, exact = Format(x.dtype), as_doubles(variance, "its variance") + epsilon
    square = fmt.add(variance, fmt.round(epsilon))
    # The bounds allow for a divisor that runtimes round differently, but not by any amount.
    room, rounded = exact * 2.0 ** (1 - fmt.fraction_bits), as_doubles(square, "its variance")
    if not ((exact - room <= rounded) & (rounded <= exact + room)).all():
        raise Unsupported(f"a variance plus epsilon is negative, or out of the range of {fmt}")
    x = graph.arithmetic("subtract", x, mean, where)
    x = graph.arithmetic("divide", x, np.asarray(Activation("sqrt", fmt)(square)), where)
    return scaled_and_shifted(x, scale, shift, where)
