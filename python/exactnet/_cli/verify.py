"""Prove or refute that a network reproduces a table, or has a VNN-LIB property."""

import argparse

from .._base.errors import InputError
from .._base.text import counted
from .._proof.head import require_outputs
from .._proof.recheck import recheck
from .._proof.verify import verify
from . import options, tables, vnnlib
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    tables.add_table(
        parser,
        "inputs, then targets; or a .vnnlib property (default: the network's own table)",
        "?",
    )
    options.add_scope(parser, "deployed for an imported model, else portable")
    parser.add_argument(
        "--recheck", action="store_true", help="prove the table with the small, independent checker"
    )
    vnnlib.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Report:
    if vnnlib.is_asked(arguments):
        if arguments.recheck:
            raise InputError(f"--recheck is for a table, and {arguments.table} is not one")
        return vnnlib.run(arguments)
    decide = recheck if arguments.recheck else verify
    net = options.network(arguments)
    under = options.scope(arguments, net)
    if arguments.table is None:
        verdict = decide(net, under=under if options.names_a_scope(arguments) else None)
        size, facts = describe(net)
        return Report.of(verdict, {"network": size}, **facts)
    require_outputs(net, "a table")
    inputs, outputs = net.widths[0], net.widths[-1]
    table = tables.read(arguments, net.format, expected=(inputs + outputs,))
    if (columns := table.values.shape[1]) != inputs + outputs:
        raise InputError(
            f"{table.path} has {counted(columns, 'column')}, "
            f"but the network has {counted(inputs, 'input')} and {counted(outputs, 'output')}; "
            "choose the columns with --columns"
        )
    x, y = table.split(inputs)
    with tables.naming_lines(table, x.shape[1]):
        verdict = decide(net, x[:, 0] if inputs == 1 else x, y[:, 0] if outputs == 1 else y, under)

    size, facts = describe(net, tables.count_points(x))
    lines = {"network": size}
    if verdict.row is not None:
        facts["line"] = table.lines[verdict.row]
        lines["where"] = table.where(verdict.row)
    return Report.of(verdict, lines, **facts)
