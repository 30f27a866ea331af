import math
import pickle

import jax
import numpy as np
import pytest
import torch

import exactnet as en
from exactnet._cli import main
from oracle import sparse
from oracle.exact import FLOAT16, FLOAT32
from support import (
    DATA,
    assert_same_bits,
    assert_same_values,
    by_tier,
    check_independently,
    doubles,
    grid,
    h100,
    hard_points,
    random_targets,
    results_by_pattern,
)

HALF, SINGLE = en.Format("float16"), en.Format("float32")
ALL_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)


def is_among(results, band, x):
    options = [doubles(member(x)) for member in band.members]
    results = doubles(results)
    return np.any([(results == y) | (np.isnan(results) & np.isnan(y)) for y in options], axis=0)


def test_a_numpy_function():
    with np.errstate(all="ignore"):
        assert_same_bits(en.Activation.capture(np.tanh, HALF)(ALL_HALVES), np.tanh(ALL_HALVES))


@pytest.mark.parametrize(
    ("fn", "dtype"),
    grid(
        [torch.sigmoid, torch.nn.GELU(), torch.nn.functional.mish],
        [torch.float16, torch.bfloat16],
        usual=lambda fn, dtype: isinstance(fn, torch.nn.GELU) == (dtype == torch.float16),
    ),
)
def test_pytorch_functions_and_modules(fn, dtype):
    band = en.Activation.capture(fn, dtype)
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    for view in (x, x[5:], x[::3], x.reshape(256, 256).T, x[45_000:45_005]):
        assert is_among(fn(view).double().numpy(), band, view).all()


def test_a_jax_function():
    band = en.Activation.capture(jax.jit(jax.nn.sigmoid), "float8_e5m2")
    x = band.format.values()
    assert is_among(jax.jit(jax.nn.sigmoid)(x), band, x).all()


@pytest.mark.parametrize(
    "is_odd",
    [
        lambda x: np.arange(len(x)) >= len(x) // 8 * 8,
        lambda x: len(x) == 1,
        lambda x: x.strides[0] > x.itemsize,
        lambda x: x.ctypes.data % 4 > 0,
    ],
    ids=["tail", "scalar", "strided", "unaligned"],
)
def test_results_that_depend_on_position_make_a_band(is_odd):
    def fn(x):
        return np.where(is_odd(x) & ((x == 3) | (x == -0.5)), x.dtype.type(7), x)

    band = en.Activation.capture(fn, HALF)
    assert band.disagreements().tolist() == [-0.5, 3]
    assert "differ at 2 inputs, from -0.5 to 3.0" in repr(band)
    assert en.audit(band, "identity").position_dependent.count == 2


def test_a_function_that_reuses_its_output_buffer():
    buffer = np.empty(2**17, np.float16)
    band = en.Activation.capture(lambda x: np.negative(x, out=buffer[: len(x)]), HALF)
    assert len(band.members) == 1
    assert band(2) == -2


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError on an array of float16"),
        (lambda x: torch.sigmoid(x), "framework="),
        (lambda x: x[1:], r"returned an array of float16 with shape \(16383,\)"),
        (lambda x: x.astype(np.float32), "returned an array of float32"),
        (lambda x: None, "returned a NoneType"),
        (lambda x: np.negative(x, out=x), "changed its input"),
        (torch.nn.ReLU(inplace=True), "changed its input"),
    ],
)
def test_functions_that_are_no_activation(fn, message):
    with pytest.raises(en.CaptureError, match=message):
        en.Activation.capture(fn, HALF)


def test_an_error_during_a_job_reaches_the_caller_and_spares_its_array():
    broken = []

    def fn(x):
        return np.negative(x, out=x) if broken else np.maximum(x, 0)

    relu, x = en.Activation.capture(fn, SINGLE), np.float32([1.1, 2.2])
    broken.append(True)
    for call in (lambda: relu(x), lambda: en.construct(x, x[::-1], relu)):
        with pytest.raises(en.CaptureError, match="changed its input"):
            call()
    assert x.tolist() == np.float32([1.1, 2.2]).tolist()


def test_a_band_saves_loads_and_travels_inside_a_network(tmp_path):
    band = en.Activation.any_of(h100("torch-float16-sigmoid"), h100("jax-float16-sigmoid"))
    band.save(tmp_path / "kernel")
    en.construct([1, 2], [4, 3], band).save(tmp_path / "net")
    copies = [en.Activation.load(tmp_path / name) for name in ("kernel", "net")]
    for copy in [*copies, pickle.loads(pickle.dumps(band))]:
        for ours, theirs in zip(copy.members, band.members, strict=True):
            assert_same_bits(ours(ALL_HALVES), theirs(ALL_HALVES))
    with pytest.raises(ValueError, match="an activation, not a network"):
        en.load(tmp_path / "kernel")


def test_files_of_kernels_that_were_captured_elsewhere(tmp_path):
    bits = np.load(DATA / "h100.npz")["ptx-float16-tanh"]
    np.save(tmp_path / "table.npy", bits)
    np.savez(tmp_path / "pairs.npz", x=ALL_HALVES, y=bits.view(np.float16))
    (tmp_path / "bits.csv").write_text("".join(f"{i:#06x},{y:#06x}\n" for i, y in enumerate(bits)))
    loaded = [en.Activation.load(path, HALF) for path in tmp_path.iterdir()]
    for kernel in [*loaded, en.Activation.load(DATA / "h100.npz", HALF, "ptx-float16-tanh")]:
        assert_same_bits(kernel(ALL_HALVES), bits.view(np.float16))
        assert en.check_universal(kernel)
    with pytest.raises(ValueError, match=r"several arrays; choose one of .*ptx"):
        en.Activation.load(DATA / "h100.npz", HALF)


def test_pairs_with_gaps_are_known_only_where_they_are_given():
    kernel = en.Activation.from_pairs([0, 1, 1, 2], [0, 1, 3, 2], SINGLE)
    assert (kernel.disagreements().tolist(), kernel([2, -0.0]).tolist()) == ([1], [2, 0])
    net = en.Network([([[1]], [0]), ([[2]], [0])], kernel)
    statuses = [en.verify(net, [x], [2 * x]).status for x in (2, 1, 5)]
    assert statuses == ["proved", "refuted", "unknown"]
    assert en.check_universal(kernel).status == "unknown"
    for call in (lambda: kernel(5), lambda: net([5]), lambda: en.construct([5, 6], [1, 0], kernel)):
        with pytest.raises(ValueError, match="is not among them"):
            call()


@pytest.mark.parametrize(
    "key", ["jax-float16-sigmoid", pytest.param("ptx-float16-tanh", marks=pytest.mark.slow)]
)
def test_constructing_on_a_gpu_kernel(key):
    kernel, x = h100(key), HALF.values()
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, kernel)
    check_independently(FLOAT16, results_by_pattern(kernel), net, x[::9001], y[::9001])


def test_the_cosine_kernel_is_refused():
    x = HALF.values()
    with pytest.raises(en.NotRepresentable) as caught:
        en.construct(x, random_targets(HALF, len(x)), h100("torch-float16-cos"))
    assert caught.value.pair == (0, HALF.least_positive)


def test_one_network_is_exact_on_both_the_cpu_and_the_gpu():
    on_cpu = en.Activation.capture(torch.nn.functional.gelu, HALF)
    band, x = en.Activation.any_of(on_cpu, h100("torch-float16-gelu")), HALF.values()
    y = random_targets(HALF, len(x))
    net = en.construct(x, y, band)
    assert len(band.disagreements()) > 0
    for member in band.members:
        check_independently(FLOAT16, results_by_pattern(member), net, x[::9001], y[::9001], [])


@pytest.mark.parametrize(
    ("fn", "x"),
    [
        (torch.tanh, hard_points(SINGLE, by_tier(100, 1000))),
        (torch.sigmoid, hard_points(SINGLE, 40)),
        (
            torch.nn.functional.gelu,
            np.float32(np.random.default_rng(0).normal(size=by_tier(50, 200))),
        ),
    ],
    ids=["tanh", "sigmoid", "gelu"],
)
def test_constructing_on_a_float32_function(fn, x, tmp_path):
    y = random_targets(SINGLE, len(x))
    net = en.construct(x, y, en.Activation.capture(fn, SINGLE))
    for stride in (1, 2):

        def activate(sums, stride=stride):
            spread = torch.tensor(sums, dtype=torch.float32).repeat_interleave(stride, dim=1)
            return fn(spread[:, ::stride]).double().numpy()

        assert_same_values(sparse.run(FLOAT32, net.layers, activate, x)[:, 0], y)
    net.save(tmp_path / "net")
    loaded = en.load(tmp_path / "net")
    assert en.verify(loaded, x, y)
    assert_same_values(loaded(x, under=en.Execution("pairwise", fma=True)), y)
    assert en.verify(loaded, x[:1], [math.pi // 1]).status == "refuted"


def test_a_float32_function_has_a_limit_on_points():
    with pytest.raises(en.LimitError, match="2000 points"):
        en.construct(range(2001), range(2001), en.Activation.capture(np.tanh, SINGLE))


def test_a_key_chooses_among_pairs_and_its_file_is_never_overwritten(tmp_path):
    path = tmp_path / "kernels.npz"
    np.savez(path, x=[1, 2], y=[1, 2], negated=[[1, -1], [2, -2]])
    assert en.Activation.load(path, HALF, "negated")([1, 2]).tolist() == [-1, -2]
    command = ["audit", f"{path}:negated", "--format", "f16", "--reference", "relu"]
    assert main([*command, "--save", str(path)]) == 2


def test_the_capturing_threads_flushing_is_kept():
    if not torch.set_flush_denormal(True):
        pytest.skip("this CPU cannot flush")
    try:
        kernel = en.Activation.capture(lambda x: x * 1.5, SINGLE, "torch")
    finally:
        torch.set_flush_denormal(False)
    assert en.audit(kernel, "identity", en.Interval(2.0**-149, 2.0**-139)).flushed.count == 1024


def test_an_audit_on_several_threads_leaves_pytorch_as_it_was():
    kernel = en.Activation.capture(torch.nn.functional.gelu, SINGLE)
    first, second = (en.audit(kernel, "gelu", en.Interval(-3.1, -3)) for _ in range(2))
    assert (first._cells, torch.backends.mkldnn.enabled) == (second._cells, True)


def test_a_disagreement_counts_though_another_member_was_not_run_there():
    records = [([1, 2], [1, 2]), ([1, 2], [1, 3]), ([1], [1])]
    band = en.Activation.any_of(*(en.Activation.from_pairs(*each, "float16") for each in records))
    assert band.disagreements().tolist() == [2]


@pytest.mark.usefixtures("long_arrays_only")
def test_jax_settings_of_a_block_reach_the_threads_that_call_a_kernel():
    # Older versions have it among their experiments.
    enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64

    def narrowed(x):
        return jax.numpy.maximum(x.astype("float64") * (1 + 2.0**-30) - x, 0).astype(x.dtype)

    x = np.arange(1.0, 20_000)
    with enable_x64(True):
        single = en.Activation.capture(narrowed, SINGLE, "jax")
        double = en.Activation.capture(jax.nn.relu, "float64")
        assert en.construct([1, 2], [4, 3], double)([1, 2]).tolist() == [4, 3]
    assert_same_values(single(x), x * 2.0**-30)
    assert_same_values(double(x / 3), x / 3)


@pytest.mark.usefixtures("long_arrays_only")
def test_a_kernel_keeps_the_pytorch_settings_that_it_was_captured_under(monkeypatch):
    def fn(x):
        return x * (1 + 2 * torch.is_autocast_enabled("cpu") + 4 * torch.backends.mkldnn.enabled)

    def factors(kernel):
        x = np.arange(1.0, 20_000)
        return [set(member(x) / x) for member in kernel.members]

    usual = en.Activation.capture(fn, SINGLE, "torch")
    with monkeypatch.context() as patch, torch.autocast("cpu"):
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        changed = en.Activation.capture(fn, SINGLE, "torch")
        assert factors(usual) == [{5}, {1}]
        assert (torch.is_autocast_enabled("cpu"), torch.backends.mkldnn.enabled) == (True, False)
    assert factors(changed) == [{3}]
