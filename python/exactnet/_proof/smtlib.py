"""The part of SMT-LIB that VNN-LIB 1.0 uses: linear inequalities, joined by and, or and not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import TypeAlias

from .._base.arguments import brief
from .._base.deadline import Deadline
from .._base.errors import InputError, LimitError

_MOST_DEPTH = 100
# Enough to write any float64 exactly.
_MOST_DIGITS = 2000
_MOST_BITS = 2**15
_TOKEN = re.compile(r""";.*|[()\n]|\|[^|]*\||"[^"]*"|[^\s();|"]+|[|"]""")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE]([-+]?\d+))?", re.ASCII)
_VARIABLE = re.compile(r"([XY])_(0|[1-9]\d{0,17})", re.ASCII)
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")


@dataclass(frozen=True)
class Inequality:
    """The sum of coefficient times variable is at most `limit`, or below it if `is_strict`.

    `terms` has (variable, coefficient) by rising variable, and no coefficient is zero. The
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
    """What stands between two parentheses, of which the first is on `line`."""

    line: int
    items: list["_List | str"]


# A coefficient for each variable, and the constant under None.
_Sum: TypeAlias = dict[int | None, Fraction]


def parse(text: str, source: str, inputs: int, outputs: int, deadline: Deadline) -> All:
    """What the text asserts about a network with so many inputs and outputs."""
    parser = _Parser(source, inputs, outputs, deadline)
    assertions = [part for command in parser.commands(text) for part in parser.run(command)]
    return All(tuple(assertions))


class _Parser:
    def __init__(self, source: str, inputs: int, outputs: int, deadline: Deadline) -> None:
        self._deadline = deadline
        self._source, self._counts = source, {"X": inputs, "Y": outputs}
        self._variables: dict[str, int] = {}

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
            if token in '|"':
                raise self._error(line, f"this {token} is never closed")
            if token == "(":
                unclosed.append(_List(line, []))
                if len(unclosed) > _MOST_DEPTH:
                    message = f"parentheses nest deeper than the limit, {_MOST_DEPTH}"
                    raise self._error(line, message, LimitError)
            elif not unclosed:
                raise self._error(line, f"{brief(token)} stands outside any command")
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
                self._declare(name, command.line)
            case ["declare-fun", str(name), _List(items=[]), "Real"]:
                self._declare(name, command.line)
            case ["vnnlib-version" | "declare-network", *_]:
                raise self._error(command.line, "this is VNN-LIB 2.0; only 1.0 is supported")
            case [first, *_] if first in _IGNORED:
                pass
            case _:
                raise self._error(
                    command.line, "a command is (declare-const NAME Real) or (assert FORMULA)"
                )
        return []

    def _declare(self, name: str, line: int) -> None:
        if not (match := _VARIABLE.fullmatch(name)):
            raise self._error(line, f"a variable is named like X_0 or Y_0, not {brief(name)}")
        letter, index = match[1], int(match[2])
        if index >= (count := self._counts[letter]):
            last = f"{'input' if letter == 'X' else 'output'} is {letter}_{count - 1}"
            raise self._error(line, f"the network has no {name}; its last {last}")
        self._variables[name] = index + (self._counts["X"] if letter == "Y" else 0)

    def _formula(self, item: _List | str, line: int, is_negated: bool) -> Formula:
        """Negations are moved inwards, into the inequalities."""
        self._deadline.tick()
        if isinstance(item, str):
            if item not in ("true", "false"):
                raise self._error(line, f"{brief(item)} stands where a comparison is needed")
            return _TRUE if (item == "true") != is_negated else _FALSE
        both, either = (Some, All) if is_negated else (All, Some)
        match item.items:
            case ["not", part]:
                return self._formula(part, item.line, not is_negated)
            case ["and" | "or" as word, *parts]:
                formulas = tuple(self._formula(part, item.line, is_negated) for part in parts)
                return both(formulas) if word == "and" else either(formulas)
            case ["<=" | "<" | ">=" | ">" | "=" as sign, *sides] if len(sides) > 1:
                sums = [self._sum(side, item.line) for side in sides]
                rising = [] if ">" in sign else list(pairwise(sums))
                rising += [] if "<" in sign else list(pairwise(reversed(sums)))
                is_strict = ("=" not in sign) != is_negated
                pairs = [pair[::-1] if is_negated else pair for pair in rising]
                return both(tuple(self._at_most(*pair, is_strict, item.line) for pair in pairs))
        raise self._unsupported(item, "and, or, not, or a comparison of two terms")

    def _at_most(self, left: _Sum, right: _Sum, is_strict: bool, line: int) -> Formula:
        difference = self._add([left, self._scale(right, Fraction(-1), line)], line)
        limit = -difference.get(None, Fraction(0))
        terms = [(key, value) for key, value in difference.items() if key is not None and value]
        if not terms:
            return _TRUE if limit > 0 or (limit == 0 and not is_strict) else _FALSE
        return Inequality(tuple(sorted(terms)), limit, is_strict)

    def _sum(self, item: _List | str, line: int) -> _Sum:
        if isinstance(item, str):
            if item in self._variables:
                return {self._variables[item]: Fraction(1)}
            return {None: self._number(item, line)}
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
        return {key: self._limited(value * factor, line) for key, value in terms.items()}

    def _limited(self, value: Fraction, line: int) -> Fraction:
        if value.numerator.bit_length() + value.denominator.bit_length() > _MOST_BITS:
            message = f"this gives a fraction longer than the limit, {_MOST_BITS:,} bits"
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
