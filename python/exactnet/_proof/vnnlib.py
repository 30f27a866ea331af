"""A VNN-LIB property as boxes of inputs, each with the conditions that make a violation."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import TypeAlias

from .._base.arguments import as_path
from .._base.deadline import Deadline
from .._base.errors import InputError, LimitError
from .._base.files import read_text
from .declarations import Declarations
from .smtlib import All, Formula, Inequality, Some, parse

_MOST_CLAUSES = 100_000
# A limit on all clauses together, and also on the ends of all boxes.
_MOST_INEQUALITIES = 10_000_000
_MOST_BYTES = 2**26
_COMMAND = re.compile(r"\(\s*(assert|declare-\w+|vnnlib-version)[\s(]")

Clause: TypeAlias = tuple[Inequality, ...]


@dataclass(frozen=True)
class End:
    """One end of an input's range. A strict end is not itself in the range."""

    value: Fraction
    is_strict: bool

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """A fraction is slow to hash, and one end may belong to many thousands of boxes."""
        return hash(self.value)


@dataclass(frozen=True)
class Case:
    """A violation is an input in the box at which all inequalities of some clause are true.

    The box contains a real point. There is at least one clause, and an empty one is always true.
    """

    low: tuple[End, ...]
    high: tuple[End, ...]
    clauses: tuple[Clause, ...]


# Ends by (input, whether it is the high end).
_Ends: TypeAlias = dict[tuple[int, bool], End]
# The clauses of each box. A box has only the ends that are tighter than the common ones.
_Boxes: TypeAlias = dict[frozenset[tuple[tuple[int, bool], End]], list[Clause]]


def _as_text(source: str | os.PathLike[str]) -> str | None:
    """A string with a command in it is the property itself, and not the name of a file."""
    return source if isinstance(source, str) and _COMMAND.search(source) else None


def source_name(source: str | os.PathLike[str]) -> str:
    return "the property" if _as_text(source) else as_path(source)


def read_property(
    source: str | os.PathLike[str], declared: Declarations, deadline: Deadline | None = None
) -> list[Case]:
    """The cases whose union is the violation that a file or a text describes, one for each box.

    There are none if the assertions about the inputs contradict one another. The property's
    variables are added to the `declared` ones.
    """
    name, deadline, inputs = source_name(source), deadline or Deadline(), declared.signature.inputs
    text = _as_text(source) or read_text(name, _MOST_BYTES)
    if not text.strip():
        raise InputError(f"{name} is empty")
    parts = list(_conjuncts(parse(text, name, declared, deadline)))
    # Most bounds apply in every clause, so they are kept out of the expansion.
    common = _tightened({}, (_end(part) for part in parts if _is_bound(part, inputs)))
    rest = All(tuple(part for part in parts if not _is_bound(part, inputs)))
    count, length = _size(rest)
    if count > _MOST_CLAUSES or length > _MOST_INEQUALITIES:
        raise LimitError(
            f"{name} expands past the limit of {_MOST_CLAUSES:,} clauses, or of "
            f"{_MOST_INEQUALITIES:,} inequalities in them"
        )
    if _is_empty(common, {}):
        return []
    boxes = _expanded(rest, common, inputs, deadline)
    if 2 * inputs * len(boxes) > _MOST_INEQUALITIES:
        raise LimitError(
            f"{name} expands to {len(boxes):,} boxes of {inputs:,} inputs; the limit is "
            f"{_MOST_INEQUALITIES:,} ends in all"
        )
    cases = []
    for own, clauses in boxes.items():
        deadline.tick(inputs)
        cases.append(Case(*_corners(common | dict(own), declared, name), tuple(clauses)))
    return cases


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, All) or (isinstance(formula, Some) and len(formula.parts) == 1):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def _is_bound(formula: Formula, inputs: int) -> bool:
    """Whether it compares one input with a number."""
    terms = formula.terms if isinstance(formula, Inequality) else ()
    return len(terms) == 1 and terms[0][0] < inputs


def _size(formula: Formula) -> tuple[int, int]:
    """The number of clauses, and of inequalities in them. Counts past the limits are cut short."""
    if isinstance(formula, Inequality):
        return 1, 1
    count, length = int(isinstance(formula, All)), 0
    for more, longer in map(_size, formula.parts):
        if isinstance(formula, All):
            count, length = count * more, length * more + longer * count
        else:
            count, length = count + more, length + longer
        count, length = min(count, _MOST_CLAUSES + 1), min(length, _MOST_INEQUALITIES + 1)
    return count, length


def _expanded(formula: Formula, common: _Ends, inputs: int, deadline: Deadline) -> _Boxes:
    """The disjunctive normal form, without the boxes that are empty."""
    boxes: _Boxes = {}
    if isinstance(formula, Some):
        for part in formula.parts:
            for box, clauses in _expanded(part, common, inputs, deadline).items():
                boxes.setdefault(box, []).extend(clauses)
        return boxes
    # Joining the inequalities one at a time would copy the box, or the clause, for each.
    parts = list(_conjuncts(formula))
    deadline.tick(len(parts))
    ends = _tightened(common, (_end(part) for part in parts if _is_bound(part, inputs)))
    # A false part may be joined to others that are far too large to expand.
    if _is_empty(ends, common) or not _size(formula)[0]:
        return {}
    clause = tuple(it for it in parts if isinstance(it, Inequality) and not _is_bound(it, inputs))
    boxes[frozenset(ends.items())] = [clause]
    for part in parts:
        if isinstance(part, Some):
            boxes = _intersected(boxes, _expanded(part, common, inputs, deadline), deadline)
    return boxes


def _intersected(first: _Boxes, second: _Boxes, deadline: Deadline) -> _Boxes:
    boxes: _Boxes = {}
    for (box, clauses), (other, other_clauses) in product(first.items(), second.items()):
        deadline.tick(1 + len(box) + len(clauses) * len(other_clauses))
        known = dict(box)
        if not _is_empty(tighter := _tightened(known, other), known):
            both = frozenset((known | tighter).items())
            boxes.setdefault(both, []).extend(a + b for a, b in product(clauses, other_clauses))
    return boxes


def _end(bound: Formula) -> tuple[tuple[int, bool], End]:
    assert isinstance(bound, Inequality)
    ((variable, coefficient),) = bound.terms
    return (variable, coefficient > 0), End(bound.limit / coefficient, bound.is_strict)


def _tightened(known: _Ends, others: Iterable[tuple[tuple[int, bool], End]]) -> _Ends:
    """The tightest of the `others`, where they are tighter than the `known` ends."""
    ends: _Ends = {}
    for key, end in others:
        old = ends.get(key) or known.get(key)
        if old is None or _tightness(end, key[1]) > _tightness(old, key[1]):
            ends[key] = end
    return ends


def _tightness(end: End, is_high: bool) -> tuple[Fraction, bool]:
    return -end.value if is_high else end.value, end.is_strict


def _is_empty(ends: _Ends, known: _Ends) -> bool:
    """Whether one of `ends` passes the opposite end, which may be among the `known` ones."""
    for (variable, is_high), end in ends.items():
        if other := ends.get((variable, not is_high)) or known.get((variable, not is_high)):
            width = end.value - other.value if is_high else other.value - end.value
            if width < 0 or (width == 0 and (end.is_strict or other.is_strict)):
                return True
    return False


def _corners(
    ends: _Ends, declared: Declarations, name: str
) -> tuple[tuple[End, ...], tuple[End, ...]]:
    inputs = declared.signature.inputs
    for variable, is_high in product(range(inputs), (False, True)):
        if (variable, is_high) not in ends:
            side = "an upper" if is_high else "a lower"
            raise InputError(
                f"{name} leaves {declared.input_name(variable)} without {side} "
                f"bound; each of the network's {inputs:,} inputs needs both, in every clause"
            )
    low, high = (tuple(ends[each, is_high] for each in range(inputs)) for is_high in (False, True))
    return low, high
