"""Check whether rounding explains a kernel's result for a matrix product."""

import argparse
from dataclasses import replace

import ml_dtypes
import numpy as np

from .._arithmetic.execution import Execution, Scope
from .._arithmetic.format import Format
from .._base.arrays import Array, as_doubles, unpack_fp4
from .._base.errors import ArgumentTypeError, InputError
from .._io.array_files import read_array
from .._io.tables.arrays import with_lost_dtype
from .._matmul.claim import MAX_EXCESS, Claim, result_format
from .._matmul.product import Product, format_of, holds_all, limit_product
from .._matmul.scales import BLOCKS, ScaleLike
from . import options
from .report import Exit, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("a", help="the left operand: a .npy file, or FILE:KEY for .npz and safetensors")
    add("b", help="the right operand, in the same form")
    add("c", help="the result to check")
    add("--bias", metavar="FILE", help="a bias, which is broadcast to the result's shape")
    add("--format", help="the operands' format (default: their dtype)")
    add("--format-b", help="the format of b, if it differs from that of a")
    add("--result-format", help="the format of the kernel's result (default: the dtype of c)")
    add("--bits", action="store_true", help="read integers as bit patterns")
    add("--packed", action="store_true", help="each byte of an operand contains two FP4 values")
    for name in "ab":
        add(
            f"--transpose-{name}",
            action="store_true",
            help=f"{name} and its scales are stored transposed",
        )
        add(
            f"--scale-{name}",
            action="append",
            metavar="FILE",
            help=f"the scales of {name}; repeat the flag to add one scale for the whole tensor",
        )
    add("--scale-block", type=int, metavar="N", help="the number of terms that share a scale")
    add("--scale-format", choices=list(BLOCKS), help="the format of scales that are saved as bytes")
    add(
        "--splits",
        type=int,
        default=1,
        metavar="N",
        help="allow split-K: up to N partial sums rounded to the result's format",
    )
    add(
        "--max-excess",
        type=float,
        default=MAX_EXCESS,
        metavar="X",
        help="fail if the error exceeds X times that of ordinary kernels; "
        f"inf turns this test off (default: {MAX_EXCESS})",
    )
    options.add_scope(parser, "any order and engine, with a float32 accumulator")


def run(arguments: argparse.Namespace) -> Report:
    under, bits = _scope(arguments), arguments.bits
    of_a = arguments.format and Format(arguments.format)
    of_b = Format(arguments.format_b) if arguments.format_b else of_a
    result = arguments.result_format and Format(arguments.result_format)
    a, b = _operand(arguments, "a", -1), _operand(arguments, "b", -2)
    limit_product(a, b)
    a, b = _values(a, arguments.a, of_a, bits), _values(b, arguments.b, of_b, bits)
    c, bias = read_array(arguments.c), None
    if _has_patterns(c, bits):
        result = result or of_a
    c = _values(c, arguments.c, result, bits)
    if arguments.bias:
        bias = _values(read_array(arguments.bias), arguments.bias, result or of_a, bits)
    of_a = of_a or format_of(a.dtype, arguments.a, "name one with --format")
    of_b = of_b or format_of(b.dtype, arguments.b, "name one with --format-b")
    named, result = (
        result,
        result or format_of(c.dtype, arguments.c, "name one with --result-format"),
    )
    scales = _scales(arguments, "a"), _scales(arguments, "b"), arguments.scale_block
    product = Product.of(a, b, bias, (of_a, of_b), result_format(c, named), *scales)
    claim = Claim(product, c, under, arguments.max_excess)
    verdict = claim.verdict()
    formats = of_a if of_a == of_b else f"{of_a} and {of_b}"
    lines = {
        "product": f"{a.shape} by {b.shape} in {formats}, with a result in {result}",
        "excess": f"{verdict.excess:.3g}",
    }
    # numpy has no file type for bfloat16 or FP8, so people widen a result to save it.
    if named is None and claim.fails(verdict) and _fits_narrower(c, result, of_a):
        lines["note"] = (
            f"every element of c is a {of_a} value. If c was widened only to save it, "
            f"pass --result-format {of_a.name}"
        )
    report = Report.of(verdict, lines, format=formats, result_format=result)
    return replace(report, exit=Exit.REFUTED) if claim.fails(verdict) else report


def _scope(arguments: argparse.Namespace) -> Scope | Execution | None:
    if arguments.under is None and not arguments.engine:
        if options.execution(arguments) == Execution() and arguments.splits == 1:
            return None
        arguments.under, arguments.accumulator = "hardware", arguments.accumulator or "float32"
    under = options.scope(arguments)
    if isinstance(under, Scope):
        return replace(under, splits=arguments.splits)
    if arguments.splits != 1:
        raise InputError("--splits applies to a scope; for one execution, use --narrow-every")
    return under


def _operand(arguments: argparse.Namespace, name: str, axis: int) -> Array:
    """Its terms lie along `axis`."""
    array = _as_stated(read_array(getattr(arguments, name)), arguments, name)
    is_packed = arguments.packed and array.dtype.name in ("uint8", "int8") and array.ndim
    return unpack_fp4(array, max(axis, -array.ndim)) if is_packed else array


def _as_stated(array: Array, arguments: argparse.Namespace, name: str) -> Array:
    is_transposed = getattr(arguments, f"transpose_{name}") and array.ndim > 1
    return array.swapaxes(-1, -2) if is_transposed else array


def _scales(arguments: argparse.Namespace, name: str) -> ScaleLike:
    if (specs := getattr(arguments, f"scale_{name}")) is None:
        return None
    if len(specs) > 2:
        raise InputError(f"--scale-{name} is given {len(specs)} times; it takes at most two files")
    scales = _as_stated(read_array(specs[0]), arguments, name)
    if scales.itemsize == 1 and _has_patterns(scales, bits=True):
        if arguments.scale_format is None:
            raise InputError(f"{specs[0]} contains bytes; name their format with --scale-format")
        scales = scales.view(getattr(ml_dtypes, arguments.scale_format))
    return (scales, read_array(specs[1]).squeeze()) if specs[1:] else scales


def _fits_narrower(c: Array, own: Format, narrower: Format) -> bool:
    return not narrower._core.contains(own._core) and holds_all(narrower, as_doubles(c, "c"))


def _has_patterns(array: Array, bits: bool) -> bool:
    return array.dtype.type is np.void or (bits and array.dtype.kind in "iu")


def _values(array: Array, spec: str, fmt: Format | None, bits: bool) -> Array:
    if not _has_patterns(array, bits):
        return array
    if fmt is None:
        raise InputError(f"{spec} contains bit patterns; name their format with --format")
    try:
        return fmt.from_bits(with_lost_dtype(array, "it", fmt, bits))
    except (InputError, ArgumentTypeError) as error:
        raise InputError(f"{spec}: {error}") from None
