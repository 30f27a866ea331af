"""Build a network that is proved to reproduce a table."""

import argparse
import time
from pathlib import Path

from .._construct import construct
from .._errors import InputError
from .._tables import read_table
from .._verify import proved
from . import options
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help=options.TABLE_HELP)
    options.add_activation(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the network's file")
    parser.add_argument(
        "--inputs", type=int, metavar="N", help="how many columns are inputs (all but the last)"
    )
    options.add_scope(parser)


def run(arguments: argparse.Namespace) -> Report:
    activation = options.activation(arguments)
    under, output = options.scope(arguments), arguments.output
    table = read_table(arguments.table, activation.format)
    if output.exists() and output.samefile(table.path):
        raise InputError(f"{output} is the table itself; choose another file for the network")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")
    x, y = table.split(table.values.shape[1] - 1 if arguments.inputs is None else arguments.inputs)

    start = time.perf_counter()
    with options.naming_lines(table):
        net = construct(x, y[:, 0] if y.shape[1] == 1 else y, activation, under)
    seconds = time.perf_counter() - start
    net.save(output)

    points = options.count_points(x)
    size, facts = describe(net, points)
    lines = {
        "table": f"{points:,} points, {x.shape[1]} input and {y.shape[1]} target column(s)",
        "network": f"{size}, in {output}",
        "time": f"{seconds:.2f} s to construct and prove",
    }
    return Report.of(proved(net, points, under), lines, **facts, seconds=seconds, output=output)
