"""The greatest k for which a table is built for `within(k)` under "hardware". Prints a table.

The search for k runs on a few hundred hard points, and the result is built on the whole domain.
A construction that takes too long counts as a failure. A large k is found to within a quarter.
"""

import signal

import numpy as np
from harness import print_table

import exactnet as en

REACH = {"tanh": np.inf, "sigmoid": np.inf, "elu": 2048, "gelu": 2048, "swish": 2048, "mish": 2048}
FORMATS = [en.Format("float16"), en.Format("bfloat16")]
SAMPLE_SECONDS, WHOLE_SECONDS = 2, 15


def give_up(*_):
    raise TimeoutError


def depth(activation, k, x, seconds):
    """Of a network for random targets and the least ones, or None."""
    fmt = activation.format
    y = np.random.default_rng(0).permutation(fmt.values())[: len(x)]
    y[:128] = fmt.values(fmt.least_positive, 1)[:128]
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return en.construct(x, y, activation.within(k), "hardware").depth
    except (en.ConstructionError, en.NotRepresentable, TimeoutError):
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def measure(name, fmt):
    reach, activation = min(REACH[name], fmt.greatest), en.Activation(name, fmt)
    x = fmt.values(-reach, reach)
    places = np.r_[np.arange(0, len(x) - 1, 499), len(x) // 2 + np.arange(-8, 8), len(x) - 2]
    sample = x[np.unique(np.r_[places, places + 1])]
    # The search may fail at one k and succeed at a greater, whose network serves both.
    built, k = [1], 2
    while k <= 4 * built[-1] and k <= fmt.values().size:
        built += [k] * bool(depth(activation, k, sample, SAMPLE_SECONDS))
        k *= 2
    step = built[-1] // 2
    while step and 8 * step > built[-1]:
        if depth(activation, built[-1] + step, sample, SAMPLE_SECONDS):
            built.append(built[-1] + step)
        step //= 2
    on_all = ((k, depth(activation, k, x, WHOLE_SECONDS)) for k in reversed(built))
    return next(f"{k:,} / {layers}" for k, layers in on_all if layers)


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, give_up)
    print_table(
        ["k / layers", *map(str, FORMATS)],
        ([name, *(measure(name, fmt) for fmt in FORMATS)] for name in REACH),
    )
