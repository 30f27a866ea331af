"""The small checker on constructed float16 networks under "hardware". Prints a Markdown table."""

import time

import numpy as np
from harness import TEN, print_table

import exactnet as en

FORMAT = en.Format("float16")
CASES = [("sparse", 1500), ("compact", 1500), ("compact", len(FORMAT.values()))]


def seconds(activation, layout, points):
    rng = np.random.default_rng(0)
    x, y = (rng.permutation(FORMAT.values())[:points] for _ in range(2))
    net = en.construct(x, y, en.Activation(activation, FORMAT), "hardware", layout=layout)
    start = time.perf_counter()
    assert en.recheck(net)
    return f"{time.perf_counter() - start:.1f}"


if __name__ == "__main__":
    print_table(
        ["recheck, s", *TEN],
        (
            [f"{layout}, {points:,} points", *(seconds(name, layout, points) for name in TEN)]
            for layout, points in CASES
        ),
    )
