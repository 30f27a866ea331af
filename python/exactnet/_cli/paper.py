"""Check each of the paper's claims by computation."""

import argparse
import math
from collections import Counter

from .._arithmetic.format import Format
from .._base.text import columns
from .._network.domain import Interval
from .._progress import Meter
from ..paper import Claim, claims
from ..paper._claims import FORMATS
from .report import Exit, Report

_HEADINGS = ["claim", "activation", "format", "the paper", "computed", "agree"]
_AGREEMENT = {True: "yes", False: "NO", None: "undecided"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        nargs="+",
        default=FORMATS,
        help=f"the formats to check (default: {' '.join(FORMATS)})",
    )


def run(arguments: argparse.Namespace) -> Report:
    found: list[Claim] = []
    with Meter() as meter:
        for done, fmt in enumerate(list(map(Format, arguments.format))):
            meter.show(str(fmt), done, len(arguments.format))
            found += claims([fmt])
    sources = [claim.source for claim in found]
    found.sort(key=lambda claim: sources.index(claim.source))
    counts = Counter(_AGREEMENT[claim.agrees] for claim in found)
    methods = [claim.method for claim in found if claim.universal and claim.agrees]
    built = methods.count("construction")
    lines = [
        columns([_HEADINGS, *map(_row, found)]),
        "",
        "B is the radius of the domain [-B, B]; 'all' is every finite value; pred(x) precedes x.",
        f"{counts['yes']} agree, {counts['NO']} disagree, {counts['undecided']} are undecided.",
        f"Of {len(methods)} confirmed claims of universality, {built} are proved by construction, "
        f"and {len(methods) - built} rest on Theorem 5.",
    ]
    return Report(Exit.DONE, "\n".join(lines), {"status": "done", "claims": found})


def _row(claim: Claim) -> list[str]:
    def span(interval: Interval, relation: str) -> str:
        if interval.high >= claim.format.greatest and relation == "<=":
            return "all"
        return f"B {relation} {_radius(interval.high, claim.format)}"

    stated = (
        f"yes, {span(claim.domain, '<=')}" if claim.universal else f"no, {span(claim.domain, '>=')}"
    )
    computed = [f"yes, {span(claim.proved, '<=')}"] if claim.proved else []
    computed += [f"no, {span(claim.refuted, '>=')}"] if claim.refuted else []
    computed += [f"up to {claim.greatest_ulps:,} ulps"] if claim.greatest_ulps is not None else []
    names = [claim.source, claim.activation, str(claim.format)]
    return [*names, stated, "; ".join(computed) or "unknown", _AGREEMENT[claim.agrees]]


def _radius(radius: float, fmt: Format) -> str:
    fraction, exponent = math.frexp(radius)
    if fraction == 0.5:
        return f"2^{exponent - 1}"
    if radius < fmt.greatest and float(fmt.next_up(radius)) == 2.0**exponent:
        return f"pred(2^{exponent})"
    return f"{radius:.9g}"
