"""One network for a band of all implementations, on the domains that the docs give."""

import numpy as np
import pytest

import exactnet as en
from oracle import sparse
from oracle.exact import BFLOAT16, FLOAT16
from support import (
    ORDERS,
    assert_same_values,
    by_tier,
    doubles,
    grid,
    h100,
    hard_points,
    random_targets,
    tensor,
)

REACH = {"tanh": np.inf, "sigmoid": np.inf, "elu": 2048, "gelu": 2048, "swish": 2048, "mish": 2048}
FAR = {FLOAT16: 32, BFLOAT16: 128}
# All the recorded kernels that a band of two steps includes.
KERNELS = [
    *(f"torch-float16-{name}" for name in REACH),
    *(f"torch-bfloat16-{name}" for name in ("tanh", "elu", "mish")),
    "ptx-float16-tanh",
]


def construct(name, exact, x):
    fmt = en.Format(exact.name)
    x = np.unique(np.clip(doubles(x), -REACH[name], REACH[name]))
    y = random_targets(fmt, len(x))
    # No exact result of a gated function scales down to these.
    y[6:22] = fmt.least_positive * np.arange(3, 131, 8)
    return en.construct(x, y, en.Activation(name, fmt).within(2), "hardware"), x, y


def check_on_drawn_implementations(name, exact, net, x, y):
    activate = sparse.erring(name, exact, 2, np.random.default_rng(0), FAR[exact])
    for order in ORDERS:
        assert_same_values(sparse.run(exact, net.layers, activate, x, order).ravel(), y)
    assert_same_values(sparse.run(exact, net.layers, activate, x, as_blas=True).ravel(), y)


def check_on_recorded_kernels(name, exact, net, x, y):
    tensor_cores = en.Execution(engine="h100", accumulator="float32")
    for kernel in (h100(key) for key in KERNELS if key.endswith(f"-{exact.name}-{name}")):
        assert net.activation.includes(kernel)
        assert_same_values(en.Network(net.layers, kernel)(x, tensor_cores).ravel(), y)


@pytest.mark.usefixtures("long_arrays_only")
@pytest.mark.parametrize("name", grid(REACH, usual=lambda name: name == "gelu"))
def test_one_file_serves_every_implementation(name, tmp_path):
    fmt = en.Format(FLOAT16.name)
    net, x, y = construct(name, FLOAT16, hard_points(fmt, by_tier(36, 200)))
    net.save(tmp_path / "net.safetensors")
    net = en.load(tmp_path / "net.safetensors")
    assert en.recheck(net)
    check_on_drawn_implementations(name, FLOAT16, net, x, y)
    check_on_recorded_kernels(name, FLOAT16, net, x, y)

    assert_same_values(net.to_torch()(tensor(fmt.round(x))[:, None]).detach().ravel(), y)
    net.to_onnx(tmp_path / "net.onnx")
    assert_same_values(en.Runtime("onnxruntime").run(net, x), y)


@pytest.mark.parametrize("name", grid(REACH, usual=lambda name: name in ("sigmoid", "mish")))
def test_bfloat16(name):
    net, x, y = construct(name, BFLOAT16, hard_points(en.Format(BFLOAT16.name), by_tier(50, 200)))
    assert en.recheck(net)
    check_on_drawn_implementations(name, BFLOAT16, net, x, y)
    check_on_recorded_kernels(name, BFLOAT16, net, x, y)


@pytest.mark.slow
@pytest.mark.parametrize("exact", FAR, ids=lambda exact: exact.name)
@pytest.mark.parametrize("name", REACH)
def test_the_whole_domain(name, exact):
    net, x, y = construct(name, exact, en.Format(exact.name).values())
    check_on_recorded_kernels(name, exact, net, x, y)
    sample = np.r_[0, -1, 10, len(x) // 2 + np.arange(-1, 2), len(x) // 3]
    check_on_drawn_implementations(name, exact, net, x[sample], y[sample])
