"""The part of `exactnet verify` that takes a VNN-LIB property in place of a table."""

import argparse
import math
from decimal import Decimal

from .._base.arrays import as_doubles
from .._base.errors import InputError
from .._proof.property import verify_property
from .._proof.verdict import Verdict
from . import options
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
    is_property = options.suffix(arguments.table) == ".vnnlib"
    for flag in (
        ("round", "bits", "header", "columns", "decimal") if is_property else ("timeout", "vnncomp")
    ):
        value = getattr(arguments, flag)
        if value is not None and (value is not False or flag == "header"):
            kind = "a table" if is_property else "a .vnnlib file"
            raise InputError(f"--{flag} is for {kind}, and {arguments.table} is not one")
    return is_property


def run(arguments: argparse.Namespace) -> Report:
    under = options.scope(arguments)
    net = options.network(arguments)
    verdict = verify_property(net, arguments.table, under, arguments.timeout)
    size, facts = describe(net)
    report = Report.of(verdict, {"network": size}, **facts)
    if arguments.vnncomp:
        # That form has no place for the scope, or for the execution that a counterexample needs.
        print(report.text)
        report.text = _competition_form(verdict)
    return report


def _competition_form(verdict: Verdict) -> str:
    if verdict.status == "proved":
        return "unsat"
    if verdict.status == "unknown":
        return "timeout" if verdict.method == "timeout" else "unknown"
    pairs = [
        f"({letter}_{index} {_decimal(value)})"
        for letter, values in {"X": verdict.input, "Y": verdict.got}.items()
        for index, value in enumerate(as_doubles(values, letter).ravel().tolist())
    ]
    return "sat\n(" + "\n ".join(pairs) + ")"


def _decimal(value: float) -> str:
    """With every digit: a shorter decimal is another real number, and may lie outside the box."""
    if not math.isfinite(value):
        return str(value)
    return f"{value:.1f}" if value.is_integer() else f"{Decimal(value):f}"
