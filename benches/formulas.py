"""The speed of formulas: 16-bit tables, and with `--audits`, audits over all of float32."""

import os
import sys
import time
from functools import partial

from harness import print_table

import exactnet as en

FORMULAS = [
    "0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)))",
    "x * erfc(-x / sqrt(2)) / 2 + log1p(x**2) / 3",
    "x + sin(2.5 * x)**2 / 2.5 - cos(x) / (1 + x**2)",
    # As they are written, these overflow or cancel in float64 at many inputs.
    "(exp(x) - exp(-x)) / (exp(x) + exp(-x))",
    "log(x + sqrt(x**2 + 1))",
    "log(cosh(x))",
]


def table_seconds(text, fmt):
    """Of the processors, which other jobs on the machine disturb less than the clock."""
    return min(seconds(partial(en.Activation, text, fmt))[1] for _ in range(3))


def tables():
    built_in = table_seconds("gelu_tanh", "bfloat16")
    for text in FORMULAS:
        times = [table_seconds(text, fmt) for fmt in ("float16", "bfloat16")]
        yield f"`{text}`", *(f"{each:.3f}" for each in times), f"{times[1] / built_in:.1f}"


def seconds(function):
    """By the clock and of the processors."""
    start = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def audits():
    # Otherwise PyTorch's idle threads spin, and take the cores from the audit's own.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import torch

    for name, function, reference in [
        ("torch.tanh", torch.tanh, "tanh"),
        ("lambda x: x.cosh().log()", lambda x: x.cosh().log(), "log(cosh(x))"),
    ]:
        kernel = en.Activation.capture(function, "float32", framework="torch")
        wall, processor = seconds(partial(en.audit, kernel, reference, skip_short_arrays=True))
        yield (
            f"`{name}`",
            len(kernel.members),
            f"`{reference}`",
            f"{wall:.0f}",
            f"{processor:.0f}",
        )


if __name__ == "__main__":
    print_table(
        ["formula", "float16, CPU s", "bfloat16, CPU s", "times built-in `gelu_tanh`"], tables()
    )
    if "--audits" in sys.argv:
        print_table(["kernel", "members", "reference", "s", "CPU s"], audits())
