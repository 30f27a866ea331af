"""Tell whether a kernel's result can be the product of two matrices."""

import argparse

import numpy as np

from .._arithmetic.execution import Execution, Scope
from .._arithmetic.format import Format
from .._base.arrays import Array, as_doubles
from .._base.errors import ArgumentTypeError, InputError
from .._io.array_files import read_array
from .._io.tables.arrays import with_lost_dtype
from .._matmul.matmul import check_matmul
from .._matmul.product import format_of, holds_all, limit_product
from . import options
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", help="a .npy file, or FILE:KEY for .npz and safetensors")
    add("b", help="the same")
    add("c", help="the result to check")
    add("--bias", metavar="FILE", help="it is broadcast to the result's shape")
    add("--format", help="that of the operands (their dtype)")
    add("--result-format", help="that which the kernel rounds its result to (c's dtype)")
    add("--bits", action="store_true", help="read integers as bit patterns")
    options.add_scope(parser, "any order and engine, with a float32 accumulator")


def run(arguments: argparse.Namespace) -> Report:
    under = _scope(arguments)
    fmt = arguments.format and Format(arguments.format)
    result = arguments.result_format and Format(arguments.result_format)
    a, b, bits = read_array(arguments.a), read_array(arguments.b), arguments.bits
    limit_product(a, b)
    a, b = _values(a, arguments.a, fmt, bits), _values(b, arguments.b, fmt, bits)
    c, bias = read_array(arguments.c), None
    if _has_patterns(c, bits):
        result = result or fmt
    c = _values(c, arguments.c, result, bits)
    if arguments.bias:
        bias = _values(read_array(arguments.bias), arguments.bias, result or fmt, bits)
    fmt = fmt or format_of(a.dtype, arguments.a, "name one with --format")
    is_by_dtype = result is None
    result = result or format_of(c.dtype, arguments.c, "name one with --result-format")
    # Without --format, the two dtypes must agree.
    verdict = check_matmul(a, b, c, under, bias, arguments.format, None if is_by_dtype else result)
    lines = {"product": f"{a.shape} by {b.shape} in {fmt}, with a result in {result}"}
    # numpy has no file type for bfloat16 or FP8, so people widen a result to save it.
    if is_by_dtype and verdict.status == "refuted" and _fits_narrower(c, result, fmt):
        lines["note"] = (
            f"all of c lies in {fmt}. If it was widened only to save it, "
            f"give --result-format {fmt.name}"
        )
    return Report.of(verdict, lines, format=fmt, result_format=result)


def _scope(arguments: argparse.Namespace) -> Scope | Execution | None:
    if arguments.under is None and not arguments.engine:
        if options.execution(arguments) == Execution():
            return None
        arguments.under, arguments.accumulator = "hardware", arguments.accumulator or "float32"
    return options.scope(arguments)


def _fits_narrower(c: Array, own: Format, narrower: Format) -> bool:
    return not narrower._core.contains(own._core) and holds_all(narrower, as_doubles(c, "c"))


def _has_patterns(array: Array, bits: bool) -> bool:
    return array.dtype.type is np.void or (bits and array.dtype.kind in "iu")


def _values(array: Array, spec: str, fmt: Format | None, bits: bool) -> Array:
    if not _has_patterns(array, bits):
        return array
    if fmt is None:
        raise InputError(f"{spec} holds bit patterns; name their format with --format")
    try:
        return fmt.from_bits(with_lost_dtype(array, "it", fmt, bits))
    except (InputError, ArgumentTypeError) as error:
        raise InputError(f"{spec}: {error}") from None
