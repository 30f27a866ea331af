"""Time the exact recursions at their stated sizes, and count the calls that reveal an order."""

import time

import numpy as np

import exactnet as en


def timed(label, function, count):
    terms = np.float16(np.random.default_rng(0).normal(size=count))
    start = time.perf_counter()
    function(terms, "float16")
    print(f"| {label}, {count:,} terms | {time.perf_counter() - start:.2f} s |", flush=True)


def revealed(label, function, count, fmt):
    calls = en.reveal_order(function, count, fmt).calls
    print(f"| `reveal_order`, {label}, {count:,} {fmt} terms | {calls:,} calls |", flush=True)


if __name__ == "__main__":
    print("| job | cost |\n|---|---|")
    timed("`sum_bounds`", en.sum_bounds, 20)
    timed("`sum_bounds`", en.sum_bounds, 22)
    timed("`reachable_sums`", en.reachable_sums, 14)
    timed("`AllTrees.tally`", en.AllTrees(10).tally, 10)
    timed("`estimate_sum_bounds`", en.estimate_sum_bounds, 1_000_000)
    revealed("`numpy.sum`", np.sum, 4096, "float32")
    for fmt in ("float32", "float16", "bfloat16"):
        revealed("right to left", lambda terms: np.add.accumulate(terms[::-1])[-1], 4096, fmt)
