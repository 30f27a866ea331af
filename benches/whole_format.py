"""Construct, prove and evaluate a random table over a whole format. Prints a Markdown table."""

import argparse
import pickle
import time

import numpy as np
from harness import TEN, in_own_process, peak_mib, print_table

import exactnet as en


def measure(format_name, activation, layout):
    fmt = en.Format(format_name)
    x = fmt.values()
    targets = np.r_[x.astype(np.float64), np.inf, -np.inf]
    y = np.random.default_rng(0).permutation(targets)[: len(x)].astype(fmt.dtype)

    start = time.perf_counter()
    net = en.construct(x, y, en.Activation(activation, fmt), layout=layout)
    built = time.perf_counter()
    outputs = net(x, under=en.Execution(order="pairwise"))
    evaluated = time.perf_counter()
    assert (outputs == y).all()

    return {
        "activation": activation,
        "construct + prove, s": f"{built - start:.2f}",
        "evaluate, s": f"{evaluated - built:.2f}",
        "peak MiB": f"{peak_mib():.0f}",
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
