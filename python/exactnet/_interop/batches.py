"""A model is read with a batch of one point. It must do the same to each point of a larger one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest

import numpy as np

from .._base.errors import InputError
from .graph import Node, Unsupported, blaming, in_order
from .heads import Head

LARGER_BATCH = 2
DEPENDS_ON_THE_BATCH = "what it does to a point depends on the size of the batch"


@contextmanager
def in_a_larger_batch() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"with a batch of {LARGER_BATCH}, {error}") from None


def require_alike(alone: list[Node | Head], batched: list[Node | Head]) -> None:
    """The model's outputs, as they were read with one point and with several."""
    for outputs in zip(alone, batched, strict=True):
        chains = (in_order(each.logits if isinstance(each, Head) else each) for each in outputs)
        for one, other in zip_longest(*chains):
            with blaming((other or one).where):
                if not (one and other and _action(one, other) == _action(other, other)):
                    raise Unsupported(DEPENDS_ON_THE_BATCH)


def _action(node: Node, batched: Node) -> list[object]:
    """What the node does, when it is repeated until it has as many values as `batched`."""
    constants = [each for each in node.operands if not isinstance(each, Node)]
    if node.kind != "affine":
        size = math.prod(batched.shape)
        constants = [np.resize(np.broadcast_to(each, node.shape), size) for each in constants]
    return [node.kind, node.dtype, node.template, *(each.tobytes() for each in constants)]
