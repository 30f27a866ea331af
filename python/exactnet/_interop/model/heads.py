"""A classifier's head: its label, and the softmax before that."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._base.arrays import Array
from ..._base.errors import InputError
from . import graph
from .graph import Node, Unrunnable, Unsupported


@dataclass(frozen=True, eq=False)
class Label:
    """For each row of the `scores`, the entry of `labels` at the index of the greatest score."""

    scores: Node
    where: str
    labels: Array
    last_wins_a_tie: bool

    def refusal(self) -> Unsupported:
        return Unsupported(f"it follows {self.where}, which can only end a model")

    def relabelled(self, labels: Array) -> Self:
        if not len(set(labels.ravel().tolist())) == labels.size == self.labels.size:
            raise Unsupported("it does not give each class a label of its own")
        return replace(self, labels=labels.ravel())

    def require_index(self, outputs: int) -> None:
        """A network can return only the index of the first greatest of all its outputs."""
        if len(self.labels) != outputs:
            raise Unsupported(
                f"it chooses among {len(self.labels)} values, but the output for one point has "
                f"length {outputs}"
            )
        remedy = "for the scores, import the model with logits=True or --logits"
        if self.labels.tolist() != list(range(outputs)):
            raise Unsupported(f"a table turns its index into another label; {remedy}")
        if self.last_wins_a_tie:
            raise Unsupported(f"it chooses the last of equal scores; {remedy}")


def argmax(x: Node, axis: int | None, where: str, last_wins_a_tie: bool = False) -> Label:
    shape = (x.size,) if axis is None or not x.shape else x.shape
    if not -len(shape) <= (axis := axis or 0) < len(shape):
        raise Unrunnable(f"the shape {shape} has no axis {axis}")
    if math.prod(shape[axis:]) != shape[axis]:
        raise Unsupported(f"it works along axis {axis} of the shape {shape}, and not the last")
    return Label(x, where, np.arange(shape[axis]), last_wins_a_tie)


def end_of(outputs: list[Node | Label], logits: bool) -> tuple[Node, Label | None]:
    """The node that the network is to return, and the label if the model returns only that."""
    scores = [each for each in outputs if isinstance(each, Node)]
    labels = [each for each in outputs if isinstance(each, Label)]
    ends = [*scores, *(label.scores for label in labels)]
    distinct = {it.unshaped for it in ends}
    if len({it.unshaped for it in scores}) > 1 or len(set(map(_behind_softmax, distinct))) != 1:
        raise InputError(f"the model has {len(outputs)} outputs; a network has one")
    if logits:
        return _of_two_classes(ends[0].unshaped) or _behind_softmax(ends[0]), None
    return ends[0], None if scores else labels[0]


def _behind_softmax(end: Node) -> Node:
    """The logits, or the node itself if there is no softmax."""
    node = end
    while node.kind == "same" or node.template == "log({})":
        node = node.parents[0]
    if node.kind == "select" and len(node.parents) == 1 and not node.constants[0].size:
        # A softmax along another axis than the last lies between two selections.
        (rows,), sources = node.parents, node.details["sources"]
        if rows.kind == "softmax":
            return graph.moved(
                [rows.parents[0]], lambda it: it.ravel()[sources], end.where
            ).unshaped
    if node.kind != "softmax":
        return end.unshaped
    # A softmax may widen its operand first.
    logits = node.parents[0].unshaped
    is_widened = logits.kind == "same" and not logits.is_narrowing
    return logits.parents[0].unshaped if is_widened else logits


def _of_two_classes(end: Node) -> Node | None:
    """`1 - sigmoid(z)` and `sigmoid(z)` are the softmax of the logits 0 and `z`."""
    if end.kind != "select" or len(end.parents) != 2:
        return None
    rest, share = end.parents
    is_rest = rest.kind == "subtract" and [it.unshaped for it in rest.parents] == [share]
    if not (is_rest and share.template == "sigmoid({})" and np.all(rest.operands[0] == 1)):
        return None
    sources = end.details["sources"]
    sources = np.where(sources < rest.size, share.size, sources - rest.size)
    operands = share.parents[0], np.zeros(1, end.dtype)
    return replace(end, operands=operands, details={"sources": sources})
