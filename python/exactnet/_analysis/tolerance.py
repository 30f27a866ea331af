"""Guarantees for every implementation whose error is bounded."""

from .. import _native
from .._activation.activation import Activation, activation_core
from .._base.arguments import as_count
from .._network.domain import DomainLike, native_domain
from .._proof.verdict import Verdict, as_verdict

_MOST_ULPS = 2**32 - 1


def check_tolerance(
    reference: Activation,
    ulps: int,
    domain: DomainLike = None,
    *,
    exact_zero: bool = True,
    at_infinity: bool = True,
) -> Verdict:
    """Decide whether every implementation with a bounded error can tell all inputs apart.

    This asks `check_distinguishable` of all those implementations at once, with results no larger
    than the format's greatest power of two. Each may need neurons of its own.

    Parameters
    ----------
    reference : Activation
        What the implementations are close to.
    ulps : int
        The most steps, from one value of the format to the next, by which a result may differ from
        the reference's.
    domain : array_like, Interval or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, or by
        default all those of the format.
    exact_zero : bool
        Whether to assume that an implementation gives zero wherever the reference does.
    at_infinity : bool
        Whether to assume that the bound also holds at the two infinite inputs.

    Returns
    -------
    Verdict
        Its `domain` is the widest interval that the paper's Lemma 7 or 8 certifies, if any. A
        refutation names an implementation that fails, in `method`.

    Raises
    ------
    InputError
        If the reference is sampled, or the domain is empty or has a point that is not a finite
        value of the format.

    Examples
    --------
    >>> gelu = en.Activation("gelu", "float16")
    >>> en.check_tolerance(gelu, 4, en.Interval(-8188, 8188)).status
    'proved'
    """
    steps = as_count(ulps, "ulps", most=_MOST_ULPS)
    core = _native.Tolerance(activation_core(reference), steps, bool(exact_zero), bool(at_infinity))
    return as_verdict(core.check(native_domain(domain, reference.format)))


def greatest_tolerance(
    reference: Activation,
    domain: DomainLike = None,
    *,
    exact_zero: bool = True,
    at_infinity: bool = True,
) -> int | None:
    """Find the greatest error for which `check_tolerance` gives a proof.

    Parameters
    ----------
    reference : Activation
        What the implementations are close to.
    domain : array_like, Interval or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, or by
        default all those of the format.
    exact_zero : bool
        Whether to assume that an implementation gives zero wherever the reference does.
    at_infinity : bool
        Whether to assume that the bound also holds at the two infinite inputs.

    Returns
    -------
    int or None
        The greatest `ulps` that is proved, or None if not even 0 is.

    Raises
    ------
    InputError
        If the reference is sampled, or the domain is empty or has a point that is not a finite
        value of the format.

    Examples
    --------
    >>> en.greatest_tolerance(en.Activation("gelu", "float16"), en.Interval(-8188, 8188))
    1023
    """
    assumptions = bool(exact_zero), bool(at_infinity)
    core = _native.Tolerance(activation_core(reference), _MOST_ULPS, *assumptions)
    return core.greatest(native_domain(domain, reference.format))
