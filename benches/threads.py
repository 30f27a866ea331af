"""The long jobs on two threads against one, and the cost of importing. Prints Markdown tables."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from harness import best_time, print_table

import exactnet as en


def jobs():
    half, rng = en.Format("float16"), np.random.default_rng(0)
    x, gelu = half.values(), en.Activation("gelu", half)
    y, tanh = rng.permutation(x), en.Activation("tanh", "float32")
    net = en.construct(x, y, gelu)
    yield "construct", partial(en.construct, x, y, gelu)
    yield "verify", partial(en.verify, net, x, y)
    yield "evaluate", partial(net, x)
    yield "sum_bounds", partial(en.sum_bounds, half.round(rng.normal(size=20)), half)
    yield "separating points", partial(en.count_separating_points, tanh, en.Interval(2**-20, 1))
    yield "audit", partial(en.audit, tanh, domain=en.Interval(2**-4, 1))


def on_threads(count, job):
    """Each job starts its own threads, and reads this when it does."""
    os.environ["RAYON_NUM_THREADS"] = str(count)
    return best_time(job)


def import_time(modules):
    script = f"from time import perf_counter as t; s = t(); import {modules}; print(t() - s)"
    return float(subprocess.check_output([sys.executable, "-c", script]))


if __name__ == "__main__":
    times = ((name, on_threads(1, job), on_threads(2, job)) for name, job in jobs())
    rows = ([name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"] for name, one, two in times)
    print_table(["job", "one thread, s", "two threads, s", "ratio"], rows)
    ours, theirs = np.min(
        [[import_time("exactnet"), import_time("numpy, ml_dtypes")] for _ in range(25)], axis=0
    )
    print(f"\nimport exactnet: {ours:.3f} s, {ours / theirs:.2f} times its dependencies")
