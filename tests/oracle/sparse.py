"""Large sparse networks in numpy. Every neuron is evaluated.

Up to float32, float64 holds each product, and has over twice the bits needed for a sum to round
only once. In float64 itself, numpy's arithmetic is the format's.
"""

import numpy as np

from . import mpfr
from .exact import FLOAT32


def round_to(fmt, x):
    exponent = np.maximum(np.frexp(x)[1] - 1, fmt.emin) - fmt.fraction_bits
    rounded = np.ldexp(np.rint(np.ldexp(x, -exponent)), exponent)
    return np.where(np.abs(rounded) > fmt.greatest, np.copysign(fmt.overflow, x), rounded)


def elementwise(function):
    def apply(x):
        inputs, places = np.unique(x, return_inverse=True)
        return np.array([function(each) for each in inputs.tolist()])[places].reshape(x.shape)

    return apply


def activation(name, fmt):
    apply = elementwise(lambda x: mpfr.correctly_rounded(name, x, fmt))
    return lambda x: round_to(fmt, apply(x))


def erring(name, fmt, k, rng, far=32):
    """An activation whose every use errs by a new draw of up to `k` steps, apart from a zero at
    zero and the results from `far` out."""
    rounded, values = activation(name, fmt), np.array(fmt.finite())

    def activate(x):
        y = rounded(x)
        places = np.searchsorted(values, y) + rng.integers(-k, k + 1, x.shape)
        is_exact = (np.abs(x) >= far) | ((x == 0) & (y == 0))
        return np.where(is_exact, y, values.take(places, mode="clip"))

    return activate


def lookup(table, fmt):
    """An activation from its results by bit pattern. Both zeros read the entry of +0."""
    return elementwise(dict(zip(fmt.patterns()[::-1], table[::-1], strict=True)).__getitem__)


def _merge(fmt, rows, keys, terms):
    """Add each two neighbours with the same row and key."""
    second = np.flatnonzero((rows[1:] == rows[:-1]) & (keys[1:] == keys[:-1])) + 1
    terms[second - 1] = round_to(fmt, terms[second - 1] + terms[second])
    return [np.delete(each, second, axis=0) for each in (rows, keys, terms)]


def _sums(fmt, rows, columns, terms, start, order):
    if order == "pairwise":
        while np.any(rows[1:] == rows[:-1]):
            rows, columns, terms = _merge(fmt, rows, columns // 2, terms)
    elif order == "right-to-left":
        rows, terms = rows[::-1], terms[::-1]
    totals = start.copy()
    while len(rows):
        is_next = np.r_[True, rows[1:] != rows[:-1]]
        totals[rows[is_next]] = round_to(fmt, totals[rows[is_next]] + terms[is_next])
        rows, terms = rows[~is_next], terms[~is_next]
    return totals


def run(fmt, layers, activate, x, order="left-to-right", as_blas=False):
    """(n, m) outputs. `as_blas` accumulates in float32, starting from the bias."""
    values = np.asarray(x, dtype=np.float64).reshape(len(x), -1).T
    wide = FLOAT32 if as_blas and fmt.fraction_bits < 23 else fmt
    with np.errstate(over="ignore", invalid="ignore"):
        for index, layer in enumerate(layers):
            values = activate(values) if index else values
            # Absent weights may be skipped only because of this.
            assert np.isfinite(values).all()
            rows = np.repeat(np.arange(layer.shape[0]), np.diff(layer.indptr))
            terms = round_to(wide, layer.data.astype(np.float64)[:, None] * values[layer.indices])
            live = terms.any(axis=1)
            bias = np.repeat(layer.bias.astype(np.float64)[:, None], len(x), axis=1)
            start = bias if as_blas else np.zeros_like(bias)
            sums = _sums(wide, rows[live], layer.indices[live], terms[live], start, order)
            values = round_to(fmt, sums if as_blas else sums + bias)
    return values.T
