"""What the Python benchmarks share."""

import multiprocessing
import resource
import sys
import time

TEN = ["identity", "relu", "sigmoid", "tanh", "elu", "selu", "gelu", "swish", "mish", "sin"]


def peak_mib():
    # macOS counts bytes, and Linux kibibytes.
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def timed(function, *arguments, **options):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def best_time(function, *arguments):
    """Of as many calls as fit in a second, and at least two."""
    times = []
    while sum(times) < 1 or len(times) < 2:
        times.append(timed(function, *arguments)[1])
    return min(times)


def in_own_process(function, *arguments):
    """So that its peak memory can be read."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
