"""Write a network as an ONNX model, a PyTorch module or an exactnet file."""

import argparse
from pathlib import Path

from .. import _native
from .._base.errors import InputError
from .._interop.runtimes import torch_writer
from . import options
from .report import Exit, Report

# For each kind of PyTorch file, the line of Python that loads it.
_LOADERS = {
    ".pt2": "model = torch.export.load({}).module()",
    **dict.fromkeys(options.TORCH_SUFFIXES, "model = torch.load({}, weights_only=False)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="the file to write: .onnx, .pt2, .pt or .safetensors",
    )
    parser.add_argument(
        "--plain", action="store_true", help="use only Gemm and activation nodes in ONNX"
    )
    parser.add_argument(
        "--activation",
        help="the standard activation to export, such as gelu, if it is not recognised",
    )
    parser.add_argument(
        "--device", default="cpu", help="the device that will run the PyTorch module (default: cpu)"
    )
    parser.add_argument(
        "--no-check", action="store_true", help="skip proving the network's table for the runtime"
    )
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> Report:
    output, kind = arguments.output, arguments.output.suffix.lower()
    options.check_output(output, arguments.network)
    if kind not in (".onnx", ".safetensors", *_LOADERS) or (arguments.plain and kind != ".onnx"):
        raise InputError(
            f"{output} must end in .onnx, .pt2, .pt or .safetensors; --plain needs .onnx"
        )
    if kind == ".safetensors":
        options.check_replaced(output, "a network", arguments)
    net, check = options.network(arguments), not arguments.no_check
    report = Report(Exit.DONE, f"wrote {output}", {"status": "done", "output": output})
    if kind == ".onnx":
        net.to_onnx(output, plain=arguments.plain, activation=arguments.activation, check=check)
    elif kind == ".safetensors":
        net.save(output)
    else:
        module = net.to_torch(arguments.device, activation=arguments.activation, check=check)
        if kind == ".pt2":
            _native.save(str(output), torch_writer.program(module, net.widths[0]))
        else:
            _native.save(str(output), torch_writer.pickled(module))
        report.facts["load"] = _LOADERS[kind].format(repr(str(output)))
        report.text += f"\nload it with: {report.facts['load']}"
        if kind != ".pt2":
            report.text += "\nA pickled module needs weights_only=False; a .pt2 file does not."
    return report
