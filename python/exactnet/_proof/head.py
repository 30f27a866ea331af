"""What the logits settle about a model whose softmax or argmax was left off at import.

A real softmax keeps the order of the logits. One in floating point does not quite: two logits that
are close can get equal probabilities, and so can two that are far below the greatest.
"""

import math
from fractions import Fraction

from .._base.errors import InputError
from .._network.network import Network
from .smtlib import Inequality


def require_outputs(net: Network, what: str) -> None:
    if head := net._core.head():
        raise InputError(
            f"the model ends in {head}, which the network leaves off, so {what} would be about "
            "the logits and not the model's outputs; if that is meant, import it with logits=True "
            "or --logits"
        )


def class_lead(net: Network) -> float | None:
    """The lead with which the greatest logit is sure to have the greatest probability."""
    return None if net._core.head() in (None, "argmax") else _resolution(net, 0)


def _resolution(net: Network, depth: float) -> float:
    """Logits this far apart get different results, if one is within `depth` of the greatest.

    Subtracting the greatest logit, and the logarithm of the sum, each err by half an ulp of a
    number up to `depth + log(n)`. The exponential and the quotient add a few ulps, and a subnormal
    probability adds its spacing. This is several times their total.
    """
    fmt, count = net.format, net.widths[-1]
    relative = 2.0**-fmt.fraction_bits * (depth + math.log(count) + 2)
    return 4 * (relative + float(fmt.least_positive) * count * math.exp(depth))


class Comparisons:
    """Restates `Y_i <= Y_j` and `Y_i < Y_j`, which are about probabilities, in terms of logits."""

    def __init__(self, net: Network) -> None:
        fmt, self._net = net.format, net
        depth = min(2 * fmt.fraction_bits, -math.log(fmt.least_normal) / 2)
        self._depth, self._gap = Fraction(depth), Fraction(_resolution(net, depth))
        self._logits = range(net.widths[0], net.widths[0] + net.widths[-1])
        self._lesser: set[int] = set()

    def necessary(self, stated: Inequality) -> Inequality:
        """It holds wherever the stated one does, unless one of the `exceptions` holds."""
        lesser, greater = self._sides(stated)
        self._lesser.add(lesser)
        return _difference(lesser, greater, self._gap)

    def exceptions(self) -> list[Inequality]:
        """A logit that `necessary` has seen is far below another, or some logit is infinite."""
        top, rivals = Fraction(float(self._net.format.greatest)), self._logits
        pairs = [(own, rival) for own in sorted(self._lesser) for rival in rivals if rival != own]
        infinite = [Inequality(((each, Fraction(-1)),), -top, True) for each in self._logits]
        return [_difference(own, rival, -self._depth) for own, rival in pairs] + infinite

    def sufficient(self, stated: Inequality) -> list[Inequality]:
        """The stated one holds wherever all of these do."""
        lesser, greater = self._sides(stated)
        rivals = [each for each in self._logits if stated.is_strict and each != greater]
        return [
            _difference(lesser, greater, -self._gap),
            *(_difference(rival, greater, self._depth) for rival in rivals),
        ]

    def _sides(self, stated: Inequality) -> tuple[int, int]:
        variables, coefficients = zip(*stated.terms, strict=True)
        is_comparison = len(variables) == 2 and not sum(coefficients) and not stated.limit
        if str(self._net._core.head()).startswith("argmax"):
            require_outputs(self._net, "a condition on the outputs")
        if not is_comparison or variables[0] not in self._logits:
            require_outputs(self._net, "any condition but a comparison of two outputs")
        first, second = variables
        return (first, second) if coefficients[0] > 0 else (second, first)


def _difference(first: int, second: int, limit: Fraction) -> Inequality:
    """`first - second <= limit`."""
    return Inequality(tuple(sorted([(first, Fraction(1)), (second, Fraction(-1))])), limit, False)
