"""Construct, prove and evaluate a random table over a whole format. Prints a Markdown table."""

import argparse
import pickle

import numpy as np
from harness import TEN, in_own_process, peak_mib, print_table, timed

import exactnet as en


def measure(format_name, activation, layout):
    fmt = en.Format(format_name)
    x = fmt.values()
    targets = np.r_[x.astype(np.float64), np.inf, -np.inf]
    y = np.random.default_rng(0).permutation(targets)[: len(x)].astype(fmt.dtype)

    net, building = timed(en.construct, x, y, en.Activation(activation, fmt), layout=layout)
    outputs, evaluating = timed(net, x, under=en.Execution(order="pairwise"))
    assert (outputs == y).all()
    peak = peak_mib()
    for_engines = en.construct(x, y, net.activation, under="hardware", layout=layout)
    portable, hardware = (
        timed(en.verify, for_engines, x, y, scope)[1] for scope in ("portable", "hardware")
    )

    return {
        "activation": activation,
        "construct + prove, s": f"{building:.2f}",
        "evaluate, s": f"{evaluating:.2f}",
        "hardware / portable": f"{hardware / portable:.2f}",
        "peak MiB": f"{peak:.0f}",
        "file MiB": f"{len(pickle.dumps(net)) / 2**20:.1f}",
        "layers": net.depth,
        "widest": f"{max(net.widths):,}",
        "weights/point": f"{net.weight_count / len(x):.1f}",
        "parameters/point": f"{net.parameter_count / len(x):,.1f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", nargs="?", default="float16")
    parser.add_argument("--layout", default="sparse")
    arguments = parser.parse_args()
    rows = [
        in_own_process(measure, arguments.format, activation, arguments.layout)
        for activation in TEN
    ]
    print_table(list(rows[0]), (row.values() for row in rows))
