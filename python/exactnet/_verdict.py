"""The answer to a question of fact."""

from dataclasses import dataclass
from typing import Any, Literal

from ._errors import UndecidedError
from ._execution import Execution


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Proved, refuted or unknown, and why. True if proved; `bool()` of an unknown one raises.

    A refuted `verify` has an `input` at which `execution`, with that `member` of the activation's
    band, gives `got` in place of `expected`. An unknown one has the `input` that is in doubt.
    `row` is that input's index in the table.
    """

    status: Literal["proved", "refuted", "unknown"]
    reason: str
    row: int | None = None
    input: Any = None
    expected: Any = None
    got: Any = None
    execution: Execution | None = None
    member: int | None = None

    def __bool__(self) -> bool:
        if self.status == "unknown":
            raise UndecidedError(f"this verdict is neither true nor false; check .status ({self})")
        return self.status == "proved"

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}"

    def __repr__(self) -> str:
        return f"<Verdict {self}>"
