"""Activations as a command line names them."""

import argparse
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from .._activation.activation import Activation
from .._arithmetic.format import Format
from .._base.errors import InputError
from . import tables

HELP = (
    "a name such as gelu, a formula such as 'x * sigmoid(1.702 * x)', a function such as "
    "torch:sigmoid, a file, or file.npz:key"
)


def add_activation(parser: argparse.ArgumentParser, beside_table: bool = False) -> None:
    parser.add_argument(
        "--format", required=True, help="the format, such as float16 or float8_e5m2"
    )
    parser.add_argument("--activation", required=True, help=HELP)
    add_kernel_flags(parser, beside_table)


def add_call_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--framework", help="the kind of array that the function accepts: numpy, torch or jax"
    )
    parser.add_argument("--device", help="the device to run on, such as cuda")


def add_kernel_flags(parser: argparse.ArgumentParser, beside_table: bool = False) -> None:
    """How a kernel's function is called, and how its file is read."""
    add_call_flags(parser)
    prefix = "kernel-" if beside_table else ""
    parser.add_argument(
        f"--{prefix}round",
        dest="kernel_round",
        action="store_true",
        help="round the numbers of a kernel's file to the format",
    )
    tables.add_column_flags(parser, "a kernel's file", prefix, "kernel_")
    parser.set_defaults(kernel_prefix=prefix)


def activation(arguments: argparse.Namespace) -> Activation:
    return implementation(arguments.activation, arguments.format, arguments)


def implementation(
    spec: str, fmt: Format | str | None, arguments: argparse.Namespace, bits: bool = False
) -> Activation:
    """What `HELP` describes."""
    file, colon, key = spec.rpartition(":")
    is_word = spec.replace("-", "_").isidentifier()
    if not is_word and (os.path.exists(spec) or not (colon or _is_formula(spec))):
        return _load(spec, fmt, None, arguments, bits)
    if file.endswith(".py"):
        raise InputError(f"a function is named by its module, as in {Path(file).stem}:{key}")
    if colon and Path(file).is_file():
        return _load(file, fmt, key, arguments, bits)
    if fmt is None:
        raise InputError(f"--format is needed for {spec}, such as --format float16")
    if not colon:
        return Activation(spec, fmt)
    return Activation.capture(imported(spec), fmt, arguments.framework, arguments.device)


def _load(
    file: str, fmt: Format | str | None, key: str | None, arguments: argparse.Namespace, bits: bool
) -> Activation:
    try:
        return Activation.load(
            file,
            fmt,
            key,
            round=arguments.kernel_round,
            bits=bits,
            header=arguments.kernel_header,
            columns=arguments.kernel_columns,
            decimal=tables.DECIMAL_MARKS.get(arguments.kernel_decimal),
        )
    except InputError as error:
        # The reader names a table's options, and beside a table the kernel's have a prefix.
        flags = r"(?<= --)(no-)?(round|header|columns|decimal)\b"
        raise InputError(re.sub(flags, rf"\1{arguments.kernel_prefix}\2", str(error))) from None


def _is_formula(spec: str) -> bool:
    """Whether text that names no file was meant as a formula, and not as a missing file."""
    has_suffix = re.search(r"\.[A-Za-z]{2}\w*$", spec)
    return not has_suffix and bool(re.search(r"\bx\b|[(*+]", spec))


def sources(spec: str) -> list[Path]:
    """The files that it may have been read from."""
    before_colon = spec.rpartition(":")[0]
    module = getattr(sys.modules.get(before_colon), "__file__", None)
    return [Path(name) for name in (spec, before_colon, module) if name and os.path.exists(name)]


def imported(spec: str) -> Any:
    # As under `python -m`, the user's own modules are found too.
    sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(spec)
        return found() if isinstance(found, type) else found
    except SystemExit:
        raise InputError(f"the module of {spec} exits when it is imported") from None
    except Exception as error:
        raise InputError(f"{spec} is neither a file nor an importable function: {error}") from None
    finally:
        sys.path.remove(os.getcwd())
