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
    """Is every implementation within `ulps` steps of `reference` distinguishable on `domain`?

    `exact_zero` assumes that it is zero wherever the reference is, and `at_infinity` that the bound
    holds at the infinities too. `.domain` is the widest interval that Lemma 7 or 8 certifies.
    A refutation names its implementation in `.method`.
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
    """The greatest `ulps` that `check_tolerance` proves, or None if it proves none."""
    assumptions = bool(exact_zero), bool(at_infinity)
    core = _native.Tolerance(activation_core(reference), _MOST_ULPS, *assumptions)
    return core.greatest(native_domain(domain, reference.format))
