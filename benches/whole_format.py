"""Construct, prove and evaluate a random table over a whole format. Prints a Markdown table."""

import pickle
import sys
import time

import numpy as np
from harness import TEN, in_own_process, peak_mib, print_table

import exactnet as en


def measure(format_name, activation):
    fmt = en.Format(format_name)
    x = fmt.values()
    targets = np.r_[x.astype(np.float64), np.inf, -np.inf]
    y = np.random.default_rng(0).permutation(targets)[: len(x)].astype(fmt.dtype)

    start = time.perf_counter()
    net = en.construct(x, y, en.Activation(activation, fmt))
    built = time.perf_counter()
    outputs = net(x, under=en.Execution(order="pairwise"))
    evaluated = time.perf_counter()
    assert (outputs == y).all()

    times = [f"{built - start:.2f}", f"{evaluated - built:.2f}"]
    memory = [f"{peak_mib():.0f}", f"{len(pickle.dumps(net)) / 2**20:.1f}"]
    return [activation, *times, *memory, net.depth, f"{net.weight_count / len(x):.1f}"]


if __name__ == "__main__":
    format_name = sys.argv[1] if len(sys.argv) > 1 else "float16"
    headings = ["activation", "construct + prove, s", "evaluate, s", "peak MiB", "file MiB"]
    rows = (in_own_process(measure, format_name, activation) for activation in TEN)
    print_table([*headings, "layers", "weights/point"], rows)
