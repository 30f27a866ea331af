"""The answer to a question of fact."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import Executions, native_scope
from .._base.errors import UndecidedError, as_pair
from .._network.domain import Interval
from .._network.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """The answer to a check: proved, refuted or unknown, and why.

    A verdict is true if proved and false if refuted. `bool()` of an unknown verdict raises
    `UndecidedError`. Each function that returns one documents which attributes it sets. The others
    are None.

    Attributes
    ----------
    status : {"proved", "refuted", "unknown"}
        The answer.
    reason : str
        What was proved, how the claim fails, or why it could not be decided.
    row : int or None
        The index of `input` among the points that were given.
    input : numpy.ndarray or None
        The point that refutes the claim, or that is in doubt.
    expected, got : numpy.ndarray or None
        What was claimed there, and what `execution` returns. `got` may contain NaN or infinities.
    execution : Execution, tuple of Execution or None
        The execution that refutes the claim: one for all layers, or one for each.
    member : int or None
        The member of the activation's band in that run.
    method : str or None
        The argument that decided a question about an activation, or why a search gave up.
    pair : tuple or None
        Two inputs that cannot be distinguished.
    domain : Interval or None
        The inputs that a criterion covers.
    witnesses : dict or None
        The named values that a criterion rests on.
    executions : tuple or None
        Two executions that disagree about the class.
    excess : float or None
        A kernel's worst error, divided by that of ordinary kernels on the same operands.
    shown_by_runtime : bool or None
        Whether an imported model's own runtime, on this machine, refutes the claim at `input`. If
        only the runtime does, `got` is its result and there is no `execution`.

    Examples
    --------
    >>> net = en.Network.from_steps([([[1, 1, 1]], [0])], "float16")
    >>> verdict = en.verify(net, [[2048, 1, 1]], [[2050]])
    >>> verdict.status, verdict.got.tolist()
    ('refuted', [2048.0])
    >>> net([verdict.input], verdict.execution).tolist()
    [[2048.0]]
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
    # By keyword only, so that the fields of a subclass keep their places.
    executions: tuple[Executions, Executions] | None = field(default=None, kw_only=True)
    excess: float | None = field(default=None, kw_only=True)
    shown_by_runtime: bool | None = field(default=None, kw_only=True)

    def __bool__(self) -> bool:
        if self.status == "unknown":
            raise UndecidedError(
                f"an unknown verdict is neither true nor false; test its .status instead ({self})"
            )
        return self.status == "proved"

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}"

    def __repr__(self) -> str:
        return f"<Verdict {self}>"


def shaped(net: Network, values: ArrayLike, shape: tuple[int, ...] = (-1,)) -> Any:
    """One point's inputs or outputs, in the network's dtype."""
    return net.format._result(np.asarray(values), shape)[()]


def covered(net: Network, scope: _native.Scope) -> str:
    """What a proof or a bound is about, in words."""
    as_given = [it for it in net._activations if not it.name or it._core.chooses_infinities()]
    names = " and ".join(map(str, as_given if scope.is_deployed() else net._activations))
    return f"in {net.format}{f' with {names} as the activation' * bool(names)}, under {scope}"


def with_member(net: Network, execution: Executions, member: int) -> str:
    """A run in words. The member is named only if there are several."""
    which = f", with member {member} of the activation" if net._core.members() > 1 else ""
    lead = "these executions: " if isinstance(execution, tuple) else ""
    return f"{lead}{native_scope(execution)}{which}"


def as_verdict(found: _native.ActivationVerdict) -> Verdict:
    return Verdict(
        found.status,
        found.reason,
        method=found.method,
        pair=as_pair(found.pair) if found.pair else None,
        domain=None if found.radius is None else Interval(-found.radius, found.radius),
        witnesses=dict(found.witnesses) or None,
    )
