"""Construct and prove a random table over a whole format, for each of the ten activations.

Each runs in a process of its own, so that its peak memory can be read. Prints a Markdown table.
"""

import multiprocessing
import resource
import sys
import time

import numpy as np

import exactnet as en

ACTIVATIONS = ["identity", "relu", "sigmoid", "tanh", "elu", "selu", "gelu", "swish", "mish", "sin"]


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

    # macOS counts bytes, and Linux kibibytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    return (
        f"| {activation} | {built - start:.1f} | {evaluated - built:.1f} | {peak:.0f} "
        f"| {net.depth} | {net.weight_count / len(x):.1f} |"
    )


if __name__ == "__main__":
    format_name = sys.argv[1] if len(sys.argv) > 1 else "float16"
    print("| activation | construct + prove, s | evaluate, s | peak MiB | layers | weights/point |")
    print("|---|---|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for activation in ACTIVATIONS:
            print(pool.apply(measure, (format_name, activation)), flush=True)
