"""Networks as lists of steps, by exact fractions.

A step is an activation's name, a pair (operation, constants), or a pair (weights, biases).
"""

import math
from fractions import Fraction

from . import mpfr
from .dense import neuron
from .exact import product, total


def quotient(a, b):
    return Fraction(a) / Fraction(b) if math.isfinite(a) and a != 0 else a / b


OPERATIONS = {
    "add": total,
    "subtract": lambda a, b: total(a, -b),
    "multiply": product,
    "divide": quotient,
}


def run(fmt, nearest, steps, values, order="left-to-right", flush=False, **execution):
    """`fmt` rounds the arithmetic, and `nearest` the activations."""
    keep = fmt.flush if flush else float
    for step in steps:
        if isinstance(step, str):
            values = [mpfr.correctly_rounded(step, x + 0.0, nearest) for x in values]
        elif isinstance(step[0], str):
            pairs, operation = zip(values, step[1], strict=True), OPERATIONS[step[0]]
            values = [keep(fmt.round(operation(keep(x), keep(c)))) for x, c in pairs]
        else:
            rows = zip(*step, strict=True)
            values = [neuron(fmt, w, values, b, order, flush=flush, **execution) for w, b in rows]
    return [y + 0.0 for y in values]
