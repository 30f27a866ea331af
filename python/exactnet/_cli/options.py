"""Options and input handling that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._arrays import Doubles
from .._errors import ConflictError, InputError
from .._execution import Execution, Scope
from .._tables import TableFile

TABLE_HELP = "a CSV file with a row for each point: its inputs, then its targets"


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
