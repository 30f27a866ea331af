"""Reading trees as Python writes them: nested pairs, and the paper's steps."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.arguments import as_count, brief, wrong_type
from .._base.arrays import Array, as_unsigned
from .._base.errors import InputError, LimitError
from .._base.limits import MOST_NUMBERS, shape_of


def postfix(nested: object) -> list[int | None]:
    """Terms, with None for each addition. It keeps its own stack, so any depth is fine."""
    tokens: list[int | None] = []
    addition, seen = object(), set()
    pending: list[Any] = [nested]
    while pending:
        node = pending.pop()
        if node is addition:
            tokens.append(None)
        elif isinstance(node, tuple | list):
            if len(node) != 2:
                raise InputError(f"the tree has {brief(node)} where it needs a pair or one term")
            if id(node) in seen:
                raise InputError(f"the tree uses {brief(node)} twice")
            seen.add(id(node))
            pending += addition, node[1], node[0]
        elif type(node) is int:
            tokens.append(as_count(node, "a term of the tree"))
        elif isinstance(node, bool) or not hasattr(node, "__index__") or np.ndim(node):
            raise wrong_type(node, "an order", "a name, nested pairs of integers or a function")
        else:
            tokens.append(as_count(operator.index(node), "a term of the tree"))
    return tokens


def paper_steps(steps: Any) -> Array:
    """The steps, flat. The paper writes the one order of 2 terms as (1, 2), and of 1 as (1)."""
    if math.prod(shape_of(steps)) > 2 * MOST_NUMBERS:
        raise LimitError(f"an order may have {MOST_NUMBERS:,} terms, and these steps make more")
    listed = list(steps) if isinstance(steps, Iterable) else [steps]
    if listed and not any(isinstance(each, Iterable) for each in listed):
        listed = [listed]
    if len(listed) == 1 and list(listed[0]) == [1]:
        listed = []
    for number, step in enumerate(listed, 1):
        if not (hasattr(step, "__len__") and len(step) == 2):
            raise InputError(f"step {number} is {brief(step)}, but a step is a pair (i, j)")
    return as_unsigned(listed, "steps", 32).astype("uint32").ravel()


def is_list_of_orders(steps: Any) -> bool:
    """Whether these are the paper's orders for several numbers of terms, and not one's steps."""
    if not isinstance(steps, list | tuple) or not steps:
        return False
    # A step is a pair of numbers. Only the order of two terms looks like one.
    first, last = shape_of(steps[0]), shape_of(steps[-1])
    return len(last) > 1 or (len(steps) > 1 and first in ((), (0,), (1,)) and last == (2,))
