"""Write a network as an ONNX model, a PyTorch module or a file of this package."""

import argparse
import io
from pathlib import Path

from .. import _native
from .._errors import InputError
from .._extras import require
from . import options
from .report import Exit, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help=".onnx, .pt or .safetensors"
    )
    parser.add_argument(
        "--plain", action="store_true", help="ONNX with only Gemm and the activation"
    )
    parser.add_argument("--activation", help="the stock function, if it cannot be recognised")
    parser.add_argument("--device", default="cpu", help="where the PyTorch module will run")


def run(arguments: argparse.Namespace) -> Report:
    output, kind = arguments.output, arguments.output.suffix.lower()
    options.check_output(output, arguments.network)
    if kind not in (".onnx", ".safetensors", *options.TORCH_SUFFIXES) or (
        arguments.plain and kind != ".onnx"
    ):
        raise InputError(f"{output} must end in .onnx, or without --plain in .pt or .safetensors")
    net = options.network(arguments)
    if kind == ".onnx":
        net.to_onnx(output, plain=arguments.plain, activation=arguments.activation)
    elif kind == ".safetensors":
        net.save(output)
    else:
        module = net.to_torch(arguments.device, activation=arguments.activation)
        contents = io.BytesIO()
        require("torch").save(module, contents)
        _native.save(str(output), contents.getvalue())
    return Report(Exit.DONE, f"wrote {output}", {"status": "done", "output": output})
