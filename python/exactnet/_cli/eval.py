"""Run a network under one execution, or bound its outputs over all orders."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

from .._activation.activation import Activation
from .._arithmetic.execution import NETWORK_SCOPES, Execution, Scope
from .._base.arrays import Doubles, as_doubles
from .._base.errors import InputError
from .._base.limits import MOST_NUMBERS
from .._base.text import counted
from .._network.layer import Elementwise, Layer
from .._network.network import Network
from .._proof.output_bounds import OutputBounds, output_bounds
from .._proof.scope import default_scope
from . import kernels, options, tables
from .report import Exit, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    tables.add_table(parser, "inputs, with or without targets")
    parser.add_argument(
        "--order",
        default="left-to-right",
        help="the summation order, such as pairwise (default: left-to-right)",
    )
    options.add_arithmetic(parser)
    parser.add_argument(
        "--bounds",
        nargs="?",
        const=True,
        choices=NETWORK_SCOPES,
        help="also bound each output over this execution and a scope "
        "(default: deployed for an imported model, else portable)",
    )
    parser.add_argument(
        "--activation", help=f"replace the network's activation with {kernels.HELP}"
    )
    kernels.add_kernel_flags(parser, beside_table=True)


def run(arguments: argparse.Namespace) -> Report:
    net = options.network(arguments)
    inputs, outputs = net.widths[0], net.widths[-1]
    if arguments.activation:
        net = _replaced(net, kernels.implementation(arguments.activation, net.format, arguments))
    execution = options.execution(arguments, arguments.order)
    expected = inputs, inputs + outputs
    table = tables.read(arguments, net.format, expected, most_rows=MOST_NUMBERS // outputs)
    if table.values.shape[1] not in expected or table.inputs not in (None, inputs):
        raise InputError(
            f"{table.path} has {counted(table.inputs or table.values.shape[1], 'column')}, "
            f"but the network has {counted(inputs, 'input')}; choose the columns with --columns"
        )
    table.check_roles(inputs)
    x = table.values[:, :inputs]
    with tables.naming_lines(table, inputs):
        y = net(x, execution)
    results = {"class": y} if net._core.lacks_argmax() else {"y": as_doubles(y, "y")}
    facts: dict[str, Any] = {"status": "done", "execution": execution}
    remarks = []
    if arguments.bounds:
        scope = _scope(arguments.bounds, execution, net)
        bounds = _including(output_bounds(net, x, scope), results["y"])
        results |= {"least": bounds.least, "greatest": bounds.greatest}
        results["nan_possible"] = bounds.nan_possible.astype(float)
        assumptions = _assumptions(net, scope)
        facts |= {"summary": str(bounds), "assumptions": assumptions}
        remarks = [str(bounds), f"The bounds cover {scope}; and {execution}.", *assumptions]

    suffixes = [str(index) for index in range(outputs)] if y.shape[1:] > (1,) else [""]
    lines = [",".join(name + suffix for name in results for suffix in suffixes)]
    if not arguments.json:
        lines += (",".join(map(repr, row.tolist())) for row in np.column_stack([*results.values()]))
    lines += (f"# {remark}" for remark in remarks)
    return Report(Exit.DONE, "\n".join(lines), facts | results)


def _scope(kind: str | bool, execution: Execution, net: Network) -> Scope:
    """The named or default scope, with the flushing and accumulator of the execution."""
    if not isinstance(kind, str):
        kind = "hardware" if execution.engine else default_scope(net)
    if kind == "deployed":
        return Scope(kind)
    accumulator = execution.accumulator if kind == "any-order" else None
    return Scope(kind, execution.flush_subnormals, accumulator)


def _including(bounds: OutputBounds, y: Doubles) -> OutputBounds:
    """Widen the bounds to contain `y`, since no scope has an arithmetic such as rounding up."""
    least, greatest = np.fmin(bounds.least, y), np.fmax(bounds.greatest, y)
    nan_possible = bounds.nan_possible | np.isnan(y)
    return replace(bounds, least=least, greatest=greatest, nan_possible=nan_possible)


def _replaced(net: Network, activation: Activation) -> Network:
    if net._is_chain and all(isinstance(step, Layer) for step in net.steps):
        return Network._wrap(Network(net.layers, activation)._core.of_same_model(net._core))
    has_none = net._is_chain and not any(isinstance(step, Activation) for step in net.steps)
    if has_none or len(net._activations) != 1:
        raise InputError(
            "--activation needs a network with one activation, and this has none or several; "
            "in Python, pass Network.from_onnx a mapping of activations"
        )
    return net._with_activation(activation)


def _assumptions(net: Network, scope: Scope) -> list[str]:
    """What a runtime must do for the bounds to apply to it."""
    if scope.kind == "deployed":
        return []
    names = [f"{it.name}, correctly rounded" if it.name else str(it) for it in net._activations]
    subject = "activation is" if len(names) == 1 else "activations are"
    assumptions = [
        f"They assume that the {subject} {', and '.join(names)}. "
        "A runtime's own kernel may differ; pass it with --activation.",
        f"They assume that each layer's sums and each activation's results are rounded to "
        f"{net.format}. A runtime that drops roundings between nodes, as ONNX Runtime may "
        "in 16 bits, can return values outside the bounds.",
    ]
    if not net._is_chain or any(isinstance(step, Elementwise) for step in net.steps):
        assumptions.append(
            "They assume that each shift and scale is a step of its own. A runtime that folds "
            "one into a layer, as is usual for batch normalisation, "
            "can return values outside the bounds."
        )
    return assumptions
