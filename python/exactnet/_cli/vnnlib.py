"""The part of `exactnet verify` that takes a VNN-LIB property in place of a table."""

import argparse

from .._base.errors import InputError
from .._proof.property import deadline_after, decide_property
from . import options, vnncomp
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--timeout", type=float, metavar="SECONDS", help="give up on a property after this long")
    add(
        "--vnncomp",
        action="store_true",
        help="print unsat, sat and a counterexample, timeout or unknown, as VNN-COMP asks",
    )


def is_asked(arguments: argparse.Namespace) -> bool:
    """Whether the file is a property. The flags for the other kind of file are refused."""
    path = arguments.table
    is_property = path is not None and options.suffix(path) == ".vnnlib"
    misplaced = [] if is_property else [(flag, "a .vnnlib file") for flag in ("timeout", "vnncomp")]
    if is_property or path is None:
        misplaced += [
            (flag, "a table") for flag in ("round", "bits", "header", "columns", "decimal")
        ]
    for flag, kind in misplaced:
        value = getattr(arguments, flag)
        if value is not None and (value is not False or flag == "header"):
            fault = f"{path} is not one" if path else "none is given"
            raise InputError(f"--{flag} is for {kind}, and {fault}")
    return is_property


def run(arguments: argparse.Namespace) -> Report:
    deadline = deadline_after(arguments.timeout)
    net = options.network(arguments)
    under = options.scope(arguments, net)
    decision = decide_property(net, arguments.table, under, deadline)
    size, facts = describe(net)
    report = Report.of(decision.verdict, {"network": size}, **facts)
    if arguments.vnncomp:
        # That form has no place for the scope, or for the execution that a counterexample needs.
        print(report.text)
        return vnncomp.restated(report, decision, net)
    return report
