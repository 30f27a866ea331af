"""The peak memory of each job, in bytes a number, as docs/limits.md gives it. Linux only.

Each job runs in a process of its own, after its arguments are made.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import exactnet as en
from exactnet._cli import main

COUNT = 2**21
HALF = en.Format("float16")
RELU = en.Activation("relu", HALF)


def numbers(*shape):
    return np.random.default_rng(0).integers(-100, 100, shape, np.int8).astype(np.float16)


def wide():
    """A network and inputs that give `COUNT` outputs."""
    return en.Network([(numbers(256, 1), numbers(256))], RELU), numbers(COUNT // 256, 1)


def text(**options):
    np.savetxt("table", numbers(COUNT // 2, 2), "%.6f")
    return partial(en.read_table, "table", HALF, **options)


def arrays():
    np.save("table.npy", numbers(COUNT // 2, 2))
    return partial(en.read_table, "table.npy", HALF)


def command(*flags):
    net, x = wide()
    net.save("net")
    np.save("x.npy", x)
    return partial(main, ["eval", "net", "x.npy", *flags])


def verify():
    net, x = wide()
    return partial(en.verify, net, x, net(x), "any-order")


def construct(rows):
    x = np.arange(rows, dtype=np.float32)
    return partial(en.construct, x, numbers(rows), en.Activation("relu", "float32"))


def product(function, m, k, n, **scales):
    a, b = numbers(m, k), numbers(k, n)
    c = () if function in (en.matmul, en.matmul_bounds) else (np.float32(a) @ np.float32(b),)
    return partial(function, a, b, *c, **scales)


# The shapes (m, k, n) at which the result, or else the operands, take nearly all the memory.
PRODUCTS = {"result": (COUNT // 512, 8, 512), "operands": (128, COUNT // 256, 128)}

# For each job, a function that prepares it and the count that its memory is divided by.
JOBS = {
    "read_table, text": (text, COUNT),
    "read_table, text, round": (partial(text, round=True), COUNT),
    "read_table, arrays": (arrays, COUNT),
    "Format.round": (lambda: partial(HALF.round, numbers(COUNT).astype(float)), COUNT),
    "Format.add": (lambda: partial(HALF.add, *numbers(2, COUNT)), COUNT),
    "Format.fma": (lambda: partial(HALF.fma, *numbers(3, COUNT)), COUNT),
    "Format.to_bits": (lambda: partial(HALF.to_bits, numbers(COUNT)), COUNT),
    "activation": (lambda: partial(RELU, numbers(COUNT).astype(float)), COUNT),
    "ordered_sum": (lambda: partial(en.ordered_sum, numbers(COUNT), HALF), COUNT),
    "Network": (
        lambda: partial(en.Network, [(numbers(256, COUNT // 256), numbers(256))], RELU),
        COUNT,
    ),
    "net(x)": (lambda: partial(*wide(), en.Execution(fma=True)), COUNT),
    "output_bounds": (lambda: partial(en.output_bounds, *wide()), COUNT),
    "verify": (verify, COUNT),
    "construct": (partial(construct, 2**16), 2**16),
    **{
        f"{function.__name__}, {part}": (partial(product, function, *shape), COUNT)
        for function in (en.matmul, en.matmul_bounds, en.testing.assert_matmul)
        for part, shape in PRODUCTS.items()
    },
    "assert_matmul, scales": (
        partial(
            product, en.testing.assert_matmul, *PRODUCTS["operands"], scale_a=1, scale_block=32
        ),
        COUNT,
    ),
    "quantize": (lambda: partial(en.quantize, numbers(COUNT), "mxfp4"), COUNT),
    "eval": (command, COUNT),
    "eval --bounds --json": (partial(command, "--bounds", "--json"), COUNT),
}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(name):
    prepare, count = JOBS[name]
    job = prepare()
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = resident("VmRSS")
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        job()
    print(f"{name:26}{(resident('VmHWM') - before) / count:6.0f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            measure(sys.argv[1])
    else:
        # Memory that was freed goes back at once, so that the job cannot reuse it unseen.
        variables = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
        for name in JOBS:
            subprocess.run([sys.executable, __file__, name], check=True, env=variables)
