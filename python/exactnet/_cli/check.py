"""Decide whether networks with an activation can represent every function on a domain."""

import argparse

from .._analysis.universal import check_universal, widest_interval
from .._network.domain import Interval
from . import kernels, options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kernels.add_activation(parser)
    options.add_domain(parser)
    parser.add_argument(
        "--at-infinity",
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="set the activation's results at -inf and inf",
    )
    parser.add_argument(
        "--widest", action="store_true", help="also find the widest [-B, B] that is proved"
    )


def run(arguments: argparse.Namespace) -> Report:
    activation = kernels.activation(arguments)
    if arguments.at_infinity:
        ends = map(activation.format._core.parse, arguments.at_infinity)
        activation = activation.with_infinities(*ends)
    verdict = check_universal(activation, options.domain(arguments))
    lines: dict[str, str] = {}
    facts: dict[str, Interval | None] = {}
    if arguments.widest:
        widest = widest_interval(activation)
        lines["widest"], facts["widest"] = str(widest), widest.interval
    return Report.of(verdict, lines, **facts)
