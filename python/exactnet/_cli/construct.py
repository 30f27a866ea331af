"""Build a network that is proved to reproduce a table."""

import argparse
import time
from pathlib import Path

from .._arithmetic.execution import Scope, native_scope
from .._arithmetic.format import Format
from .._base.arguments import as_count
from .._base.errors import InputError
from .._base.text import counted
from .._interop.runtimes.runtime import Runtime
from .._interop.runtimes.stock import stock_name
from .._proof.construct import MOST_ROWS, construct
from .._proof.verify import proved
from . import kernels, options, tables
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tables.add_table(parser)
    kernels.add_activation(parser, beside_table=True)
    parser.add_argument(
        "--within",
        type=int,
        metavar="K",
        help="build for every implementation that is at most K steps from the activation",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the .safetensors file to write"
    )
    options.add_force(parser)
    parser.add_argument(
        "--inputs",
        type=int,
        metavar="N",
        help="the number of input columns (default: all but the last)",
    )
    options.add_scope(parser)
    parser.add_argument(
        "--layout",
        choices=["sparse", "compact"],
        help="sparse has few non-zero weights, and compact has narrow layers "
        "(default: sparse; with --runtime, chosen by the table's size)",
    )
    parser.add_argument(
        "--runtime",
        help="build for the kernels of torch or onnxruntime, and test the network there",
    )


def run(arguments: argparse.Namespace) -> Report:
    under, output = options.scope(arguments), arguments.output
    runtime = arguments.runtime and Runtime(arguments.runtime, arguments.device or "cpu")
    if runtime and under != Scope():
        raise InputError("--runtime chooses the scope; omit --under and the arithmetic flags")
    if output.suffix.lower() in (".onnx", *options.TORCH_SUFFIXES):
        raise InputError(
            f"cannot write {output} directly; write a .safetensors file, "
            "and convert it with exactnet export"
        )
    if runtime and ":" in arguments.activation:
        raise InputError(
            "--runtime uses its own kernel, so --activation must be a name such as gelu"
        )
    if runtime and arguments.within is not None:
        raise InputError("--runtime builds for its own kernel, so it cannot be used with --within")
    if runtime:
        # Bad names are refused before the table is read. `Runtime.construct` captures the kernel.
        stock_name(arguments.activation)
        fmt, under = Format(arguments.format), runtime.scope(arguments.format)
    else:
        activation = kernels.activation(arguments)
        if arguments.within is not None:
            activation = activation.within(as_count(arguments.within, "--within"))
        fmt = activation.format
    expected = () if arguments.inputs is None else (arguments.inputs + 1,)
    table = tables.read(arguments, fmt, expected, MOST_ROWS)
    options.check_output(output, table.path, *kernels.sources(arguments.activation))
    options.check_replaced(output, "a network", arguments)
    x, y = table.split(arguments.inputs)

    start = time.perf_counter()
    with tables.naming_lines(table, x.shape[1]):
        targets = y[:, 0] if y.shape[1] == 1 else y
        if runtime:
            net = runtime.construct(x, targets, arguments.activation, fmt, arguments.layout)
        else:
            net = construct(x, targets, activation, under, arguments.layout or "sparse")
    seconds = time.perf_counter() - start
    net.save(output)

    points = tables.count_points(x)
    size, facts = describe(net, points)
    lines = {
        "table": f"{counted(points, 'point')}, with {counted(x.shape[1], 'input')} "
        f"and {counted(y.shape[1], 'target')} each",
        "network": f"{size}, in {output}",
        "time": f"{seconds:.2f} s to construct and prove",
    }
    return Report.of(
        proved(net, points, native_scope(under)), lines, **facts, seconds=seconds, output=output
    )
