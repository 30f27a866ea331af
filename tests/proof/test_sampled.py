"""Constructing on float32 kernels that are far from monotone between their samples."""

import numpy as np
import pytest
import torch

import exactnet as en
from oracle import sparse
from oracle.exact import FLOAT32
from support import assert_same_values, grid

rng = np.random.default_rng(0)
TABLES = {
    "squares": (np.arange(10.0), np.arange(10.0) ** 2),
    "normal": np.float32(rng.normal(size=(2, 40))),
    "scattered": np.float32(rng.normal(size=(2, 30)) * 10.0 ** rng.integers(-6, 7, (2, 30))),
    "plane": (np.float32(rng.normal(size=(20, 2))), np.float32(rng.normal(size=20))),
}
FUNCTIONS = {
    "sin": torch.sin,
    "softsign": torch.nn.functional.softsign,
    "snake": lambda x: x + torch.sin(x) ** 2,
    "atan": torch.atan,
    "mish": torch.nn.functional.mish,
}


@pytest.mark.parametrize("runtime", ["torch", "onnxruntime"])
def test_the_sine_of_a_runtime(runtime):
    (x, y), runtime = TABLES["squares"], en.Runtime(runtime)
    net = runtime.construct(x, y, "sin", "float32")
    assert_same_values(runtime.run(net, x), y)


@pytest.mark.parametrize(
    ("name", "table"),
    grid(FUNCTIONS, TABLES, usual=lambda name, table: name == "softsign" or table == "scattered"),
)
def test_a_captured_function(name, table):
    fn, (x, y) = FUNCTIONS[name], TABLES[table]
    net = en.construct(x, y, en.Activation.capture(fn, "float32", "torch"))

    def activate(sums):
        return fn(torch.tensor(sums, dtype=torch.float32)).double().numpy()

    assert_same_values(sparse.run(FLOAT32, net.layers, activate, x)[:, 0], y)
