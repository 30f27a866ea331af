"""Build a network that is proved to reproduce a table."""

import argparse
import time
from pathlib import Path

from .._construct import construct
from .._verify import proved
from . import options
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_table(parser)
    options.add_activation(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the network's file")
    parser.add_argument(
        "--inputs", type=int, metavar="N", help="how many columns are inputs (all but the last)"
    )
    options.add_scope(parser)


def run(arguments: argparse.Namespace) -> Report:
    activation = options.activation(arguments)
    under, output = options.scope(arguments), arguments.output
    table = options.table(arguments, activation.format)
    options.check_output(output, table.path, Path(arguments.activation))
    x, y = table.split(arguments.inputs)

    start = time.perf_counter()
    with options.naming_lines(table, x.shape[1]):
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
