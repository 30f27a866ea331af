"""Options and input handling that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._activation import Activation
from .._arrays import Doubles
from .._domain import Interval
from .._errors import ConflictError, InputError
from .._execution import Execution, Scope
from .._tables import TableFile

TABLE_HELP = "a CSV file with a row for each point: its inputs, then its targets"


def add_activation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", required=True, help="such as float16 or float8_e5m2")
    parser.add_argument("--activation", required=True, help="such as relu, gelu or sin")


def activation(arguments: argparse.Namespace) -> Activation:
    return Activation(arguments.activation, arguments.format)


def add_domain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--domain",
        nargs=2,
        type=_real,
        metavar=("LOW", "HIGH"),
        help="by default, all finite values",
    )


def _real(text: str) -> float:
    try:
        return float.fromhex(text) if "0x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def domain(arguments: argparse.Namespace) -> Interval | None:
    return Interval(*arguments.domain) if arguments.domain else None


def add_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--under",
        default="portable",
        metavar="SCOPE",
        help="portable (the default), any-order, or one order such as pairwise",
    )


def scope(arguments: argparse.Namespace) -> Scope | Execution:
    if arguments.under in ("portable", "any-order"):
        return Scope(arguments.under)
    try:
        return Execution(order=arguments.under)
    except InputError as error:
        raise InputError(f"--under takes portable, any-order or an order: {error}") from None


def count_points(x: Doubles) -> int:
    # Adding zero makes -0 the same point as +0.
    return len(np.unique(x + 0.0, axis=0))


@contextmanager
def naming_lines(table: TableFile) -> Iterator[None]:
    """Tell where in the file two conflicting rows stand."""
    try:
        yield
    except ConflictError as error:
        first, second = (table.lines[row] for row in error.rows)
        raise InputError(f"{table.path}, lines {first} and {second}: {error}") from None
