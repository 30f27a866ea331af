"""Exports in real PyTorch and real ONNX Runtime. `--device cuda` runs them on a GPU."""

import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import exactnet as en
from support import TEN, assert_same_values, by_tier, doubles, grid, in_turn, random_targets

pytestmark = pytest.mark.usefixtures("measured_once")
HALF = en.Format("float16")
RUNTIMES = ["torch", "onnxruntime"]


def exported(net, runtime, **options):
    """A function on arrays of float64, which goes through none of the package's runners."""
    if runtime.name == "torch":
        module = net.to_torch(runtime.device, **options)
        dtype = getattr(torch, net.format.name)
        return lambda x: module(torch.tensor(x, dtype=dtype, device=runtime.device)).double().cpu()
    model = net.to_onnx(**options)
    onnx.checker.check_model(model, full_check=True)
    provider = f"{runtime.device.upper()}ExecutionProvider"
    providers = [(provider, {"use_tf32": "0"} if runtime.device == "cuda" else {})]
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    port = np.float16 if net.format == HALF else np.float32
    return lambda x: session.run(["y"], {"x": x.astype(port)})[0]


def check(run, x, y, batch_size):
    x = doubles(x).reshape(len(x), -1)
    outputs = [np.asarray(run(x[i : i + batch_size])) for i in range(0, len(x), batch_size)]
    assert_same_values(np.concatenate(outputs), doubles(y).reshape(len(x), -1))


def many_points(fmt, name, normal):
    """From the whole format, with its extremes."""
    values, count = doubles(fmt.values()), by_tier(250, 1000)
    values = values[(np.abs(values) >= fmt.least_normal) | (values == 0) | (not normal)]
    rng = np.random.default_rng(TEN.index(name))
    y = np.r_[
        math.inf, -math.inf, values[-1], values[len(values) // 2 + 1], rng.choice(values, count - 4)
    ]
    if fmt.name == "bfloat16" and name in ("selu", "gelu"):
        values = values[np.abs(values) < 2.0**127]
    extremes = np.r_[0, len(values) // 2 + np.arange(-2, 3), len(values) - 1]
    others = rng.choice(np.delete(values, extremes), count - len(extremes), replace=False)
    return np.r_[values[extremes], others], rng.permutation(y)


def in_usual_tier(runtime, fmt, name):
    """Each activation is run once there, and each runtime in both formats."""
    turn = TEN.index(name)
    return runtime == RUNTIMES[turn % 2] and (fmt == HALF) == (turn % 4 < 2)


@pytest.mark.parametrize(
    ("runtime", "fmt", "name"),
    grid(RUNTIMES, [HALF, en.Format("bfloat16")], TEN, usual=in_usual_tier),
    ids=str,
)
def test_every_target_at_every_batch_size(runtime, fmt, name, device):
    runtime = en.Runtime(runtime, device)
    x, y = many_points(fmt, name, runtime.scope(fmt).may_flush_subnormals)
    run = exported(runtime.construct(x, y, name, fmt), runtime)
    for batch_size in (1, 7, len(x)):
        check(run, x, y, batch_size)


@pytest.mark.parametrize("name", grid(TEN, usual=lambda name: name in ("sigmoid", "selu", "gelu")))
def test_bfloat16_networks_that_allow_for_flushing(name):
    """As on the CPUs whose kernels flush, whichever this one is."""
    fmt = en.Format("bfloat16")
    x, y = many_points(fmt, name, normal=True)
    kernel = en.Runtime("torch").activation(name, fmt)
    net = en.construct(x, y, kernel, en.Scope(may_flush_subnormals=True))
    assert_same_values(net(x, under=en.Execution(flush_subnormals=True)), y)


@pytest.mark.parametrize(
    ("runtime", "run_length"),
    grid(RUNTIMES, [256, 64, 1], usual=lambda *case: case == ("onnxruntime", 256)),
)
def test_a_sparse_network_over_the_whole_of_float16(runtime, run_length, device):
    runtime, x = en.Runtime(runtime, device), HALF.values()
    y = np.repeat(random_targets(HALF, len(x)), run_length)[: len(x)]
    net = runtime.construct(x, y, "relu", HALF, layout="sparse")
    check(exported(net, runtime, dense_limit=2**16), x, y, len(x))


@pytest.mark.parametrize("runtime", grid(RUNTIMES, usual=lambda it: it == "torch"))
def test_a_target_of_its_own_for_each_float16_value(runtime, device):
    runtime, x = en.Runtime(runtime, device), HALF.values()
    y = random_targets(HALF, len(x))
    net = runtime.construct(x, y, "tanh", HALF, layout="sparse")
    check(exported(net, runtime), x[::500], y[::500], 100)


@pytest.mark.parametrize(
    ("runtime", "name"),
    grid(
        RUNTIMES,
        ["relu", "sigmoid", "tanh", "gelu"],
        usual=lambda *case: case == ("onnxruntime", "relu"),
    ),
)
def test_all_of_float16_as_an_ordinary_model(runtime, name, device):
    runtime, x = en.Runtime(runtime, device), HALF.values()
    y = random_targets(HALF, len(x))
    net = runtime.construct(x, y, name, HALF)
    assert max(net.widths) <= 1024
    assert net.parameter_count <= (16 if name == "relu" else 40) * len(x)
    if runtime.name == "torch":
        module = net.to_torch(check=False)
        assert type(module) is torch.nn.Sequential
        assert {type(layer) for layer in module[::2]} == {torch.nn.Linear}
        assert {type(layer).__name__.lower() for layer in module[1::2]} == {name}
        assert sum(each.numel() for each in module.parameters()) == net.parameter_count
    check(exported(net, runtime), x, y, 4096)


def test_the_layout_is_compact_only_past_the_dense_limit():
    runtime, x = en.Runtime("onnxruntime"), HALF.values()[::8]
    y = random_targets(HALF, len(x))
    assert max(runtime.construct(x[:2000], y[:2000], "relu", HALF).widths) > 2000
    assert max(runtime.construct(x, y, "relu", HALF).widths) < 500


def test_the_layout_stays_sparse_if_no_compact_network_is_found():
    runtime, rng = en.Runtime("onnxruntime"), np.random.default_rng(2)
    x, y = np.float16(rng.normal(size=(6000, 4))), random_targets(HALF, 6000)
    with pytest.raises(en.ConstructionError, match="sparse layout"):
        runtime.construct(x, y, "relu", HALF, layout="compact")
    assert runtime.construct(x, y, "relu", HALF).parameter_count > 2**26


@pytest.mark.parametrize(
    ("way", "kernel"),
    in_turn(
        list(itertools.product(RUNTIMES, [0, 2**26])),
        [("float32", "sigmoid"), ("bf16", "sin"), ("bf16", "tanh"), ("float32", "swish")],
    ),
)
def test_several_inputs_and_outputs(way, kernel, device, tmp_path):
    (runtime, dense_limit), (fmt, name) = way, kernel
    runtime, fmt, rng = en.Runtime(runtime, device), en.Format(fmt), np.random.default_rng(1)
    x, y = fmt.round(rng.normal(size=(60, 3))), fmt.round(rng.normal(size=(60, 2)))
    net = runtime.construct(x, y, name, fmt)
    check(exported(net, runtime, dense_limit=dense_limit), x, y, 7)
    net.save(tmp_path / "net")
    assert_same_values(runtime.run(en.load(tmp_path / "net"), x), y)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_sparse_exports_spread_an_overflow_as_dense_ones_do(runtime):
    layers = [(np.c_[[4] + [1] * 9], [0] * 10), (np.eye(10), [0] * 10), (np.eye(10)[5:], [0] * 5)]
    net, x = en.Network(layers, en.Activation("relu", HALF)), [1, 60000]
    assert np.isnan(net(x)[1]).all()
    check(exported(net, en.Runtime(runtime), dense_limit=0, check=False), x, net(x), 2)


def test_modules_load_without_this_package(tmp_path):
    for name, dense_limit in ("gelu", 2**26), ("sin", 2**26), ("elu", 0):
        net = en.Runtime("torch").construct(range(30), range(30, 0, -1), name, HALF)
        module = net.to_torch(dense_limit=dense_limit)
        if dense_limit:
            assert type(module) is torch.nn.Sequential
            assert {type(layer) for layer in module[::2]} == {torch.nn.Linear}
        torch.save(module, tmp_path / f"{name}.pt")
    script = (
        "import sys, torch; sys.modules['exactnet'] = None; x = torch.tensor([[3.]]).half(); "
        "print(*(torch.load(path, weights_only=False)(x).item() for path in sys.argv[1:]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *tmp_path.iterdir()])
    assert printed.split() == [b"27.0"] * 3


def test_a_runtime_that_flushes_is_noticed():
    runtime, tiny = en.Runtime("torch"), 2.0**-130
    careless = en.construct([1, 2], [3, tiny], en.Activation("relu", "float32"))
    assert not runtime.scope("float32").may_flush_subnormals
    if not torch.set_flush_denormal(True):
        pytest.skip("this CPU cannot flush")
    try:
        assert runtime.scope("float32").may_flush_subnormals
        assert runtime.construct([1, 2], [3, 4], "relu", "float32")([1, 2]).tolist() == [3, 4]
        with pytest.raises(
            ValueError, match=r"y\[1\] is .* a subnormal float32 value, and PyTorch"
        ):
            runtime.construct([1, 2], [3, tiny], "relu", "float32")
        with pytest.raises(en.ExportError, match="subnormals flushed"):
            careless.to_torch()
    finally:
        torch.set_flush_denormal(False)


def test_a_runtime_that_multiplies_in_tf32_is_noticed(device, monkeypatch):
    runtime, linear = en.Runtime("torch", device), torch.nn.functional.linear
    x = np.float32(np.random.default_rng(0).normal(size=64))
    net = runtime.construct(x, x[::-1], "relu", "float32")
    saved = pickle.loads(pickle.dumps(net))

    def in_tf32(x, weight, bias):
        return linear((x.view(torch.int32) & -(2**13)).view(torch.float32), weight, bias)

    if device == "cpu":
        monkeypatch.setattr(torch.nn.functional, "linear", in_tf32)
    else:
        monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    with pytest.raises(ValueError, match="as in TF32, which no scope covers"):
        runtime.construct(x, x, "relu", "float32")
    for each in (net, saved):
        with pytest.raises(en.ExportError, match="as in TF32"):
            each.to_torch(device)


@pytest.mark.parametrize("name", ["selu", "gelu"])
def test_a_domain_that_cannot_be_separated_is_refused_with_the_pair(name):
    fmt = en.Format("bfloat16")
    x = np.r_[fmt.values(high=-fmt.least_normal), fmt.values(fmt.least_normal)]
    x, kernel = np.insert(x, 0, 0), en.Runtime("torch").activation(name, fmt)
    if name == "gelu" and np.isfinite(doubles([m(fmt.greatest) for m in kernel.members])).all():
        pytest.skip("this kernel does not overflow")
    with pytest.raises(en.NotRepresentable) as caught:
        en.construct(x, np.roll(x, 5), kernel, en.Scope(may_flush_subnormals=True))
    assert caught.value.pair == (0, fmt.least_normal)


def test_a_plain_onnx_model(tmp_path):
    net = en.construct([1, 2], [3, 4], en.Activation("relu", HALF))
    with pytest.warns(en.ExportWarning, match="may drop roundings"):
        net.to_onnx(tmp_path / "net.onnx", plain=True)
    model = onnx.load(tmp_path / "net.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert {node.op_type for node in model.graph.node} == {"Gemm", "Relu"}
    assert "may drop roundings" in model.doc_string


def test_an_onnx_model_above_two_gibibytes_is_refused(tmp_path):
    """One long row makes every row of a sparse export as long."""
    rows, inputs = 13_500, 60_000
    starts, ones = np.r_[0, np.full(rows, rows)], np.ones(rows)
    layer = en.Layer((rows, inputs), starts, np.arange(rows), ones, ones)
    with pytest.raises(en.LimitError, match=r"2\.04 GiB, and protobuf's limit is 2 GiB"):
        en.Network([layer], en.Activation("relu", HALF)).to_onnx(tmp_path / "net.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.Runtime("tensorflow"), "unknown runtime"),
        (lambda: en.Runtime("torch", "abacus").scope(HALF), "cannot use the device"),
        (lambda: en.Runtime("onnxruntime", "abacus").scope(HALF), "has no ABACUS"),
        (
            lambda: en.Network([([[1]], [0])], en.Activation("relu", "e5m2")).to_torch(),
            "not in float8",
        ),
        (
            lambda: en.Network([([[1]], [0])], en.Activation.capture(np.floor, HALF)).to_onnx(),
            "no stock",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_pytorch_stays_within_the_default_bounds():
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3)
    model, x = torch.nn.Sequential(*layers).half(), torch.randn(1000, 4).half()
    bounds, y = en.output_bounds(en.Network.from_torch(model), x), model(x).numpy(force=True)
    assert ((bounds.least <= y) & (y <= bounds.greatest)).all()
