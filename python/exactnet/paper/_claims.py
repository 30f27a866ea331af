"""The paper's corollaries, each beside what is computed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._activation.activation import Activation
from .._analysis.tolerance import check_tolerance, greatest_tolerance
from .._analysis.universal import check_universal, widest_interval
from .._arithmetic.format import Format, FormatLike
from .._network.domain import Interval

FORMATS = ("float8_e4m3", "float8_e5m2", "float16", "bfloat16", "float32")
_NOT_UNIVERSAL = ("cos", "one_plus_square", "cosh", "gaussian")
_BOUNDED = ("sigmoid", "tanh")
_THROUGH_THE_ORIGIN = ("identity", "relu", "elu", "selu", "gelu", "swish", "mish", "sin")


@dataclass(frozen=True)
class Claim:
    """One claim of the paper about one activation in one format, beside what is computed here.

    Attributes
    ----------
    source : str
        "Corollary 4", "Corollary 9", "Corollary 12" or "Bounded error". The last is about every
        implementation within one step of the correctly rounded function.
    activation : str
        The activation, in words.
    format : Format
        Its format.
    universal : bool
        Whether the paper says that it is universal on `domain`, or that it is not.
    domain : Interval
        The inputs that the claim is about.
    agrees : bool or None
        Whether the computation confirms the claim. None if it is undecided.
    proved, refuted : Interval or None
        The widest interval that was proved, and the narrowest that was refuted.
    evidence : str
        The verdict on `domain`, in words.
    greatest_ulps : int or None
        For a claim of bounded error, the greatest error for which `domain` is still proved.
    method : str or None
        The argument that decided it. A claim of universality that is confirmed by any other than
        "construction" rests on the paper's Theorem 5.

    Examples
    --------
    >>> claim = next(en.paper.claims(["float8_e5m2"]))
    >>> claim.activation, claim.universal, claim.domain
    ('cos', False, Interval(low=-32.0, high=32.0))
    """

    __module__ = "exactnet.paper"
    source: str
    activation: str
    format: Format
    universal: bool
    domain: Interval
    agrees: bool | None
    proved: Interval | None
    refuted: Interval | None
    evidence: str
    greatest_ulps: int | None = None
    method: str | None = None


def claims(formats: "FormatLike | Iterable[FormatLike]" = FORMATS) -> Iterator[Claim]:
    """Check the paper's Corollaries 4, 9 and 12, and its claims of bounded error.

    Parameters
    ----------
    formats : Format or iterable of Format
        The formats in which to check them.

    Yields
    ------
    Claim
        One for each format, statement and activation. Each is computed when it is asked for.

    Raises
    ------
    InputError
        If a format is unknown. It is raised when the first claim is asked for.

    Examples
    --------
    >>> claim = next(en.paper.claims(["float8_e5m2"]))
    >>> claim.source, claim.activation, claim.agrees
    ('Corollary 4', 'cos', True)
    """
    if isinstance(formats, str) or not isinstance(formats, Iterable):
        formats = [formats]
    for fmt in [Format(each) for each in formats]:
        flat = 2.0 ** (fmt.fraction_bits + 3)
        for name in _NOT_UNIVERSAL:
            yield _claim("Corollary 4", name, Activation(name, fmt), False, flat)
        if fmt.overflow == "infinity":
            fragile = Activation("gaussian", fmt).with_infinities(math.nan, math.nan)
            yield _claim("Corollary 4", "gaussian, NaN at inf", fragile, False, flat)
        for name in _BOUNDED:
            yield _claim("Corollary 9", name, Activation(name, fmt), True, fmt.greatest)
        for name in _THROUGH_THE_ORIGIN:
            yield _claim("Corollary 12", name, Activation(name, fmt), True, _usual_radius(fmt))
        for name in (*_BOUNDED, *_THROUGH_THE_ORIGIN[1:]):
            radius = fmt.greatest if name in _BOUNDED else _usual_radius(fmt)
            yield _bounded_error(name, fmt, Interval(-radius, radius))


def _bounded_error(name: str, fmt: Format, domain: Interval) -> Claim:
    reference = Activation(name, fmt)
    verdict = check_tolerance(reference, 1, domain, construct=True)
    agrees = None if verdict.status == "unknown" else bool(verdict)
    proved = verdict.domain
    if agrees and (proved is None or proved.high < domain.high):
        proved = domain
    computed = agrees, proved, domain if agrees is False else None, str(verdict)
    greatest, words = greatest_tolerance(reference, domain), f"{name} within 1 ulp"
    return Claim("Bounded error", words, fmt, True, domain, *computed, greatest, verdict.method)


def _usual_radius(fmt: Format) -> float:
    """The greatest value below `2^(emax - 2)`."""
    return float(fmt.next_down(2.0 ** (math.frexp(fmt.greatest)[1] - 3)))


def _claim(source: str, name: str, activation: Activation, universal: bool, radius: float) -> Claim:
    domain = Interval(-radius, radius)
    verdict, widest = check_universal(activation, domain), widest_interval(activation)
    agrees = None if verdict.status == "unknown" else bool(verdict) == universal
    refuted = None if widest.refuted is None else widest.refuted.domain
    computed = agrees, widest.interval, refuted, str(verdict)
    return Claim(
        source, name, activation.format, universal, domain, *computed, None, verdict.method
    )
