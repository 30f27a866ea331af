"""Options and input handling that several commands share."""

import argparse
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from .._activation.activation import Activation
from .._arithmetic.execution import NETWORK_SCOPES, Execution, Scope
from .._arithmetic.format import Format
from .._arithmetic.order import Order, OrderLike
from .._base.errors import InputError, LimitError
from .._network.domain import Interval
from .._network.network import Network, load
from .._proof.scope import default_scope

TORCH_SUFFIXES = (".pt", ".pth")
_ARITHMETIC = [field.name for field in fields(Execution) if field.name != "order"]


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="overwrite an existing file of a different kind"
    )


def check_output(output: Path, *inputs: Path) -> None:
    """Fail before a long job, and never overwrite one of its inputs."""
    if output.exists() and any(each.is_file() and output.samefile(each) for each in inputs):
        raise InputError(f"{output} is the input itself; choose another file to write")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")


def check_replaced(output: Path, kind: str, arguments: argparse.Namespace) -> None:
    """Refuse to overwrite a file of another kind, judged by its contents, since names are free."""
    if arguments.force or not output.is_file() or not output.stat().st_size:
        return
    if _kind_of(output) != kind:
        raise InputError(
            f"{output} exists, and is not {kind}; choose another file, or pass --force"
        )


def _kind_of(path: Path) -> str | None:
    # A network's file also opens as an activation, so it is tried first.
    with suppress(InputError, LimitError):
        load(path)
        return "a network"
    with suppress(InputError, LimitError):
        Activation.load(path)
        return "an activation"
    return None


def add_domain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--domain",
        nargs=2,
        type=_real,
        metavar=("LOW", "HIGH"),
        help="the range of inputs (default: all finite values)",
    )


def _real(text: str) -> float:
    try:
        return float.fromhex(text) if "0x" in text.lower() else float(text)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def domain(arguments: argparse.Namespace) -> Interval | None:
    return Interval(*arguments.domain) if arguments.domain else None


def add_scope(parser: argparse.ArgumentParser, default: str = "portable") -> None:
    parser.add_argument(
        "--under",
        metavar="SCOPE",
        help="the executions to cover: portable, hardware, any-order, deployed, "
        f"or one order such as pairwise (default: {default})",
    )
    add_arithmetic(parser)


def names_a_scope(arguments: argparse.Namespace) -> bool:
    return arguments.under is not None or execution(arguments) != Execution()


def scope(arguments: argparse.Namespace, net: Network | None = None) -> Scope | Execution:
    """An engine has an order of its own, so it needs no `--under`."""
    if net and not names_a_scope(arguments):
        return Scope(default_scope(net))
    if arguments.under is None:
        return execution(arguments) if arguments.engine else named_scope("portable", arguments)
    if arguments.under in NETWORK_SCOPES:
        return named_scope(arguments.under, arguments)
    try:
        order = Order(arguments.under)
    except InputError as error:
        raise InputError(
            f"--under takes portable, hardware, any-order, deployed or an order: {error}"
        ) from None
    return execution(arguments, order)


def named_scope(kind: str, arguments: argparse.Namespace) -> Scope:
    """Of the flags for arithmetic, a scope takes the accumulator, flushing and a leaf bias."""
    rest = replace(execution(arguments), accumulator=None, flush_subnormals=False)
    bias_in_sum = rest.bias_position == "leaf" and bool(arguments.accumulator)
    plain = Execution(bias_position="leaf" if bias_in_sum else "last")
    if flags := [name for name in _ARITHMETIC if getattr(rest, name) != getattr(plain, name)]:
        flag = "--" + flags[0].replace("_", "-")
        raise InputError(
            f"{flag} applies to one execution, not to the scope {kind}; "
            "omit it, or choose one order in place of the scope"
        )
    return Scope(kind, arguments.flush_subnormals, arguments.accumulator, bias_in_sum)


def add_arithmetic(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--fma", action="store_true", help="use fused multiply-adds, which do not round products")
    add("--accumulator", metavar="FORMAT", help="keep partial sums in this wider format")
    add(
        "--bias-position",
        default="last",
        metavar="WHERE",
        help="when the bias is added: first, last (default), after-narrowing, or leaf (as a term)",
    )
    add("--flush-subnormals", action="store_true", help="treat subnormal values as zero")
    add(
        "--rounding",
        default="nearest-even",
        metavar="MODE",
        help="the rounding mode, such as toward-zero (default: nearest-even)",
    )
    add(
        "--operands",
        metavar="FORMAT",
        help="round weights and inputs to this format, such as tf32, before multiplying",
    )
    add(
        "--narrow-every", type=int, metavar="N", help="round the sum of each N terms, as in split-K"
    )
    add(
        "--narrowed",
        default="blocks",
        metavar="WHAT",
        help="what --narrow-every rounds: blocks (default), total or both",
    )
    add(
        "--engine",
        help="model a tensor core: v100, a100, ada, h100 or b200; "
        "for matmul also mi100, mi200 or mi300x",
    )


def execution(arguments: argparse.Namespace, order: OrderLike = "left-to-right") -> Execution:
    return Execution(order, **{name: getattr(arguments, name) for name in _ARITHMETIC})


def suffix(path: Path) -> str:
    """The kind of a file that may be compressed."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def add_network(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("network", type=Path, help="a saved network, or a .onnx, .onnx.gz or .nnet file")
    add("--format", help="round the network to this format, such as bfloat16")
    add("--no-normalize", action="store_true", help="omit a .nnet file's normalisation")
    add("--logits", action="store_true", help="remove a final softmax or argmax")


def network(arguments: argparse.Namespace) -> Network:
    path, kind, fmt = arguments.network, suffix(arguments.network), arguments.format
    if kind in TORCH_SUFFIXES:
        raise InputError(f"{path} is a pickle, which could run any code; use Network.from_torch")
    if arguments.logits and kind != ".onnx":
        raise InputError(f"--logits is for an ONNX file, and {path} is not one")
    if kind == ".nnet":
        return Network.from_nnet(path, fmt or "float32", normalize=not arguments.no_normalize)
    if arguments.no_normalize:
        raise InputError(f"--no-normalize is for a .nnet file, and {path} is not one")
    net = Network.from_onnx(path, logits=arguments.logits) if kind == ".onnx" else load(path)
    return net if fmt is None or Format(fmt) == net.format else net.astype(fmt)
