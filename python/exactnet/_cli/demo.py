"""Build and prove a compact network for a random table over all of float16."""

import argparse
import time

import numpy as np

from .._activation.activation import Activation
from .._arithmetic.execution import Execution, native_scope
from .._arithmetic.format import Format
from .._base.errors import InternalError
from .._proof.construct import construct
from .._proof.verify import proved
from .report import Report, describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--activation", default="gelu", help="the activation, such as relu or sin (default: gelu)"
    )


def run(arguments: argparse.Namespace) -> Report:
    fmt = Format("float16")
    x = fmt.values()
    y = np.random.default_rng(0).permutation(x)
    y[:2] = -np.inf, np.inf

    start = time.perf_counter()
    net = construct(x, y, Activation(arguments.activation, fmt), "hardware", "compact")
    seconds = time.perf_counter() - start
    execution = Execution(engine="h100", bias_position="first")
    matches = int(np.sum(net(x, under=execution) == y))
    if matches != len(x):
        raise InternalError(f"a proved network missed {len(x) - matches} targets")

    size, facts = describe(net, len(x))
    megabytes = net.parameter_count * fmt.bits / 8e6
    lines = {
        "table": f"all {len(x):,} finite float16 values, with random targets, two of them infinite",
        "network": size,
        "dense": f"{net.parameter_count:,} parameters, {megabytes:.1f} MB in {fmt}, "
        f"in layers at most {max(net.widths):,} wide",
        "time": f"{seconds:.2f} s to construct and prove",
        "ran": f"{matches:,} of {len(x):,} outputs are exact under {execution}",
    }
    return Report.of(
        proved(net, len(x), native_scope("hardware")),
        lines,
        **facts,
        megabytes=megabytes,
        seconds=seconds,
    )
