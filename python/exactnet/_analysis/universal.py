"""Can networks represent every function on a domain?"""

from dataclasses import dataclass

from .. import _native
from .._activation.activation import Activation, activation_core
from .._network.domain import DomainLike, Interval, native_domain
from .._proof.verdict import Verdict, as_verdict


def check_universal(activation: Activation, domain: DomainLike = None) -> Verdict:
    """Decide it for networks of two or more layers in the paper's arithmetic.

    `domain` is points, an `Interval`, or None for all finite values. `.method` is "construction"
    or "theorem-5" for a proof, and "lemma-2" for a refutation, which has a `.pair`.
    """
    return universality(activation, domain, briefly=False)


def universality(activation: Activation, domain: DomainLike, briefly: bool) -> Verdict:
    """With `briefly`, a verdict that needs more than a fixed amount of work is unknown."""
    core, inputs = activation_core(activation), native_domain(domain, activation.format)
    return as_verdict(_native.check_universal(core, inputs, briefly))


@dataclass(frozen=True)
class WidestInterval:
    """The verdicts on the widest `[-B, B]` that was proved and the narrowest that was refuted.

    Either may be None. `is_exact` says that no interval lies between them.
    """

    __module__ = "exactnet"
    proved: Verdict | None
    refuted: Verdict | None
    is_exact: bool

    @property
    def interval(self) -> Interval | None:
        """The widest interval that is known to be universal."""
        return None if self.proved is None else self.proved.domain

    def __str__(self) -> str:
        proved = f"universal on {self.interval}" if self.interval else "proved on no interval"
        if self.refuted is None:
            return proved if self.is_exact else f"{proved}; unknown beyond"
        return f"{proved}; not universal from {self.refuted.domain} on"


def widest_interval(activation: Activation) -> WidestInterval:
    """Find the greatest `B` for which the activation is universal on `[-B, B]`."""
    findings, fmt = _native.widest_interval(activation_core(activation)), activation.format
    proved, refuted = (each and as_verdict(each) for each in findings)
    reached, limit = (each.radius if each else None for each in findings)
    is_exact = reached == fmt.greatest or limit == float(fmt.next_up(reached or 0))
    return WidestInterval(proved, refuted, is_exact)
