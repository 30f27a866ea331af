"""A VNN-LIB property as boxes of inputs, each with the conditions that make a violation."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from typing import TypeAlias

from .._base.arguments import as_path
from .._base.errors import InputError, LimitError
from .._base.files import read_text
from .smtlib import All, Formula, Inequality, Some, parse

__all__ = ["Case", "End", "Inequality", "read_property"]

_MOST_CLAUSES = 100_000
# In all clauses together, and likewise the ends of all boxes.
_MOST_INEQUALITIES = 10_000_000
_MOST_BYTES = 2**26

Clause: TypeAlias = tuple[Inequality, ...]


@dataclass(frozen=True)
class End:
    """One end of an input's range. A strict end is not itself in the range."""

    value: Fraction
    is_strict: bool


@dataclass(frozen=True)
class Case:
    """A violation is an input in the box at which all inequalities of some clause are true.

    The box holds a real point. There is at least one clause, and an empty clause is always true.
    """

    low: tuple[End, ...]
    high: tuple[End, ...]
    clauses: tuple[Clause, ...]


# Ends by (input, whether it is the high end).
_Ends: TypeAlias = dict[tuple[int, bool], End]


def read_property(path: str | os.PathLike[str], inputs: int, outputs: int) -> list[Case]:
    """The cases whose union is the violation that the file describes, one for each box.

    There are none if the assertions about the inputs contradict one another.
    """
    name = as_path(path)
    parts = list(_conjuncts(parse(read_text(name, _MOST_BYTES), name, inputs, outputs)))
    # Most bounds hold in every clause, so they are kept out of the expansion.
    common = _tightened({}, (part for part in parts if _is_bound(part, inputs)))
    rest = All(tuple(part for part in parts if not _is_bound(part, inputs)))
    count, length = _size(rest)
    if count > _MOST_CLAUSES or length > _MOST_INEQUALITIES:
        raise LimitError(
            f"{name} expands past the limit of {_MOST_CLAUSES:,} clauses, or of "
            f"{_MOST_INEQUALITIES:,} inequalities in them"
        )
    if _is_empty(common, {}):
        return []

    boxes: dict[frozenset[tuple[tuple[int, bool], End]], list[Clause]] = {}
    for clause in _clauses(rest):
        own = _tightened(common, (each for each in clause if _is_bound(each, inputs)))
        if not _is_empty(own, common):
            conditions = tuple(each for each in clause if not _is_bound(each, inputs))
            boxes.setdefault(frozenset(own.items()), []).append(conditions)
    if 2 * inputs * len(boxes) > _MOST_INEQUALITIES:
        raise LimitError(
            f"{name} expands to {len(boxes):,} boxes of {inputs:,} inputs; the limit is "
            f"{_MOST_INEQUALITIES:,} ends in all"
        )
    return [
        Case(*_corners(common | dict(own), inputs, name), tuple(clauses))
        for own, clauses in boxes.items()
    ]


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


def _clauses(formula: Formula) -> list[Clause]:
    """The disjunctive normal form."""
    if isinstance(formula, Inequality):
        return [(formula,)]
    # A false part may stand beside others that are far too large to expand.
    if not _size(formula)[0]:
        return []
    parts = [_clauses(part) for part in formula.parts]
    if isinstance(formula, Some):
        return list(chain.from_iterable(parts))
    return [tuple(chain.from_iterable(choice)) for choice in product(*parts)]


def _tightened(known: _Ends, bounds: Iterable[Formula]) -> _Ends:
    """The ends that `bounds` give, where they are tighter than the `known` ones."""
    ends: _Ends = {}
    for bound in bounds:
        assert isinstance(bound, Inequality)
        ((variable, coefficient),) = bound.terms
        key, end = (variable, coefficient > 0), End(bound.limit / coefficient, bound.is_strict)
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


def _corners(ends: _Ends, inputs: int, name: str) -> tuple[tuple[End, ...], tuple[End, ...]]:
    for variable, is_high in product(range(inputs), (False, True)):
        if (variable, is_high) not in ends:
            raise InputError(
                f"{name} leaves X_{variable} without {'an upper' if is_high else 'a lower'} "
                f"bound; each of the network's {inputs:,} inputs needs both, in every clause"
            )
    low, high = (tuple(ends[each, is_high] for each in range(inputs)) for is_high in (False, True))
    return low, high
