"""Find a model that reproduces a library's matrix product, bit for bit."""

import argparse

from .._base.text import labelled
from .._matmul.reveal import reveal_matmul
from . import kernels
from .report import Exit, Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("function", help="the function to probe, such as torch:matmul or numpy:matmul")
    add("--format", required=True, help="the operands' format, such as bfloat16")
    add(
        "--shape",
        required=True,
        nargs=3,
        type=int,
        metavar=("M", "K", "N"),
        help="multiply an M by K matrix with a K by N matrix",
    )
    add(
        "--bias",
        action="store_true",
        help="pass the function a third argument: a bias for each column",
    )
    kernels.add_call_flags(parser)


def run(arguments: argparse.Namespace) -> Report:
    function, how = kernels.imported(arguments.function), (arguments.framework, arguments.device)
    model = reveal_matmul(function, arguments.shape, arguments.format, arguments.bias, *how)
    head, *tiles = model._lines()
    lines = {"product": head} | {f"tile {index}": line for index, line in enumerate(tiles)}
    lines["replayed"] = "bit for bit, on fresh random operands"
    facts = {
        "status": "done",
        "shape": model.shape,
        "format": model.format,
        "result_format": model.result,
        "calls": model.calls,
        "transposed": model.is_transposed,
        "tiles": [
            {"where": tile._where(), "elements": int(tile.mask.sum())}
            | {name: value for name, value in vars(tile).items() if name != "mask"}
            for tile in model.tiles
        ],
    }
    return Report(Exit.DONE, labelled(lines), facts)
