"""What a runtime does under one setting says nothing of what it does under another."""

import pickle
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import exactnet as en
from exactnet._cli import main

pytestmark = pytest.mark.usefixtures("long_arrays_only")
TARGETS = [7, -0.5, 448]


def test_flushing_is_probed_again_after_any_change(monkeypatch):
    """The mock flushes as oneDNN does on a CPU with AVX512-BF16, whichever CPU this is."""

    def linear(x, weight, bias):
        y = (x.double() @ weight.double().T + bias).to(x.dtype)
        return y * (y.abs() >= 2.0**-126) if torch.backends.mkldnn.enabled else y

    monkeypatch.setattr(torch.nn.functional, "linear", linear)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    runtime = en.Runtime("torch")
    assert not runtime.scope("bfloat16").may_flush_subnormals
    net = runtime.construct([1, 2, 3], [7, 2.0**-130, 448], "relu", "bfloat16")
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", True)
    assert runtime.scope("bfloat16").may_flush_subnormals
    for each in (net, pickle.loads(pickle.dumps(net))):
        with pytest.raises(en.ExportError, match=r"input 2.0 .* returns 0.0, not .* flushed"):
            each.to_torch()


def test_a_kernel_is_captured_again_after_any_change(monkeypatch):
    """No setting that the package could know of changes here, only the results."""
    net = en.Runtime("torch").construct([1, 2, 3], TARGETS, "relu", "float32")
    monkeypatch.setattr(torch.nn.functional, "relu", lambda x, inplace: x.clamp(0, 2.0**-100))
    assert en.Runtime("torch").activation("relu", "float32")(1) == 2.0**-100
    with pytest.raises(en.ExportError, match="with the runtime's own relu"):
        pickle.loads(pickle.dumps(net)).to_torch()


@pytest.mark.parametrize(
    ("fmt", "cast"), [("float16", "bfloat16"), ("bfloat16", "float16"), ("float32", "bfloat16")]
)
def test_autocast_is_noticed(fmt, cast):
    runtime, y = en.Runtime("torch"), en.Format(fmt).round([0.1, 1e-10, 448.3])
    net = runtime.construct([1, 2, 3], y, "relu", fmt)
    with torch.autocast("cpu", getattr(torch, cast)):
        with pytest.raises(en.InputError, match=r"leave torch\.autocast"):
            runtime.construct([1, 2, 3], y, "relu", fmt)
        with pytest.raises(en.ExportError, match="under autocast"):
            net.to_torch()
        with pytest.raises(en.ExportError, match="under autocast"):
            pickle.loads(pickle.dumps(net)).to_torch()
        assert runtime.run(net, [1, 2, 3]).dtype.name == cast


@pytest.fixture
def sessions(monkeypatch):
    """Stands in for a build of ONNX Runtime with more providers. Every session is the CPU's."""
    names = [f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "CoreML", "CPU")]
    real = onnxruntime.InferenceSession

    def session(model, options, providers, provider_options):
        made.last = mock.Mock(wraps=real(model, options, names[-1:]))
        made.last.get_providers.return_value = (providers if made.loads else []) + names[-1:]
        return made.last

    made = mock.Mock(side_effect=session, loads=True)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    monkeypatch.setattr(onnxruntime, "InferenceSession", made)
    return made


DOUBLING = en.Network([([[2]], [0])], en.Activation("relu", "float32"))


@pytest.mark.parametrize(
    ("device", "provider", "options"),
    [
        ("cuda", "CUDA", {"use_tf32": "0"}),
        ("CUDAExecutionProvider", "CUDA", {"use_tf32": "0"}),
        ("tensorrt", "Tensorrt", {}),
        ("coreml", "CoreML", {}),
        ("CoreMLExecutionProvider", "CoreML", {}),
    ],
)
def test_a_provider_is_found_in_any_case_and_held_to(device, provider, options, sessions):
    assert en.Runtime("onnxruntime", device).run(DOUBLING, [3]).item() == 6
    assert sessions.call_args.args[2:] == ([f"{provider}ExecutionProvider"], [options])
    sessions.last.disable_fallback.assert_called_once()


def test_the_cpu_is_not_measured_in_place_of_a_provider_that_fails_to_load(sessions):
    runtime, sessions.loads = en.Runtime("onnxruntime", "cuda"), False
    for call in (
        lambda: runtime.scope("float16"),
        lambda: runtime.activation("tanh", "float16"),
        lambda: runtime.run(DOUBLING, [3]),
    ):
        with pytest.raises(en.InputError, match="could not load CUDAExecutionProvider"):
            call()


def test_a_kernel_of_onnx_runtime_has_its_own_session_and_pickles(sessions):
    runtime, x = en.Runtime("onnxruntime"), np.float32([0.3, -1.7])
    first, _ = (runtime.activation("tanh", "float32") for _ in range(2))
    assert sessions.call_count == 2
    assert pickle.loads(pickle.dumps(first))(x).tolist() == first(x).tolist()


def test_an_onnx_that_misreads_bfloat16_is_refused(monkeypatch):
    model = DOUBLING.to_onnx(check=False)
    monkeypatch.setattr(onnx, "__version__", "1.18.0")
    with pytest.raises(en.MissingExtraError, match=r"1\.18\.0 is too old"):
        en.Network.from_onnx(model)


def test_the_command_captures_a_runtimes_kernel_once(monkeypatch, tmp_path):
    captured, capture = [], en.Activation.capture
    monkeypatch.setattr(en.Activation, "capture", lambda *a: captured.append(a) or capture(*a))
    (tmp_path / "table.csv").write_text("1,5\n2,3\n")
    files = [str(tmp_path / "table.csv"), "-o", str(tmp_path / "net.safetensors")]
    choices = ["--runtime", "torch", "--activation", "relu", "--format", "float16"]
    assert main(["construct", *files, *choices]) == 0
    assert len(captured) == 1
    assert en.load(tmp_path / "net.safetensors")([1, 2]).tolist() == [5, 3]
