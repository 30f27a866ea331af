"""The answer to a question of fact."""

from dataclasses import dataclass
from typing import Any, Literal

from .. import _native
from .._arithmetic.execution import Executions
from .._base.errors import UndecidedError, as_pair
from .._network.domain import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Proved, refuted or unknown, and why. True if proved; `bool()` of an unknown one raises.

    A refuted `verify` has an `input` at which `execution`, with that `member` of the activation's
    band, gives `got` in place of `expected`. An unknown one has the `input` that is in doubt.
    `row` is that input's index in the table. `check_matmul` says what it fills in.

    A verdict on an activation may have the `method` that settled it, a `pair` of inputs that cannot
    be told apart, the `domain` that a criterion speaks of, and the `witnesses` that it rests on.
    """

    __module__ = "exactnet"
    status: Literal["proved", "refuted", "unknown"]
    reason: str
    row: int | None = None
    input: Any = None
    expected: Any = None
    got: Any = None
    execution: Executions | None = None
    member: int | None = None
    method: str | None = None
    pair: tuple[Any, ...] | None = None
    domain: Interval | None = None
    witnesses: dict[str, float] | None = None

    def __bool__(self) -> bool:
        if self.status == "unknown":
            raise UndecidedError(f"this verdict is neither true nor false; check .status ({self})")
        return self.status == "proved"

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}"

    def __repr__(self) -> str:
        return f"<Verdict {self}>"


def as_verdict(found: _native.Finding) -> Verdict:
    return Verdict(
        found.status,
        found.reason,
        method=found.method,
        pair=as_pair(found.pair) if found.pair else None,
        domain=None if found.radius is None else Interval(-found.radius, found.radius),
        witnesses=dict(found.witnesses) or None,
    )
