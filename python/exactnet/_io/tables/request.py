"""What the user says about a file, and what the job needs of it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Self

from ..._base.arguments import as_count, as_flag, brief, wrong_type
from ..._base.errors import InputError


@dataclass(frozen=True)
class Request:
    round: bool = False
    bits: bool = False
    header: bool | None = None
    # Headings, and positions from 0.
    columns: Sequence[str | int] | None = None
    decimal: str | None = None
    # The numbers of columns that suit the job, if it knows them.
    expected: tuple[int, ...] = ()
    most_rows: int | None = None

    @classmethod
    def checked(
        cls,
        round: bool,
        bits: bool,
        header: object,
        columns: object,
        decimal: object,
        expected: tuple[int, ...],
    ) -> Self:
        """From the arguments of a public function."""
        header = None if header is None else as_flag(header, "header")
        if decimal is not None and not (isinstance(decimal, str) and decimal in (".", ",")):
            raise InputError(f"decimal must be '.' or ',', not {brief(decimal)}")
        chosen = None if columns is None else _as_columns(columns)
        return cls(round, bits, header, chosen, decimal, expected)


class Numeral(str):
    """`2` on a command line, which is a heading or a number from 1, or `@2`, which is a number."""

    @property
    def position(self) -> int:
        return int(self.removeprefix("@")) - 1


def _as_columns(columns: object) -> list[str | int]:
    if isinstance(columns, str | bytes | Set) or not isinstance(columns, Iterable):
        raise wrong_type(columns, "columns", "a list of headings or positions")
    chosen = [each if isinstance(each, str) else as_count(each, "a column") for each in columns]
    if not chosen:
        raise InputError("columns is empty; it lists the inputs and then the targets")
    return chosen
