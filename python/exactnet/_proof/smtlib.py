"""The part of SMT-LIB that VNN-LIB uses: linear inequalities, joined by and, or and not."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import TypeAlias, TypeVar

from .._arithmetic.format import Format
from .._base.arguments import brief
from .._base.deadline import Deadline
from .._base.errors import InputError, LimitError
from . import typed
from .declarations import Declarations

_MOST_DEPTH = 100
# Enough to write any float64 exactly.
_MOST_DIGITS = 2000
_MOST_BITS = 2**15
_TOKEN = re.compile(r""";.*|[()\n]|\|[^|]*\||"[^"]*"|\[[^][();]*\]|[^\s();|"[]+|[|"[]""")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE]([-+]?\d+))?", re.ASCII)
_VERSION = re.compile(r"<?2\.\d+>?", re.ASCII)
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")
_TOO_MANY_ROUNDINGS = (
    "this arithmetic rounds in {}, so it can have only one operation and be compared only with a "
    "number; declare the variables as real to have it computed exactly"
)


@dataclass(frozen=True)
class Inequality:
    """The sum of coefficient times variable is at most `limit`, or below it if `is_strict`.

    `terms` lists (variable, coefficient) sorted by variable, and no coefficient is zero. The
    network's inputs are numbered first, and then its outputs.
    """

    terms: tuple[tuple[int, Fraction], ...]
    limit: Fraction
    is_strict: bool


@dataclass(frozen=True)
class All:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Some:
    parts: tuple["Formula", ...]


Formula: TypeAlias = Inequality | All | Some
_TRUE, _FALSE = All(()), Some(())


@dataclass(frozen=True)
class _List:
    """A parenthesised list, which opens on `line`."""

    line: int
    items: list["_List | str"]


_Given = TypeVar("_Given")
_Result = TypeVar("_Result")
# A coefficient for each variable, and the constant under None.
_Sum: TypeAlias = dict[int | None, Fraction]
# One side of a comparison, and whether it is rounded first.
_Term: TypeAlias = tuple[_Sum, bool]


def parse(text: str, source: str, declared: Declarations, deadline: Deadline) -> All:
    """What the text asserts. Its variables are added to the `declared` ones."""
    parser = _Parser(source, declared, deadline)
    assertions = [part for command in parser.commands(text) for part in parser.run(command)]
    return All(tuple(assertions))


def _takes_indices(item: _List | str) -> bool:
    return isinstance(item, str) and not item.endswith("]")


def _without_spaces(indices: str) -> str:
    return "[" + ",".join(map(str.strip, indices[1:-1].split(","))) + "]"


def _roundings(term: _List | str) -> int:
    """How often the term rounds: once for each operand of an operation after its first."""
    return 0 if isinstance(term, str) else len(term.items) - 2 + sum(map(_roundings, term.items))


class _Parser:
    def __init__(self, source: str, declared: Declarations, deadline: Deadline) -> None:
        self._source, self._declared, self._deadline = source, declared, deadline

    def _error(self, line: int, message: str, kind: type[Exception] = InputError) -> Exception:
        return kind(f"{self._source}, line {line}: {message}")

    def commands(self, text: str) -> Iterator[_List]:
        line, unclosed = 1, list[_List]()
        for match in _TOKEN.finditer(text):
            self._deadline.tick()
            token = match[0]
            line += token.count("\n")
            if token[0] in ";\n":
                continue
            if token in '|"[':
                raise self._error(line, f"this {token} is never closed")
            if token == "(":
                unclosed.append(_List(line, []))
                if len(unclosed) > _MOST_DEPTH:
                    message = f"parentheses nest deeper than the limit, {_MOST_DEPTH}"
                    raise self._error(line, message, LimitError)
            elif not unclosed:
                raise self._error(line, f"{brief(token)} is outside any command")
            elif token[0] == "[":
                # Indices belong to the name before them, and a shape to the type.
                items = unclosed[-1].items
                name = items.pop() if items and _takes_indices(items[-1]) else ""
                items.append(f"{name}{_without_spaces(token)}")
            elif token != ")":
                unclosed[-1].items.append(token.strip("|"))
            elif len(unclosed) > 1:
                closed = unclosed.pop()
                unclosed[-1].items.append(closed)
            else:
                yield unclosed.pop()
        if unclosed:
            raise self._error(unclosed[0].line, "this command is never closed")

    def run(self, command: _List) -> list[Formula]:
        """The formulas that the command asserts."""
        match command.items:
            case ["assert", formula]:
                return [self._formula(formula, command.line, is_negated=False)]
            case ["declare-const", str(name), "Real"]:
                self._on_line(command.line, self._declared.add_scalar, name)
            case ["declare-fun", str(name), _List(items=[]), "Real"]:
                self._on_line(command.line, self._declared.add_scalar, name)
            case ["vnnlib-version", str(version)]:
                if not _VERSION.fullmatch(version):
                    message = f"the version is {brief(version)}; only VNN-LIB 1 and 2 are supported"
                    raise self._error(command.line, message)
            case ["declare-network", *parts]:
                self._on_line(command.line, self._declare_network, parts)
            case [first, *_] if first in _IGNORED:
                pass
            case _:
                forms = "(declare-const NAME Real), (declare-network ...) or (assert FORMULA)"
                raise self._error(command.line, f"a command is {forms}")
        return []

    def _on_line(self, line: int, look: Callable[[_Given], _Result], given: _Given) -> _Result:
        try:
            return look(given)
        except InputError as error:
            raise self._error(line, str(error)) from None

    def _declare_network(self, parts: list[_List | str]) -> None:
        # The name of a node in the ONNX file may follow a shape.
        match parts:
            case [
                str(),
                _List(items=["declare-input", str(x), str(of_x), *_]),
                _List(items=["declare-output", str(y), str(of_y), *_]),
            ]:
                self._declared.add_network((x, of_x), (y, of_y))
            case _:
                raise InputError(
                    "a network needs a name, one (declare-input ...) and one (declare-output ...); "
                    "hidden nodes and several inputs, outputs or networks are not supported"
                )

    def _formula(self, item: _List | str, line: int, is_negated: bool) -> Formula:
        """Negations are moved inwards, into the inequalities."""
        self._deadline.tick()
        if isinstance(item, str):
            if item not in ("true", "false"):
                raise self._error(line, f"{brief(item)} appears where a comparison is needed")
            return _TRUE if (item == "true") != is_negated else _FALSE
        both, either = (Some, All) if is_negated else (All, Some)
        match item.items:
            case ["not", part]:
                return self._formula(part, item.line, not is_negated)
            case ["and" | "or" as word, *parts]:
                formulas = tuple(self._formula(part, item.line, is_negated) for part in parts)
                return both(formulas) if word == "and" else either(formulas)
            case ["!=", left, right]:
                return self._formula(_List(item.line, ["=", left, right]), line, not is_negated)
            case ["<=" | "<" | ">=" | ">" | "=" | "==" as sign, *sides] if len(sides) > 1:
                terms = [self._term(side, item.line) for side in sides]
                rising = [] if ">" in sign else list(pairwise(terms))
                rising += [] if "<" in sign else list(pairwise(reversed(terms)))
                is_strict = ("=" not in sign) != is_negated
                pairs = [pair[::-1] if is_negated else pair for pair in rising]
                return both(tuple(self._at_most(*pair, is_strict, item.line) for pair in pairs))
        raise self._unsupported(item, "and, or, not, or a comparison of two terms")

    def _term(self, item: _List | str, line: int) -> _Term:
        terms, fmt = self._sum(item, line), self._declared.format
        roundings = _roundings(item) if fmt else 0
        if roundings > 1:
            raise self._error(line, _TOO_MANY_ROUNDINGS.format(fmt))
        if fmt and roundings and set(terms) == {None}:
            return {None: self._rounded(terms[None], fmt, line)}, False
        return terms, roundings > 0

    def _rounded(self, number: Fraction, fmt: Format, line: int) -> Fraction:
        if (value := typed.rounded(number, fmt)) is None:
            raise self._error(line, f"a number here overflows {fmt}")
        return value

    def _at_most(self, left: _Term, right: _Term, is_strict: bool, line: int) -> Formula:
        (lesser, rounds_left), (greater, rounds_right) = left, right
        fmt = self._declared.format
        if fmt and (rounds_left or rounds_right):
            number, sign = (greater, 1) if rounds_left else (lesser, -1)
            if set(number) != {None}:
                raise self._error(line, _TOO_MANY_ROUNDINGS.format(fmt))
            threshold, is_strict = typed.before_rounding(sign * number[None], is_strict, fmt)
            number = {None: sign * threshold}
            lesser, greater = (lesser, number) if rounds_left else (number, greater)
        difference = self._add([lesser, self._scale(greater, Fraction(-1), line)], line)
        limit = -difference.get(None, Fraction(0))
        terms = [(key, value) for key, value in difference.items() if key is not None and value]
        if not terms:
            return _TRUE if limit > 0 or (limit == 0 and not is_strict) else _FALSE
        (variable, factor), *others = terms
        if fmt and not others and variable < self._declared.signature.inputs:
            # The input is a value of the format, and not a real number that rounds to one.
            end = typed.last_value(limit / abs(factor), is_strict, fmt)
            unit = ((variable, factor / abs(factor)),)
            return _FALSE if end is None else Inequality(unit, end, False)
        return Inequality(tuple(sorted(terms)), limit, is_strict)

    def _sum(self, item: _List | str, line: int) -> _Sum:
        if isinstance(item, str):
            if (variable := self._on_line(line, self._declared.variable, item)) is not None:
                return {variable: Fraction(1)}
            number, fmt = self._number(item, line), self._declared.format
            return {None: self._rounded(number, fmt, line) if fmt else number}
        if len(item.items) < 2 or item.items[0] not in ("+", "-", "*", "/"):
            raise self._unsupported(item, "+, -, * or / with its operands")
        sign, line = item.items[0], item.line
        first, *rest = (self._sum(part, line) for part in item.items[1:])
        if sign == "+":
            return self._add([first, *rest], line)
        if sign == "-":
            negated = self._scale(self._add(rest or [first], line), Fraction(-1), line)
            return self._add([first, negated], line) if rest else negated
        for factor in rest:
            if sign == "*" and set(first) == {None}:
                first, factor = factor, first
            if set(factor) != {None}:
                raise self._error(line, f"this {sign} is not linear in the variables")
            if sign == "/" and not factor[None]:
                raise self._error(line, "this divides by zero")
            first = self._scale(first, factor[None] if sign == "*" else 1 / factor[None], line)
        return first

    def _add(self, sums: list[_Sum], line: int) -> _Sum:
        total: _Sum = {}
        for each in sums:
            for key, value in each.items():
                total[key] = self._limited(total[key] + value, line) if key in total else value
        return total

    def _scale(self, terms: _Sum, factor: Fraction, line: int) -> _Sum:
        self._deadline.tick(len(terms))
        return {key: self._limited(value * factor, line) for key, value in terms.items()}

    def _limited(self, value: Fraction, line: int) -> Fraction:
        if value.numerator.bit_length() + value.denominator.bit_length() > _MOST_BITS:
            message = f"this produces a fraction longer than the limit, {_MOST_BITS:,} bits"
            raise self._error(line, message, LimitError)
        return value

    def _number(self, text: str, line: int) -> Fraction:
        if not (match := _NUMBER.fullmatch(text)):
            raise self._error(line, f"{brief(text)} is neither a decimal nor a declared variable")
        if len(text) > _MOST_DIGITS or abs(int(match[1] or 0)) > _MOST_DIGITS:
            message = f"{brief(text)} has a length or an exponent above the limit, {_MOST_DIGITS}"
            raise self._error(line, message, LimitError)
        return Fraction(text)

    def _unsupported(self, item: _List, wanted: str) -> Exception:
        first = item.items[0] if item.items else None
        found = f"this use of {brief(first)}" if isinstance(first, str) else "this expression"
        return self._error(item.line, f"{found} is not supported; it must be {wanted}")
