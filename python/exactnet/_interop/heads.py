"""A classifier's head, which may be left off if its greatest score, or label, is the logits'."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._base.arrays import Array
from . import graph
from .graph import Node, Unsupported


@dataclass(frozen=True, eq=False)
class Head:
    """What a classifier derives from its `logits`, beginning at `where`.

    The kinds "softmax" and "log-softmax" give scores, with the shape and type of `like`. The kinds
    "argmax" and "argmax of a softmax" give one of `labels` for each point.
    """

    kind: str
    logits: Node
    where: str
    like: Node
    labels: Array

    @property
    def is_label(self) -> bool:
        return self.kind.startswith("argmax")

    def refusal(self) -> Unsupported:
        return Unsupported(f"it follows {self.where}, which can only end a model")

    def reshaped(self, reshape: Callable[[Node], Node]) -> Self:
        return self if self.is_label else replace(self, like=reshape(self.like))

    def logarithm(self) -> Self:
        if self.kind != "softmax":
            raise self.refusal()
        return replace(self, kind="log-softmax")

    def widened(self, dtype: np.dtype[Any]) -> Self:
        if dtype.kind != "f" or not np.can_cast(self.like.dtype, dtype):
            raise Unsupported(f"scores that differ may be equal as {dtype}")
        return replace(self, like=replace(self.like, dtype=dtype))

    def relabelled(self, labels: Array) -> Self:
        if not len(set(labels.ravel().tolist())) == labels.size == self.labels.size:
            raise Unsupported("it does not give each class a label of its own")
        return replace(self, labels=labels.ravel())


def along(kind: str, x: Node | Head, axis: int, where: str, is_to_end: bool = False) -> Head:
    """A head along `axis`, or with `is_to_end` along that and all later axes together."""
    if isinstance(x, Node):
        x = Head("", x, where, x, np.arange(_width(x)))
    if x.is_label or (x.kind and kind != "argmax"):
        raise x.refusal()
    shape = x.like.shape or (1,)
    if not -len(shape) <= axis < len(shape):
        raise graph.Unrunnable(f"the shape {shape} has no axis {axis}")
    block = math.prod(shape[axis:])
    if block != len(x.labels) or not (is_to_end or shape[axis] == block):
        raise Unsupported(
            f"it works along axis {axis} of the shape {shape}{' and all after it' * is_to_end}, "
            f"and not on the {len(x.labels)} output(s) of one point"
        )
    return replace(x, kind="argmax of a softmax" if x.kind else kind)


def of_two_classes(share: Node, axis: int) -> Head:
    """`1 - share` and `share`, for `sigmoid(z)`, are the softmax of the logits 0 and `z`."""
    (z,) = share.parents
    if z.kind != "affine" or z.shape[-1:] != (1,) or _width(z) != 1:
        raise Unsupported("the sigmoid of two classes must follow a layer with one output")
    x, *parameters = z.operands
    rows = [np.concatenate([np.zeros_like(each), each]) for each in map(np.asarray, parameters)]
    logits = replace(z, operands=(x, *rows), shape=(*z.shape[:-1], 2))
    return along("softmax", logits, axis, share.where)


def _width(x: Node) -> int:
    """The number of values that one point has there."""
    layers = [node for node in graph.in_order(x) if node.kind == "affine"]
    if not layers:
        raise Unsupported("no affine layer comes before it")
    return layers[-1].operands[1].shape[0]
