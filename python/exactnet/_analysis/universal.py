"""Can networks represent every function on a domain?"""

from dataclasses import dataclass

from .. import _native
from .._activation.activation import Activation, activation_core
from .._network.domain import DomainLike, Interval, native_domain
from .._proof.verdict import Verdict, as_verdict


def check_universal(activation: Activation, domain: DomainLike = None) -> Verdict:
    """Decide whether networks with an activation can represent every function on a domain.

    The networks have two or more layers, and round every operation to the format. The functions may
    take infinite values, unless the format saturates, but not NaN. `-0` and `+0` are one input. The
    answer can depend on the activation's results at the infinities.

    Parameters
    ----------
    activation : Activation
        For a band, one network must work for every mixture of its members.
    domain : array_like, Interval, Box or None
        The inputs: finite points shaped (n,) or (n, d), the finite values of an `Interval`, the
        points of a `Box`, or by default all finite values of the format.

    Returns
    -------
    Verdict
        A proof has the `method` "construction", which covers all orders at once, or "theorem-5",
        which covers each fixed order and rests on the paper's theorem. A refutation has "lemma-2",
        and a `pair` of inputs that no neuron distinguishes. The verdict on a sampled activation is
        unknown.

    Raises
    ------
    InputError
        If the domain is empty, or has a point that is not a finite value of the format.

    Examples
    --------
    >>> en.check_universal(en.Activation("relu", "float8_e5m2")).status
    'proved'
    >>> verdict = en.check_universal(en.Activation("cos", "float8_e5m2"))
    >>> verdict.status, verdict.pair == (0, 2**-16)
    ('refuted', True)
    """
    return universality(activation, domain, briefly=False)


def universality(activation: Activation, domain: DomainLike, briefly: bool) -> Verdict:
    """With `briefly`, a verdict that needs more than a fixed amount of work is unknown."""
    core, inputs = activation_core(activation), native_domain(domain, activation.format)
    return as_verdict(_native.check_universal(core, inputs, briefly))


@dataclass(frozen=True)
class WidestInterval:
    """How far from zero an activation is universal, from `widest_interval`.

    Attributes
    ----------
    proved : Verdict or None
        The verdict on the widest interval `[-B, B]` that was proved, which is its `domain`.
    refuted : Verdict or None
        The verdict on the narrowest that was refuted.
    is_exact : bool
        Whether no interval lies between the two, so that `proved` cannot be improved.

    Examples
    --------
    >>> widest = en.widest_interval(en.Activation("relu", "float8_e5m2"))
    >>> widest.interval, widest.refuted, widest.is_exact
    (Interval(low=-57344.0, high=57344.0), None, True)
    """

    __module__ = "exactnet"
    proved: Verdict | None
    refuted: Verdict | None
    is_exact: bool

    @property
    def interval(self) -> Interval | None:
        """The widest interval that was proved, or None if none was.

        Examples
        --------
        >>> en.widest_interval(en.Activation("relu", "float8_e5m2")).interval
        Interval(low=-57344.0, high=57344.0)
        """
        return None if self.proved is None else self.proved.domain

    def __str__(self) -> str:
        proved = f"universal on {self.interval}" if self.interval else "proved on no interval"
        if self.refuted is None:
            return proved if self.is_exact else f"{proved}; unknown beyond"
        return f"{proved}; not universal from {self.refuted.domain} on"


def widest_interval(activation: Activation) -> WidestInterval:
    """Search for the widest interval `[-B, B]` on which an activation is universal.

    Above 4,096 values it uses only the arguments that take all values of one exponent at a time,
    so `check_universal` may still decide an interval that it leaves open.

    Parameters
    ----------
    activation : Activation
        The activation to study.

    Returns
    -------
    WidestInterval
        The widest interval that was proved, and the narrowest that was refuted.

    Raises
    ------
    InputError
        If the activation is sampled, and so is not known at every input.

    Examples
    --------
    >>> print(en.widest_interval(en.Activation("relu", "float8_e5m2")))
    universal on [-57344.0, 57344.0]
    """
    verdicts, fmt = _native.widest_interval(activation_core(activation)), activation.format
    proved, refuted = (each and as_verdict(each) for each in verdicts)
    reached, limit = (each.radius if each else None for each in verdicts)
    is_exact = reached == fmt.greatest or limit == float(fmt.next_up(reached or 0))
    return WidestInterval(proved, refuted, is_exact)
