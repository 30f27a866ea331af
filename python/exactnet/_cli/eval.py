"""Run a network under one execution, or bound its outputs over all orders."""

import argparse

import numpy as np

from .._arrays import as_doubles
from .._errors import InputError
from .._output_bounds import output_bounds
from . import options
from .report import Exit, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    options.add_table(parser, "inputs, with or without targets")
    parser.add_argument("--order", default="left-to-right", help="such as pairwise")
    options.add_arithmetic(parser)
    parser.add_argument(
        "--bounds",
        nargs="?",
        const="any-order",
        choices=["any-order", "portable"],
        help="also bound each output over a scope",
    )


def run(arguments: argparse.Namespace) -> Report:
    net = options.network(arguments)
    execution = options.execution(arguments, arguments.order)
    table = options.table(arguments, net.format)
    inputs, outputs, columns = net.widths[0], net.widths[-1], table.values.shape[1]
    if columns not in (inputs, inputs + outputs) or table.inputs not in (None, inputs):
        given = table.inputs or columns
        raise InputError(f"{table.path} has {given} column(s), but the network {inputs} input(s)")
    x = table.values[:, :inputs]
    with options.naming_lines(table, inputs):
        results = {"y": as_doubles(net(x, execution), "y")}
    facts = {"status": "done", "execution": execution}
    if arguments.bounds:
        bounds = output_bounds(net, x, arguments.bounds)
        results |= {"least": bounds.least, "greatest": bounds.greatest}
        results["nan_possible"] = bounds.nan_possible.astype(float)
        facts["summary"] = str(bounds)

    suffixes = [str(index) for index in range(outputs)] if outputs > 1 else [""]
    lines = [",".join(name + suffix for name in results for suffix in suffixes)]
    lines += (",".join(map(repr, row)) for row in np.column_stack([*results.values()]).tolist())
    lines += [f"# {facts['summary']}"] if arguments.bounds else []
    return Report(Exit.DONE, "\n".join(lines), facts | results)
