"""The runtimes' float32 kernels stay within the envelopes that the scope "deployed" gives them."""

from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from onnx import TensorProto, helper
from torch.nn import functional

import exactnet as en

WIDTH, TINY, GREATEST = 16 * 2.0**-24, 2.0**-122, float(np.finfo(np.float32).max)
# Each function in PyTorch and in ONNX, with the size that its error is measured against.
KERNELS = {
    "exp": ("relative", torch.exp, "Exp"),
    "sqrt": ("relative", torch.sqrt, "Sqrt"),
    "rsqrt": ("relative", torch.rsqrt, None),
    "reciprocal": ("relative", torch.reciprocal, "Reciprocal"),
    "leaky_relu": ("relative", functional.leaky_relu, "LeakyRelu"),
    "sigmoid": ("absolute", torch.sigmoid, "Sigmoid"),
    "tanh": ("absolute", torch.tanh, "Tanh"),
    "elu": ("absolute", functional.elu, "Elu"),
    "celu": ("absolute", functional.celu, "Celu"),
    "selu": ("absolute", functional.selu, "Selu"),
    "sin": ("absolute", torch.sin, "Sin"),
    "cos": ("absolute", torch.cos, "Cos"),
    "cosh": ("absolute", torch.cosh, "Cosh"),
    "expm1": ("absolute", torch.expm1, None),
    "log": ("absolute", torch.log, "Log"),
    "log1p": ("absolute", torch.log1p, None),
    "erf": ("absolute", torch.erf, "Erf"),
    "erfc(x)": ("gated", torch.erfc, None),
    "softplus": ("absolute", functional.softplus, "Softplus"),
    "logsigmoid": ("absolute", functional.logsigmoid, None),
    "softsign": ("absolute", functional.softsign, "Softsign"),
    "hardsigmoid": ("absolute", functional.hardsigmoid, "HardSigmoid"),
    "gelu": ("gated", functional.gelu, "Gelu"),
    "gelu_tanh": ("gated", partial(functional.gelu, approximate="tanh"), "Gelu"),
    "swish": ("gated", functional.silu, "Swish"),
    "mish": ("gated", functional.mish, "Mish"),
    "hardswish": ("gated", functional.hardswish, "HardSwish"),
}
ATTRIBUTES = {"gelu_tanh": {"approximate": "tanh"}, "hardsigmoid": {"alpha": 1 / 6}}
# The exhaustive test takes this many rows of consecutive inputs at a time.
ROWS, ROW = 512, 512


def kernels(name):
    """PyTorch's and ONNX Runtime's, from tensors to tensors."""
    _, function, operator = KERNELS[name]
    if operator is None:
        return [function]
    x, y = (helper.make_tensor_value_info(port, TensorProto.FLOAT, ["n"]) for port in "xy")
    node = helper.make_node(operator, ["x"], ["y"], **ATTRIBUTES.get(name, {}))
    model = helper.make_model(
        helper.make_graph([node], "kernel", [x], [y]),
        opset_imports=[helper.make_opsetid("", 24)],
        ir_version=10,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return [function, lambda x: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])]


def envelope(name, x):
    """The real values, and how far a kernel may be from each: infinite where nothing is claimed."""
    kind, function, _ = KERNELS[name]
    x = x.double()
    y = function(x)
    size = y.abs()
    is_claimed = size <= GREATEST / 2
    if kind == "gated":
        size = torch.maximum(size, x.abs())
        is_claimed &= size <= GREATEST / 8
    radius = size * WIDTH + TINY if kind == "relative" else size.clamp(min=1) * WIDTH
    return y, radius.masked_fill(~is_claimed, torch.inf)


def worst_share(name, x, results):
    """The greatest error of these kernels' results, as a share of the envelope."""
    y, radius = envelope(name, x)
    is_claimed = radius.isfinite()
    shares = [((each - y).abs() / radius).where(is_claimed, 0).max() for each in results]
    if KERNELS[name][0] == "relative":
        assert all((each * y.sign() >= 0).where(is_claimed, True).all() for each in results)
    return float(torch.stack(shares).max())


def worst_share_in_rows(name, x, run):
    """The same for rows of consecutive inputs, where most rows need only three real values.

    Along so short a row the function is straight, or has one bend. It then leaves its chord by at
    most twice as much as it does in the middle. Any row that this does not settle is computed.
    """
    y, radius = (each.numpy() for each in envelope(name, x[:, [0, ROW // 2, -1]]))
    if not np.isfinite(radius).any():
        return 0.0
    results = [kernel(x.ravel()).reshape(x.shape) for kernel in run]
    with np.errstate(all="ignore"):
        start, rise = y[:, :1].astype(np.float32), (y[:, 2:] - y[:, :1]).astype(np.float32)
        along = rise * np.linspace(0, 1, ROW, dtype=np.float32)
        misses = [abs(each.numpy() - start - along).max(axis=1) for each in results]
        bend = abs(y[:, 0] + rise[:, 0] * (ROW // 2 / (ROW - 1)) - y[:, 1])
        rounding = abs(y[:, 0] - start[:, 0]) + WIDTH * abs(rise[:, 0])
        shares = (np.max(misses, axis=0) + 2 * bend + rounding) / radius.min(axis=1)
    is_settled = (shares < 0.75) & np.isfinite(radius).all(axis=1)
    if name in ("sin", "cos"):
        is_settled &= abs(x[:, 0].numpy()) < 2**8
    if KERNELS[name][0] == "relative":
        is_settled &= abs(y).min(axis=1) > 2 * TINY
    worst, rows = shares[is_settled].max(initial=0), torch.from_numpy(~is_settled)
    if is_settled.all():
        return worst
    return np.max([worst, worst_share(name, x[rows], [each[rows] for each in results])])


@pytest.mark.slow
@pytest.mark.parametrize("name", KERNELS)
def test_the_kernels_stay_within_their_envelope_at_every_input(name):
    run, shares, size = kernels(name), [], ROWS * ROW
    offsets = np.arange(size, dtype=np.uint32).reshape(ROWS, ROW)
    for start in [*range(0, 0x7F800000, size), *range(0x80000000, 0xFF800000, size)]:
        x = torch.from_numpy((offsets + np.uint32(start)).view(np.float32))
        shares.append(worst_share_in_rows(name, x, run))
    print(f"{name} uses {np.max(shares):.2f} of its envelope")
    assert 0 < np.max(shares) <= 1


@pytest.mark.parametrize("units", [-20, 20, np.nan])
def test_the_audit_sees_one_result_that_leaves_the_envelope(units):
    x = torch.from_numpy((np.arange(ROWS * ROW, dtype=np.uint32) + 0x3F000000).view(np.float32))
    faulty = torch.sigmoid(x)
    assert worst_share_in_rows("sigmoid", x.reshape(ROWS, ROW), [lambda _: faulty]) < 0.25
    faulty[12345] += units * 2.0**-24
    assert not worst_share_in_rows("sigmoid", x.reshape(ROWS, ROW), [lambda _: faulty]) <= 1


@pytest.mark.parametrize("name", KERNELS)
def test_the_bounds_contain_the_envelope_and_little_more(name):
    generator = np.random.default_rng(0)
    sizes = np.exp(generator.uniform(-12, 4, 100))
    x = torch.tensor(generator.normal(size=100) * sizes, dtype=torch.float32)
    y, radius = envelope(name, x)
    x, y, radius = (each[radius.isfinite()] for each in (x, y, radius))
    assert 0 < worst_share(name, x, [kernel(x) for kernel in kernels(name)]) <= 1

    net = en.Network.from_steps([([[1]], [0]), name], "float32")
    bounds = en.output_bounds(net, x, "deployed")
    y, radius = y.numpy(), radius.numpy()
    least, greatest = bounds.least.ravel(), bounds.greatest.ravel()
    # A relative envelope ends at zero.
    assert ((least <= y - radius) | (least == 0)).all()
    assert (y + radius <= greatest).all()
    assert (greatest - least <= 3 * radius).all()
