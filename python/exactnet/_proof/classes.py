"""Whether a network predicts the same class in every execution."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arithmetic.execution import Executions, ScopeLike, found_in, native_scope
from .._base.arguments import expect
from .._base.arrays import Doubles, as_rows
from .._base.text import show
from .._network.network import Network
from .replay import replayed
from .scope import asked_scope
from .verdict import Verdict, covered, shaped, with_member


def verify_classes(net: Network, x: ArrayLike, under: ScopeLike | None = None) -> list[Verdict]:
    """Decide at each point whether every execution predicts the same class.

    The class is the index of the greatest output. The search for two executions that disagree
    picks an order for each layer whose rounding errors favour the runner-up.

    Parameters
    ----------
    net : Network
        A network with at least two outputs.
    x : array_like
        Points, as for calling the network. They may be infinite, but not NaN.
    under : str, Scope, Execution or list of Execution, optional
        The executions to cover. The default is "deployed" for an imported network, and otherwise
        "portable".

    Returns
    -------
    list of Verdict
        One for each row. Its `expected` is the class that the scope's plainest execution predicts.
        "Proved" means that in every execution this output is greater than all others, and that
        none is NaN. "Refuted" has an `execution` whose outputs `got` contain a NaN, or another
        output that is at least as great; the two zeros tie, and so do equal infinities. Its
        `executions` are the plainest one and that one. They are the same if the plainest one
        itself produces a tie or NaN.

    Raises
    ------
    InputError
        If the network has one output, or `x` is not a valid input to it.

    Examples
    --------
    At the first point, output 0 is 0 or 2, depending on the order, and output 1 is always 1.

    >>> layers = [([[1, 1, 1], [1, 0, 0]], [0, 0]), ([[1, -1], [0, 0]], [0, 1])]
    >>> net = en.Network.from_steps(layers, "float16")
    >>> [verdict.status for verdict in en.verify_classes(net, [[2048, 1, 1], [2, 4, 4]])]
    ['refuted', 'proved']
    """
    expect(net, Network, "net")
    x = net._points(x)
    net._limit(x)
    rows = as_rows(x, "x")[0]
    under, scope = asked_scope(net, under)
    plainest, found = _native.verify_classes(net._core, rows, scope)
    first, covers = found_in(under, plainest), covered(net, scope)
    verdicts = (
        _verdict(net, row, shaped(net, rows[row]), each, first, under, covers)
        for row, each in enumerate(found)
    )
    return [replayed(it, net, under, partial(_upsets, it.expected))[0] for it in verdicts]


def _upsets(predicted: int, outputs: Doubles) -> bool:
    return not np.all(np.delete(outputs, predicted) < outputs[predicted])


def _verdict(
    net: Network,
    row: int,
    point: object,
    found: _native.ClassVerdict,
    plainest: Executions,
    under: ScopeLike,
    covers: str,
) -> Verdict:
    predicted, run = found.predicted, found.run
    if run is None:
        if found.rivals is None:
            reason = f"at row {row} the class is {predicted} {covers}"
            return Verdict("proved", reason, row, point, predicted)
        doubt = f"that output {found.rivals[0]} is at least as great" if found.rivals else "NaN"
        reason = (
            f"at row {row} the class is {predicted} in every execution that was tried, but "
            f"the bounds do not rule out {doubt}, {covers}"
        )
        return Verdict("unknown", reason, row, point, predicted)
    execution = found_in(under, run.plan)
    outcome = f"{_outcome(run.got)} under {with_member(net, execution, run.member)}"
    if execution != plainest or run.member:
        outcome = f"the class is {predicted} under {native_scope(plainest)}, but {outcome}"
    return Verdict(
        "refuted",
        f"at row {row} {outcome}",
        row,
        point,
        predicted,
        shaped(net, run.got),
        execution,
        run.member,
        executions=(plainest, execution),
    )


def _outcome(outputs: list[float]) -> str:
    if np.isnan(outputs).any():
        return f"output {np.isnan(outputs).argmax()} is NaN"
    first, *others = np.flatnonzero(np.equal(outputs, max(outputs)))
    if others:
        return f"outputs {first} and {others[0]} tie at {show(outputs[first])}"
    return f"the class is {first}"
