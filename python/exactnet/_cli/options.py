"""Options and input handling that several commands share."""

import argparse
import os
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._activation import Activation
from .._arrays import Doubles
from .._domain import Interval
from .._errors import ConflictError, InputError
from .._execution import Execution, Scope
from .._format import Format
from .._network import Network, load
from .._tables import Rows, read_rows

KERNEL_HELP = "a name such as gelu, a function such as torch:sigmoid, a file, or file.npz:key"


def add_activation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", required=True, help="such as float16 or float8_e5m2")
    parser.add_argument("--activation", required=True, help=KERNEL_HELP)
    add_framework(parser)


def add_framework(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--framework", help="the arrays that a function takes: numpy, torch or jax")
    parser.add_argument("--device", help="such as cuda")


def activation(arguments: argparse.Namespace) -> Activation:
    return implementation(arguments.activation, arguments.format, arguments)


def implementation(
    spec: str, fmt: Format | str | None, arguments: argparse.Namespace
) -> Activation:
    """What `KERNEL_HELP` describes."""
    file, colon, key = spec.rpartition(":")
    bits = arguments.command == "audit" and arguments.bits
    if not spec.replace("-", "_").isidentifier() and (not colon or Path(spec).exists()):
        return Activation.load(spec, fmt, bits=bits)
    if colon and Path(file).is_file():
        return Activation.load(file, fmt, key, bits=bits)
    if fmt is None:
        raise InputError(f"--format is needed for {spec}")
    if not colon:
        return Activation(spec, fmt)
    return Activation.capture(_imported(spec), fmt, arguments.framework, arguments.device)


def _imported(spec: str) -> Any:
    # As under `python -m`, the user's own modules are found too.
    sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(spec)
        return found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(f"{spec} is neither a file nor an importable function: {error}") from None
    finally:
        sys.path.remove(os.getcwd())


def check_output(output: Path, *specs: Path | str) -> None:
    """Fail before a long job, and never write over what it reads."""
    inputs = [Path(name) for spec in specs for name in (spec, str(spec).rpartition(":")[0])]
    if output.exists() and any(each.is_file() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is the input itself; choose another file to write")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")


def add_domain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--domain",
        nargs=2,
        type=_real,
        metavar=("LOW", "HIGH"),
        help="by default, all finite values",
    )


def _real(text: str) -> float:
    try:
        return float.fromhex(text) if "0x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def domain(arguments: argparse.Namespace) -> Interval | None:
    return Interval(*arguments.domain) if arguments.domain else None


def add_scope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--under",
        default="portable",
        metavar="SCOPE",
        help="portable (the default), any-order, or one order such as pairwise",
    )


def scope(arguments: argparse.Namespace) -> Scope | Execution:
    if arguments.under in ("portable", "any-order"):
        return Scope(arguments.under)
    try:
        return Execution(order=arguments.under)
    except InputError as error:
        raise InputError(f"--under takes portable, any-order or an order: {error}") from None


def add_network(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", type=Path, help="a saved network, or an MLP in a .onnx file")


def network(arguments: argparse.Namespace) -> Network:
    is_onnx = arguments.network.suffix.lower() == ".onnx"
    return Network.from_onnx(arguments.network) if is_onnx else load(arguments.network)


def add_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", type=Path, help="CSV, TSV, .npy, .npz or safetensors: inputs, then targets"
    )
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--round", action="store_true", help="round its numbers to the format")
    how.add_argument("--bits", action="store_true", help="read its integers as bit patterns")


def table(arguments: argparse.Namespace, fmt: Format) -> Rows:
    return read_rows(arguments.table, fmt, round=arguments.round, bits=arguments.bits)


def count_points(x: Doubles) -> int:
    # Adding zero makes -0 the same point as +0.
    return len(np.unique(x + 0.0, axis=0))


@contextmanager
def naming_lines(table: Rows, inputs: int) -> Iterator[None]:
    """Tell which inputs rounding has merged, and where in the file two conflicting rows stand."""
    if merged := table.merged(inputs):
        warnings.warn(merged, stacklevel=1)
    try:
        yield
    except ConflictError as error:
        raise InputError(f"{table.where(*error.rows)}: {error}") from None
