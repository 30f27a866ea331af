"""Each gives `.witnesses`, and a lemma the `.domain` it speaks of. Unknown if it does not apply."""

from .. import _native
from .._activation.activation import Activation, activation_core
from .._network.domain import Interval, interval_ends
from .._proof.verdict import Verdict, as_verdict


def _criterion(name: str, activation: Activation) -> Verdict:
    return as_verdict(_native.criterion(name, activation_core(activation)))


def condition_1(activation: Activation) -> Verdict:
    """Proved with the inputs C0, C1 and C2, or refuted with the clause that fails."""
    return _criterion("condition_1", activation)


def lemma_3(activation: Activation) -> Verdict:
    """Refutes universality on `.domain` and all wider ones, by flatness around zero."""
    return _criterion("lemma_3", activation)


def lemma_7(activation: Activation) -> Verdict:
    """Proves `.domain` distinguishable, from a small and a large separating point."""
    return _criterion("lemma_7", activation)


def lemma_8(activation: Activation) -> Verdict:
    """Proves `.domain` distinguishable, for an activation that is bounded even at infinity."""
    return _criterion("lemma_8", activation)


def lemma_10(activation: Activation, interval: Interval) -> Verdict:
    """Proves that `interval` holds a separating point, because the real function is steep on it."""
    core, ends = activation_core(activation), interval_ends(interval, "interval")
    return as_verdict(_native.lemma_10(core, ends))


def lemma_11(activation: Activation) -> Verdict:
    """Proves `.domain` distinguishable, from bounds on the slope of the real function."""
    return _criterion("lemma_11", activation)
