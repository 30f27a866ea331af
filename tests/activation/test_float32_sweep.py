"""Each float32 activation at every input.

A float64 estimate from numpy and SciPy settles all inputs but those near a rounding boundary, and
each of those goes to MPFR.
"""

import numpy as np
import pytest
from scipy import special

import exactnet as en
from oracle import mpfr
from oracle.exact import FLOAT32

# Far above the error of any of the estimates.
MARGIN = 2.0**-42
CHUNK = 2**16
SCALE, ALPHA = float(mpfr.SELU_SCALE), float(mpfr.SELU_ALPHA)


def exp(x):
    """Beyond this, float32 has long since overflowed or underflowed, and numpy is slow."""
    return np.exp(np.clip(x, -300, 300))


def sigmoid(x):
    return 1 / (1 + exp(-x))


def mish(x):
    t = exp(x)
    return x / (1 + 2 / (t * (t + 2)))


ESTIMATES = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "elu": lambda x: x if x[-1] > 0 else np.expm1(x),
    "selu": lambda x: SCALE * (x if x[-1] > 0 else ALPHA * np.expm1(x)),
    "gelu": lambda x: x * special.ndtr(x),
    "gelu_tanh": lambda x: x * sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x * x * x)),
    "swish": lambda x: x * sigmoid(x),
    "mish": mish,
    "sin": np.sin,
    "cos": np.cos,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "one_plus_square": lambda x: 1 + x * x,
    "gaussian": lambda x: exp(-x * x),
}


def check(name, starts):
    """Returns how many inputs went to MPFR."""
    activation, hard = en.Activation(name, "float32"), 0
    for start in starts:
        x = np.arange(start, start + CHUNK, dtype=np.uint32).view(np.float32)
        estimate, y = ESTIMATES[name](x.astype(np.float64)), activation(x)
        with np.errstate(over="ignore"):
            inner, outer = (np.float32(estimate * (1 + side * MARGIN)) for side in (-1, 1))
        assert ((y == inner) | (y == outer)).all(), f"{name} near {x[0]}"
        near = np.flatnonzero(inner != outer)
        if name in ("gelu", "gelu_tanh", "swish") and abs(x[0]) < 2.0**-125:
            # Millions of ties: the value is x/2 plus a positive term of the order of x².
            assert (y[near] == np.maximum(inner, outer)[near]).all()
            near = near[::4096]
        assert y[near].tolist() == [
            mpfr.correctly_rounded(name, each, FLOAT32) for each in x[near].tolist()
        ]
        hard += len(near)
    return hard


FINITE = [sign | start for sign in (0, 2**31) for start in range(0, 0x7F800000, CHUNK)]


@pytest.mark.parametrize("name", ESTIMATES)
def test_a_part_of_every_few_binades(name):
    check(name, FINITE[::499])


@pytest.mark.slow
@pytest.mark.parametrize("name", ESTIMATES)
def test_every_input(name):
    assert (check(name, FINITE) > 0) == (name not in ("identity", "relu"))
