"""Drawn models stay within the default bounds in PyTorch and in ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exactnet as en
from blocks import BLOCKS, SHAPE, Stack, onnx_stack
from support import assert_holds, doubles

stacks = st.lists(st.sampled_from(list(BLOCKS)), min_size=2, max_size=5)
seeds, scales = st.integers(0, 2**16), st.sampled_from([1e-3, 1, 1, 30])
EXAMPLES = [4, pytest.param(40, marks=pytest.mark.slow)]


def in_pytorch(names, seed, dtype, is_compiled=False):
    model = Stack(names, seed).to(getattr(torch, dtype))
    net = en.Network.from_torch(model, input_shape=SHAPE)
    torch.compiler.reset()
    model = torch.compile(model) if is_compiled else model
    return net, lambda x: model(torch.tensor(doubles(x)).to(getattr(torch, dtype))).double().numpy()


def in_onnx_runtime(names, seed, dtype):
    model = onnx_stack(names, seed, dtype)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return en.Network.from_onnx(model), lambda x: session.run(None, {"x0": x})[0]


def widths(net, run, seed, scale):
    """Asserts that the bounds contain the runs, at points and on a box. Returns the widths at the
    points, over the size of the outputs."""
    rng, fmt = np.random.default_rng(seed), net.format
    x = fmt.round(rng.normal(size=(3, *SHAPE)) * scale)
    bounds, y = en.output_bounds(net, x), doubles(run(x)).reshape(3, -1)
    assert "PyTorch and ONNX Runtime" in str(bounds)
    assert_holds(bounds, y)

    # Only two inputs vary, so that the samples come near the extremes.
    low, sides = doubles(x[0]), np.zeros(SHAPE)
    sides.flat[rng.choice(sides.size, 2)] = scale / 8
    inside = fmt.round(low + sides * rng.choice([0, 0.3, 1], (16, *SHAPE)))
    box = en.Box(low.ravel(), (low + sides).ravel())
    assert_holds(en.output_bounds(net, box), doubles(run(inside)).reshape(16, -1))
    return (bounds.greatest - bounds.least) / np.abs(y).max()


@pytest.mark.parametrize("runtime", [in_pytorch, in_onnx_runtime])
@pytest.mark.parametrize("name", BLOCKS)
def test_each_block_has_close_bounds(name, runtime):
    assert np.median(widths(*runtime([name], 0, "float32"), 0, 1)) < 2e-5


@pytest.mark.parametrize(
    ("runtime", "dtype"),
    [
        *((in_pytorch, dtype) for dtype in ("float32", "float16", "bfloat16")),
        # ONNX Runtime has no bfloat16 kernels.
        *((in_onnx_runtime, dtype) for dtype in ("float32", "float16")),
    ],
)
@pytest.mark.parametrize("examples", EXAMPLES)
def test_drawn_models_stay_within_the_bounds(runtime, dtype, examples):
    are_finite = []

    @settings(max_examples=examples)
    @given(stacks, seeds, scales)
    def check(names, seed, scale):
        are_finite.append(np.isfinite(widths(*runtime(names, seed, dtype), seed, scale)).all())

    check()
    assert np.mean(are_finite) > (0.8 if dtype == "float32" else 0.3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_compiled_models_stay_within_the_bounds(dtype):
    order, are_finite = np.random.default_rng(len(dtype)).permutation(list(BLOCKS)).tolist(), []
    for seed, names in enumerate(np.array_split(order, 8)):
        net, run = in_pytorch(names.tolist(), seed, dtype, is_compiled=True)
        are_finite.append(np.isfinite(widths(net, run, seed, 1)).all())
    assert np.mean(are_finite) > 0.3
