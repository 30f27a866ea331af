"""The paper's conditions and lemmas, each decided for one activation."""

from .. import _native
from .._activation.activation import Activation, activation_core
from .._base.arguments import as_count
from .._network.domain import Interval, interval_ends
from .._proof.verdict import Verdict, as_verdict


def _criterion(name: str, activation: Activation) -> Verdict:
    return as_verdict(_native.criterion(name, activation_core(activation)))


def condition_1(activation: Activation) -> Verdict:
    """Check Condition 1, which the paper's Theorem 5 asks of an activation.

    It requires three inputs: C0, whose result is exactly zero; C1, whose result is normal and below
    5/4 in magnitude; and C2, whose result is finite and not tiny.

    Parameters
    ----------
    activation : Activation
        The activation to study.

    Returns
    -------
    Verdict
        Proved, with "C0", "C1" and "C2" in `witnesses`, or refuted, with the clause that fails in
        `reason`.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> en.paper.condition_1(en.Activation("relu", "float16")).witnesses
    {'C0': 0.0, 'C1': 1.0, 'C2': 1.0}
    """
    return _criterion("condition_1", activation)


def lemma_3(activation: Activation) -> Verdict:
    """Apply Lemma 3: an activation that is too flat around zero is not universal.

    Parameters
    ----------
    activation : Activation
        The activation to study.

    Returns
    -------
    Verdict
        Refuted if the lemma applies: the activation is then not universal on `domain`, nor on any
        wider one, and `witnesses` has "flat_up_to" and "greatest_weight". Otherwise unknown.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> verdict = en.paper.lemma_3(en.Activation("cos", "float16"))
    >>> verdict.status, verdict.domain
    ('refuted', Interval(low=-514.0, high=514.0))
    """
    return _criterion("lemma_3", activation)


def lemma_7(activation: Activation, exponent: int | None = None) -> Verdict:
    """Apply Lemma 7: a tiny and a large separating point let neurons distinguish inputs.

    It suits activations such as ReLU and GELU, which change right at zero.

    Parameters
    ----------
    activation : Activation
        The activation to study.
    exponent : int, optional
        The domain is then all values below `2**(exponent + 1)` in magnitude, and the lemma bounds
        the range of the neurons' results. By default it returns the widest domain on which they
        stay within the format's greatest power of two.

    Returns
    -------
    Verdict
        Proved if the lemma applies: `domain` is then distinguishable, and `witnesses` has the
        points, "small" and "large". With an exponent it also has the ends of the range,
        "least_result" and "greatest_result", which may be infinite. Otherwise unknown.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input, or if no normal value of
        the format has that exponent.

    Examples
    --------
    >>> en.paper.lemma_7(en.Activation("relu", "float16")).domain
    Interval(low=-32768.0, high=32768.0)
    >>> en.paper.lemma_7(en.Activation("relu", "float16"), 9).witnesses["greatest_result"]
    1023.5
    """
    if exponent is None:
        return _criterion("lemma_7", activation)
    exponent = as_count(exponent, "exponent", least=-(2**31))
    return as_verdict(_native.lemma_7_range(activation_core(activation), exponent))


def lemma_8(activation: Activation) -> Verdict:
    """Apply Lemma 8: a bounded activation needs only a separating point below 4.

    The bound must apply at the infinities too, so that an overflow does no harm. It suits sigmoid
    and tanh. A second point, from 4 up, extends the domain to the whole format.

    Parameters
    ----------
    activation : Activation
        The activation to study.

    Returns
    -------
    Verdict
        Proved if the lemma applies: `domain` is then distinguishable, and `witnesses` has the
        separating points. Otherwise unknown.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> en.paper.lemma_8(en.Activation("sigmoid", "float16")).domain
    Interval(low=-65504.0, high=65504.0)
    """
    return _criterion("lemma_8", activation)


def lemma_10(activation: Activation, interval: Interval) -> Verdict:
    """Apply Lemma 10: where the real function is steep, its rounding has a separating point.

    Parameters
    ----------
    activation : Activation
        A correctly rounded function. For any other the verdict is unknown.
    interval : Interval
        Where to look. The function must rise, or fall, on all of it.

    Returns
    -------
    Verdict
        Proved if the lemma applies: `witnesses` then has such a "point", the "least_slope", and the
        "gap" between neighbouring results. Otherwise unknown.

    Examples
    --------
    >>> verdict = en.paper.lemma_10(en.Activation("sigmoid", "float16"), en.Interval(0, 1))
    >>> verdict.status, verdict.witnesses["point"]
    ('proved', 0.0009765625)
    """
    core, ends = activation_core(activation), interval_ends(interval, "interval")
    return as_verdict(_native.lemma_10(core, ends))


def lemma_11(activation: Activation) -> Verdict:
    """Apply Lemma 11: a function that rises through the origin lets neurons distinguish inputs.

    Parameters
    ----------
    activation : Activation
        A correctly rounded function, in a format in the style of IEEE 754. For any other the
        verdict is unknown.

    Returns
    -------
    Verdict
        Proved if the lemma applies: `domain` is then distinguishable. In `witnesses`, the slope is
        at least "lower_slope" from 0 to "up_to", and the function is at most "upper_slope" times
        its input in magnitude. Otherwise unknown.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> en.paper.lemma_11(en.Activation("relu", "float16")).witnesses
    {'lower_slope': 1.0, 'upper_slope': 1.0, 'up_to': 1.0}
    """
    return _criterion("lemma_11", activation)
