"""The size of compact networks for several kinds of table. Prints a Markdown table."""

import itertools
import time

import numpy as np
from harness import print_table

import exactnet as en

HALF, BRAIN, SINGLE, BYTE = map(en.Format, ["float16", "bfloat16", "float32", "float8_e5m2"])


def random_values(fmt, count, seed):
    """Distinct finite values, drawn evenly from the bit patterns."""
    patterns = 2**fmt.bits
    codes = np.random.default_rng(seed).choice(patterns, min(2 * count, patterns), replace=False)
    values = fmt.from_bits(codes).astype(np.float64)
    return values[np.isfinite(values) & (values != 0)][:count]


def random_table(fmt, x, outputs=1):
    targets = random_values(fmt, 60_000, seed=1)
    return fmt, x, np.random.default_rng(2).choice(targets, (len(x), outputs))


def cases():
    """A label, the activations, and the format, inputs and targets."""
    yield "all of bfloat16", ["relu", "tanh", "gelu"], random_table(BRAIN, BRAIN.values())
    for count in (1000, 10_000):
        yield "float16", ["relu", "gelu"], random_table(HALF, random_values(HALF, count, 0))
    yield "float16, 4 outputs", ["relu"], random_table(HALF, random_values(HALF, 10_000, 0), 4)
    yield "float32", ["relu"], random_table(SINGLE, random_values(SINGLE, 100_000, 0))
    pairs = np.array(list(itertools.product(BYTE.values().astype(np.float64), repeat=2)))
    yield "float8_e5m2 products", ["relu", "gelu"], (BYTE, pairs, BYTE.mul(*pairs.T))


def row(label, activation, fmt, x, y):
    start = time.perf_counter()
    net = en.construct(x, y, en.Activation(activation, fmt), layout="compact")
    seconds = time.perf_counter() - start
    size = [net.depth, f"{max(net.widths):,}", f"{net.parameter_count / len(x):.1f}"]
    return [label, f"{len(x):,}", activation, f"{seconds:.1f}", *size]


if __name__ == "__main__":
    headings = ["table", "points", "activation", "construct + prove, s", "layers", "widest"]
    rows = (row(label, name, *table) for label, names, table in cases() for name in names)
    print_table([*headings, "parameters/point"], rows)
