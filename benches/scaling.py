"""How constructing, verifying and evaluating scale as a table grows tenfold."""

import numpy as np
from harness import best_time, in_own_process, peak_mib, print_table, timed

import exactnet as en


def scattered(random, count):
    bits = random.choice(0x7F800000, (count, 2), replace=False)
    return bits.astype(np.uint32).view(np.float32).T


def many_outputs(random, count):
    x = random.choice(en.Format("float16").values(), count, replace=False)
    return x, random.normal(size=(count, 256)).astype(np.float16)


def binary_features(random, count):
    codes = random.choice(2**32, (count, 1), replace=False)
    x = (codes >> np.arange(32) & 1).astype(np.float16)
    return x, random.normal(size=count).astype(np.float16)


CASES = [
    *((f"float32, {name}", scattered, name, 10_000) for name in ("relu", "gelu", "sigmoid", "sin")),
    ("float16, relu, 256 outputs", many_outputs, "relu", 1000),
    ("float16, relu, 32 binary features", binary_features, "relu", 1000),
]


def measure(table, activation, count):
    x, y = table(np.random.default_rng(0), count)
    activation, before = en.Activation(activation, y.dtype), peak_mib()
    net, seconds = timed(en.construct, x, y, activation)
    return seconds, peak_mib() - before, best_time(en.verify, net, x, y), best_time(net, x)


def row(label, table, activation, count):
    small, large = (in_own_process(measure, table, activation, n) for n in (count, 10 * count))
    sizes = [f"{seconds:.2f} s, {mib:.0f} MiB" for seconds, mib, *_ in (small, large)]
    ratios = (f"{b / a:.1f}" for a, b in zip(small, large, strict=True))
    return [label, f"{count:,}", *sizes, *ratios]


if __name__ == "__main__":
    headings = ["table", "rows", "at that size", "at ten times", "time ratio", "memory ratio"]
    headings += ["`verify` ratio", "`net(x)` ratio"]
    print_table(headings, (row(*case) for case in CASES))
