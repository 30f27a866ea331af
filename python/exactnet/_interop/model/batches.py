"""What a model does to one point of a batch, which must be the same for each point."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from ..._base.arrays import Array
from ..._base.errors import InputError
from .flat import Operation, copy, inputs_of_a_layer
from .graph import Shape, Unsupported, blaming

_MIXES = "it mixes the points of a batch"
_DIFFERS = "it treats the points of a batch differently"
# A constant belongs to no point.
_NOBODY = -1
# The largest batch that is tried has at most this many points, and this many values in all.
_MOST_POINTS, _MOST_VALUES = 257, 2**22


def larger_sizes(operations: list[Operation]) -> list[int]:
    """The batches to try beside one point. Only a large one reveals a constant such as `n // 8`."""
    most = min(_MOST_POINTS, _MOST_VALUES // sum(each.width for each in operations))
    return [2, most] if most > 2 else [2]


@contextmanager
def in_a_batch_of(points: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"with a batch of {points}, {error}") from None


def of_one_point(
    operations: list[Operation], shape: Shape, axis: int, in_turn: bool
) -> list[Operation]:
    """Restricts the operations on an input of this shape to one index along the batch `axis`.

    With `in_turn`, the outputs of one point must all come before those of the next.
    """
    count = shape[axis]
    # For the input and each result, the point that each value belongs to.
    owners = [_in_runs(math.prod(shape), math.prod(shape[axis + 1 :]), count)]
    kept: list[Operation] = []
    numbers = [0]
    for operation in operations:
        operands = [owners[it] for it in operation.operands]
        with blaming(operation.where):
            owners.append(_owners(operation, operands, count))
            own = _restricted(operation, operands, owners[-1], count)
        if own:
            kept.append(replace(own, operands=tuple(numbers[it] for it in own.operands)))
        numbers.append(len(kept) if own else numbers[operation.operands[0]])
    with blaming(operations[-1].where):
        if (np.diff(_along_an_axis(owners[-1], count)) < 0).any() and in_turn:
            raise Unsupported(_MIXES)
    return kept or [copy(len(owners[-1]) // count, operations[-1].where)]


def require_alike(ours: list[Operation], theirs: list[Operation], reason: str) -> None:
    for one, other in zip_longest(ours, theirs):
        with blaming((other or one).where):
            if not (one and other and _action(one) == _action(other)):
                raise Unsupported(reason)
            for a, b in zip(one.arrays, other.arrays, strict=True):
                if a is not b and (a.shape != b.shape or a.tobytes() != b.tobytes()):
                    raise Unsupported(reason)


def _action(operation: Operation) -> tuple[object, ...]:
    return operation.kind, operation.operands, operation.width, operation.details


def _owners(operation: Operation, operands: list[Array], count: int) -> Array:
    """For each value of its result, the point that it belongs to."""
    details = operation.details
    if operation.kind in ("activation", "elementwise"):
        return operands[0]
    if operation.kind == "select":
        constants, sources = operation.arrays
        owners = np.concatenate([*operands, np.full(len(constants), _NOBODY)])[sources]
        return _along_an_axis(owners, count) if (owners == _NOBODY).any() else owners
    lengths = [details.get("length", 1)] * len(operands)
    if operation.kind == "layer":
        lengths = [inputs_of_a_layer(operation)]
    elif operation.kind == "product":
        lengths = [details[side] * details["terms"] for side in ("rows", "columns")]
    rows = np.hstack([each.reshape(-1, n) for each, n in zip(operands, lengths, strict=True)])
    if (rows != rows[:, :1]).any():
        raise Unsupported(_MIXES)
    return np.repeat(rows[:, 0], operation.width // len(rows))


def _in_runs(size: int, run: int, count: int) -> Array:
    return np.tile(np.repeat(np.arange(count, dtype=np.int32), run), size // (run * count))


def _along_an_axis(owners: Array, count: int) -> Array:
    """Finds a batch axis that explains the owners, and so assigns each constant to a point too."""
    width, rest = divmod(len(owners), count)
    lengths = np.arange(width, 0, -1)
    for run in [] if rest else lengths[width % lengths == 0]:
        regular = _in_runs(len(owners), run, count)
        if ((owners == regular) | (owners == _NOBODY)).all():
            return regular
    raise Unsupported(_MIXES)


def _restricted(
    operation: Operation, operands: list[Array], owners: Array, count: int
) -> Operation | None:
    """The operation on a single point, or None for a selection that only moves whole points."""
    arrays = operation.arrays
    if operation.kind == "elementwise":
        arrays = (_of_each_point(arrays[0], owners, count),)
    elif operation.kind == "select":
        places = _places(np.concatenate(operands), count)
        width = len(places) // count
        places = np.concatenate([places, width + np.arange(len(arrays[0]))])
        arrays = arrays[0], _of_each_point(places[arrays[1]], owners, count)
        if len(operands) == 1 and np.array_equal(arrays[1], np.arange(width)):
            return None
    return replace(operation, width=operation.width // count, arrays=arrays)


def _by_point(owners: Array, count: int) -> Array:
    """A row for each point, with the indices of its values."""
    if (np.bincount(owners, minlength=count) * count != len(owners)).any():
        raise Unsupported(_DIFFERS)
    return np.argsort(owners, kind="stable").reshape(count, -1)


def _places(owners: Array, count: int) -> Array:
    """The position of each value among those of its own point."""
    places = np.empty(len(owners), np.int64)
    places[_by_point(owners, count)] = np.arange(len(owners) // count)
    return places


def _of_each_point(values: Array, owners: Array, count: int) -> Array:
    rows = values[_by_point(owners, count)]
    if (rows != rows[0]).any():
        raise Unsupported(_DIFFERS)
    return np.array(rows[0])
