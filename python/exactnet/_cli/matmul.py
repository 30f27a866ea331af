"""Tell whether a kernel's result can be the product of two matrices."""

import argparse

import numpy as np

from .._arithmetic.execution import Execution, Scope
from .._arithmetic.format import Format
from .._base.arrays import Array
from .._base.errors import ArgumentTypeError, InputError
from .._io.array_files import read_array
from .._io.tables.arrays import with_lost_dtype
from .._sums.matmul import check_matmul
from .._sums.product import before_widening, format_of
from . import options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", help="a .npy file, or FILE:KEY for .npz and safetensors")
    add("b", help="the same")
    add("c", help="the result to check")
    add("--bias", metavar="FILE", help="it is broadcast to the result's shape")
    add("--format", help="that of the operands (their dtype)")
    add("--result-format", help="(c's dtype, or --format if all of c fits that)")
    add("--bits", action="store_true", help="read integers as bit patterns")
    options.add_scope(parser, "any order and engine, with a float32 accumulator")


def run(arguments: argparse.Namespace) -> Report:
    under = _scope(arguments)
    fmt = arguments.format and Format(arguments.format)
    result = arguments.result_format and Format(arguments.result_format)
    a, b = (_read(spec, fmt, arguments.bits) for spec in (arguments.a, arguments.b))
    c = _read(arguments.c, result or fmt, arguments.bits)
    bias = _read(arguments.bias, result or fmt, arguments.bits) if arguments.bias else None
    fmt = fmt or format_of(a.dtype, arguments.a, "name one with --format")
    # People widen a result to save it, since numpy has no file type for bfloat16 or FP8.
    result = result or before_widening(
        c, format_of(c.dtype, arguments.c, "name one with --result-format"), fmt
    )
    # Without --format, the two dtypes must agree.
    verdict = check_matmul(a, b, c, under, bias, arguments.format, result)
    lines = {"product": f"{a.shape} by {b.shape} in {fmt}, with a result in {result}"}
    return Report.of(verdict, lines, format=fmt, result_format=result)


def _scope(arguments: argparse.Namespace) -> Scope | Execution | None:
    if arguments.under is None and not arguments.engine:
        if options.execution(arguments) == Execution():
            return None
        arguments.under, arguments.accumulator = "hardware", arguments.accumulator or "float32"
    return options.scope(arguments)


def _read(spec: str, fmt: Format | None, bits: bool) -> Array:
    array = read_array(spec)
    if array.dtype.type is not np.void and not (bits and array.dtype.kind in "iu"):
        return array
    if fmt is None:
        raise InputError(f"{spec} holds bit patterns; name their format with --format")
    try:
        return fmt.from_bits(with_lost_dtype(array, "it", fmt, bits))
    except (InputError, ArgumentTypeError) as error:
        raise InputError(f"{spec}: {error}") from None
