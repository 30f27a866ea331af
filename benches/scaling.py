"""Time and memory of `construct` as a float32 table grows tenfold. Prints a Markdown table."""

import time

import numpy as np
from harness import in_own_process, peak_mib, print_table

import exactnet as en


def measure(activation, count):
    bits = np.random.default_rng(0).choice(0x7F800000, (count, 2), replace=False)
    x, y = bits.astype(np.uint32).view(np.float32).T
    activation, before = en.Activation(activation, "float32"), peak_mib()
    start = time.perf_counter()
    en.construct(x, y, activation)
    return time.perf_counter() - start, peak_mib() - before


def row(activation):
    small, large = (in_own_process(measure, activation, count) for count in (10_000, 100_000))
    sizes = [f"{seconds:.2f} s, {mib:.0f} MiB" for seconds, mib in (small, large)]
    return [activation, *sizes, *(f"{b / a:.1f}" for a, b in zip(small, large, strict=True))]


if __name__ == "__main__":
    headings = ["activation", "10,000 points", "100,000 points", "time ratio", "memory ratio"]
    print_table(headings, map(row, ["relu", "gelu", "sigmoid", "sin"]))
