"""The exceptions that the package raises. Files that cannot be opened raise OSError."""

from collections.abc import Sequence
from typing import Any


class ExactnetError(Exception):
    """The base of all errors of this package."""

    def __str__(self) -> str:
        # Details follow the message in `args`, so that they survive pickling.
        return str(self.args[0]) if self.args else ""


class InputError(ExactnetError, ValueError):
    """A bad value or a damaged file."""


class ConflictError(InputError):
    """Two rows of a table give one input different targets."""

    def __init__(self, message: str, rows: tuple[int, int]) -> None:
        super().__init__(message, rows)
        self.rows = rows


class NotANumberError(InputError):
    """Text that spells no number. It is private, and lets the table reader suspect a heading."""


class CaptureError(InputError):
    """A function that is being captured or revealed raised, or gave the wrong kind of result."""


class MissingExtraError(ExactnetError, ImportError):
    """An optional package is not installed. The message names the extra that brings it."""


class ArgumentTypeError(ExactnetError, TypeError):
    """An argument of the wrong type."""


class ConstructionError(ExactnetError):
    """The search for a network gave up at `stage`. This does not show that none exists."""

    def __init__(self, message: str, stage: str) -> None:
        super().__init__(message, stage)
        self.stage = stage


class NotRepresentable(ExactnetError):
    """No network gives the table: `pair` is two inputs with different targets that none splits."""

    def __init__(self, message: str, pair: Sequence[Sequence[float]]) -> None:
        super().__init__(message, pair)
        self.pair = as_pair(pair)


def as_pair(pair: Sequence[Sequence[float]]) -> tuple[Any, ...]:
    """Two floats, or in more dimensions two tuples."""
    return tuple(point[0] if len(point) == 1 else tuple(point) for point in pair)


class LimitError(ExactnetError, ValueError):
    """An exact answer would take more than the stated budget. The message names what scales."""


class UnexplainedError(ExactnetError):
    """No model was found that reproduces a black box."""


class ExportError(ExactnetError):
    """An export was run in its runtime, and missed a target."""


class ExportWarning(UserWarning):
    """No proof covers an export in its runtime."""


class RankError(InputError, IndexError):
    """There is no order of this rank."""


class UndecidedError(ExactnetError):
    """An unknown verdict was used as true or false."""


class InternalError(ExactnetError):
    """A bug in this package."""


for _kind in list(globals().values()):
    if isinstance(_kind, type) and issubclass(_kind, Exception):
        _kind.__module__ = "exactnet"
del _kind
