"""Guarantees for every implementation whose error is bounded."""

from dataclasses import replace

from .._activation.activation import Activation, native_tolerance
from .._network.domain import DomainLike, native_domain
from .._proof.verdict import Verdict, as_verdict


def check_tolerance(
    reference: Activation,
    ulps: float,
    domain: DomainLike = None,
    *,
    exact_zero: bool = True,
    at_infinity: bool = True,
    construct: bool = False,
) -> Verdict:
    """Decide whether every implementation with a bounded error distinguishes all inputs.

    This asks `check_distinguishable` of all those implementations at once, with results no larger
    than the format's greatest power of two. Each may need neurons of its own.

    Parameters
    ----------
    reference : Activation
        What the implementations are close to.
    ulps : int or float
        An int is the most steps, from one value of the format to the next, by which a result may
        differ from the reference's. A float, such as 1.5 or 2.0, is its greatest error in ulps of
        the real function's value, as `audit` measures it and as libraries state it.
    domain : array_like, Interval, Box or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, the
        points of a `Box`, or by default all finite values of the format.
    exact_zero : bool
        Whether to assume that an implementation returns zero wherever the reference does.
    at_infinity : bool
        Whether to assume that the bound also applies at the two infinite inputs.
    construct : bool
        Whether to also prove by construction that each implementation is universal, instead of
        relying on the paper's Theorem 5. That takes some seconds, and needs a format of up to 16
        bits. Where it succeeds, the `method` is "construction".

    Returns
    -------
    Verdict
        Its `domain` is the widest interval that the paper's Lemma 7 or 8 certifies, if any. A
        refutation names an implementation that fails, in `method`.

    Raises
    ------
    InputError
        If the reference is sampled, or the domain is empty or has a point that is not a finite
        value of the format. Or if `ulps` is a float below 0.5, or a float and the reference has no
        name or formula.

    Examples
    --------
    >>> gelu = en.Activation("gelu", "float16")
    >>> en.check_tolerance(gelu, 4, en.Interval(-8188, 8188)).status
    'proved'
    >>> en.check_tolerance(gelu, 1.5, en.Interval(-8188, 8188)).status
    'proved'
    """
    core = native_tolerance(reference, ulps, exact_zero, at_infinity)
    inputs = native_domain(domain, reference.format)
    verdict = as_verdict(core.check(inputs))
    if not (construct and verdict.status == "proved"):
        return verdict
    built = as_verdict(core.universal(inputs))
    if built.status != "proved":
        return replace(verdict, reason=f"{verdict.reason}; {built.reason}")
    return replace(built, reason=f"{verdict.reason}; {built.reason}", domain=verdict.domain)


def greatest_tolerance(
    reference: Activation,
    domain: DomainLike = None,
    *,
    exact_zero: bool = True,
    at_infinity: bool = True,
) -> int | None:
    """Find the greatest error for which `check_tolerance` returns a proof.

    Parameters
    ----------
    reference : Activation
        What the implementations are close to.
    domain : array_like, Interval, Box or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, the
        points of a `Box`, or by default all finite values of the format.
    exact_zero : bool
        Whether to assume that an implementation returns zero wherever the reference does.
    at_infinity : bool
        Whether to assume that the bound also applies at the two infinite inputs.

    Returns
    -------
    int or None
        The greatest number of steps that is proved, or None if not even 0 is.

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
    core = native_tolerance(reference, 0, exact_zero, at_infinity)
    return core.greatest(native_domain(domain, reference.format))
