"""One network for a band of all implementations, on the domains that the docs give."""

import numpy as np
import pytest

import exactnet as en
from oracle import sparse
from oracle.exact import FLOAT16
from support import (
    ORDERS,
    assert_same_values,
    doubles,
    grid,
    h100,
    hard_points,
    random_targets,
    tensor,
)

HALF = en.Format("float16")
REACH = {"tanh": 65504, "sigmoid": 65504, "elu": 2048, "gelu": 2048, "swish": 2048, "mish": 2048}
KERNELS = {
    "tanh": "ptx-float16-tanh",
    "sigmoid": "torch-float16-sigmoid",
    "gelu": "torch-float16-gelu",
}


def check_on_drawn_implementations(name, net, x, y):
    activate = sparse.erring(name, FLOAT16, 2, np.random.default_rng(0))
    for order in ORDERS:
        assert_same_values(sparse.run(FLOAT16, net.layers, activate, x, order).ravel(), y)
    assert_same_values(sparse.run(FLOAT16, net.layers, activate, x, as_blas=True).ravel(), y)


@pytest.mark.usefixtures("long_arrays_only")
@pytest.mark.parametrize("name", grid(REACH, usual=lambda name: name == "gelu"))
def test_one_file_serves_every_implementation(name, tmp_path):
    x = np.unique(np.clip(hard_points(HALF, 30), -REACH[name], REACH[name]))
    y = random_targets(HALF, len(x))
    band = en.Activation(name, HALF).within(2)
    en.construct(x, y, band, "hardware").save(tmp_path / "net.safetensors")
    net = en.load(tmp_path / "net.safetensors")
    assert en.recheck(net)
    check_on_drawn_implementations(name, net, x, y)

    assert_same_values(net.to_torch()(tensor(HALF.round(x))[:, None]).detach().ravel(), y)
    net.to_onnx(tmp_path / "net.onnx")
    assert_same_values(en.Runtime("onnxruntime").run(net, x), y)
    if name in KERNELS:
        kernel = h100(KERNELS[name])
        assert band.includes(kernel)
        on_the_gpu = en.Network(net.layers, kernel)
        assert_same_values(
            on_the_gpu(x, en.Execution(engine="h100", accumulator="float32")).ravel(), y
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", REACH)
def test_the_whole_domain(name):
    x = doubles(HALF.values(-REACH[name], REACH[name]))
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, en.Activation(name, HALF).within(2), "hardware")
    sample = np.r_[0, -1, len(x) // 2 + np.arange(-1, 2), len(x) // 3]
    check_on_drawn_implementations(name, net, x[sample], y[sample])
