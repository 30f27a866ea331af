"""The mean width of the outer bounds on 64 dot products whose results are about 1 in size."""

import numpy as np
from harness import print_table

import exactnet as en

SCOPES = {
    "float32 accumulator": en.Scope("any-order", accumulator="float32"),
    '`"any-order"`': "any-order",
    '`"portable"`': "portable",
}


def row(name, n):
    fmt, rng = en.Format(name), np.random.default_rng(n)
    weights, x = fmt.round(rng.normal(size=(64, n)) / n**0.5), fmt.round(rng.normal(size=(1, n)))
    net = en.Network([(weights, np.zeros(64))], en.Activation("relu", fmt))
    bounds = [en.output_bounds(net, x, under) for under in SCOPES.values()]
    return [f"{name}, {n:,} terms", *(f"{np.mean(b.greatest - b.least):.3g}" for b in bounds)]


if __name__ == "__main__":
    cases = [("float16", 768), ("float16", 4096), ("bfloat16", 4096), ("float32", 4096)]
    print_table(["dot product", *SCOPES], (row(*case) for case in cases))
