"""Which of the names that the paper does not cover are universal, in which formats."""

import math
import sys

from harness import print_table

import exactnet as en

NAMES = (
    "exp exp2 expm1 log log2 log1p sqrt rsqrt reciprocal erf erfinv atan softplus logsigmoid "
    "softsign tanhshrink leaky_relu celu relu6 hardtanh hardsigmoid hardswish quick_gelu"
)
FORMATS = ["float8_e4m3", "float8_e5m2", "float16", "bfloat16", "float32"]


def has_no_network(activation):
    """Whether a table of a few extreme points is shown to have none, which refutes the format."""
    fmt = activation.format
    x = [0, fmt.least_positive, *(fmt.greatest / part for part in (-1, -2, 2, 1))]
    try:
        en.construct(x, range(len(x)), activation)
    except (en.NotRepresentable, en.ConstructionError) as error:
        return isinstance(error, en.NotRepresentable)
    return False


def cell(name, fmt):
    activation = en.Activation(name, fmt)
    widest = en.widest_interval(activation)
    radius = widest.interval.high if widest.interval else 0
    if radius == activation.format.greatest:
        return "yes" + "†" * (widest.proved.method == "theorem-5")
    whole = "no" if widest.refuted is not None or has_no_network(activation) else "unknown"
    return f"{whole}; {math.floor(math.log2(radius))}" if radius else whole


if __name__ == "__main__":
    rows = ([name, *(cell(name, fmt) for fmt in FORMATS)] for name in sys.argv[1:] or NAMES.split())
    print_table(["name", *FORMATS], rows)
