import gzip
import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

import exactnet as en
from exactnet._cli import main
from models import CHAINS, NNET, onnx_model
from support import TEN, assert_same_bits

X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)


@pytest.mark.parametrize(
    "activation", [nn.ReLU(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.ELU(), nn.Mish()], ids=str
)
def test_a_sequential_model(activation):
    torch.manual_seed(0)
    block = nn.Sequential(nn.Linear(8, 8, bias=False), activation, nn.Dropout())
    model = nn.Sequential(nn.Flatten(), nn.Linear(3, 8), activation, block, nn.Linear(8, 2)).eval()
    net = en.Network.from_torch(model)
    np.testing.assert_allclose(net(X), model(torch.tensor(X)).detach(), atol=1e-6)


def test_bounds_hold_what_pytorch_gives():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2)).half()
    x, net = torch.tensor(X).half(), en.Network.from_torch(model)
    bounds, y = en.output_bounds(net, x, "portable"), model(x).detach().numpy()
    assert net.format == en.Format("float16")
    assert ((bounds.least <= y) & (y <= bounds.greatest)).all()


@pytest.mark.parametrize(
    "text",
    [
        "a = MatMul(x, w) c = Add(b, a) d = Tanh(c) y = Gemm<transB = 1>(d, v)",
        "a = Gemm(x, w, b) s = Sigmoid(a) d = Mul(s, a) y = Gemm<transB = 1>(d, v)",
        "a = Gemm(x, w) d = Selu(a) k = Constant<value = float[1] {2}>() "
        "y = Gemm<transB = 1>(d, v, k)",
    ],
)
def test_an_onnx_model(text):
    model = onnx_model(text)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})[0]
    np.testing.assert_allclose(en.Network.from_onnx(model)(X), expected, atol=1e-5)


@pytest.mark.parametrize("name", TEN)
@pytest.mark.parametrize("fmt", ["float16", "bfloat16", "float32"])
def test_exports_come_back(fmt, name):
    net = en.construct([1, 2, 3], [5, -1, 7], en.Activation(name, fmt))
    for copy in (
        en.Network.from_torch(net.to_torch(check=False)),
        en.Network.from_onnx(net.to_onnx(check=False)),
    ):
        assert repr(copy) == repr(net)
        assert_same_bits(copy([1, 2, 3, 4])[:, 0], net([1, 2, 3, 4]))


@pytest.mark.parametrize(
    "name",
    [
        *("logsigmoid", "expm1", "log1p", "rsqrt", "tanhshrink", "quick_gelu", "one_plus_square"),
        *("gaussian", "softplus(x, beta=3)", "hardsigmoid", "relu6"),
    ],
)
def test_a_function_that_an_export_spells_out_comes_back(name):
    net = en.Network([([[1]], [0]), ([[1]], [0])], en.Activation(name, "float16"))
    copy, x = en.Network.from_onnx(net.to_onnx(check=False)), net.format.values()[::50]
    assert repr(copy) == repr(net)
    assert_same_bits(copy(x), net(x))


def widened(text):
    """A float16 model, in which `text` leads from `a` to `z` in float32."""
    numbers = "k = Constant<value = float {1e8}>()"
    return onnx_model(f"{numbers} a = Cast<to = 1>(x) {text} y = Cast<to = 10>(z)", np.float16)


def test_a_cast_within_a_spelled_out_activation_still_rounds():
    model = widened("s = Sigmoid(a) h = Cast<to = 10>(s) f = Cast<to = 1>(h) z = Mul(a, f)")
    x = X.astype(np.float16)
    gates = torch.tensor(x).double().sigmoid().numpy().astype(np.float16)
    assert_same_bits(en.Network.from_onnx(model)(x), x * gates)
    assert (x * gates != en.Activation("swish", "float16")(x)).any()


def test_a_formula_that_cancels_in_float32_is_not_taken_for_its_real_value():
    with pytest.raises(en.InputError, match=r"\(Sub\) has wider values"):
        en.Network.from_onnx(widened("c = Add(a, k) d = Sub(c, k) z = Mul(d, a)"))


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(1, 1), nn.Softshrink()], r"softshrink \(model\[1\] is Softshrink"),
        ([nn.Linear(1, 1), nn.Softplus(threshold=2)], r"Softplus\(beta.*threshold is below"),
        ([nn.Linear(1, 1), nn.Softplus(threshold=100)], "threshold is above 88"),
        ([nn.Conv2d(1, 1, 1), nn.Flatten()], "give input_shape"),
        ([nn.Linear(1, 2), nn.ConvTranspose1d(1, 1, 1)], r"model\[1\].*transposed"),
        ([nn.Linear(1, 2), nn.BatchNorm1d(2)], r"model\[1\] is BatchNorm1d.*model.eval\(\)"),
        ([nn.Linear(1, 2), nn.Linear(2, 1).half()], "the model fails.*dtype"),
        ([nn.Linear(1, 2), nn.Linear(3, 1)], "the model fails.*shapes"),
        ([nn.Linear(1, 1), nn.Dropout()], r"model\[1\] is Dropout.*model.eval\(\)"),
        ([], "give input_shape"),
    ],
)
def test_unsupported_modules_are_named(modules, message):
    with pytest.raises(en.InputError, match=message) as caught:
        en.Network.from_torch(nn.Sequential(*modules))
    assert caught.type is en.InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = Gemm(x, w) y = Hardmax(a)", r"node 1 \(Hardmax\) is not supported"),
        ("a = Gemm(x, w) y = Cast<to = 10>(a)", "Cast to float16 is not supported"),
        ("y = Conv(x, w)", r"node 0 \(Conv\) is not supported: its kernel"),
        ("a = Gemm(x, w) c = Div(a, zero) y = Mul(a, c)", r"node 1 \(Div\).*divisor.*zero"),
        ("a = Gemm(x, w) y = Gemm(a, w)", r"node 1 \(Gemm\).*takes 3 values"),
    ],
)
def test_unsupported_nodes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        en.Network.from_onnx(onnx_model(text))


def test_extras_are_imported_lazily_and_a_missing_one_is_named():
    script = """
import sys, exactnet as en, exactnet._cli
extras = "torch", "onnx", "onnxruntime", "matplotlib", "jax", "distributed"
assert not set(extras) & set(sys.modules)
sys.modules.update(dict.fromkeys(extras))
net = en.construct([1], [2], en.Activation("relu", "float16"))
for call in net.to_torch, net.to_onnx, en.audit(net.activation).plot:
    try:
        call()
    except ImportError as error:
        print(str(error).split("[")[1].split("]")[0])
"""
    named = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert named == ["torch", "onnx", "plot"]


def test_every_public_name_resolves():
    assert all(getattr(en, name) is not None for name in dir(en))
    assert not hasattr(en, "absent")


class Residual(torch.nn.Sequential):
    def __call__(self, x):
        return x + super().__call__(x)


def with_forward(module, forward):
    module.forward = forward
    return module


def with_hook(module):
    module.register_forward_hook(lambda module, x, y: 2 * y)
    return module


@pytest.mark.parametrize(
    "between",
    [
        lambda: with_forward(torch.nn.ReLU(), torch.tanh),
        lambda: Residual(torch.nn.ReLU()),
        lambda: with_hook(torch.fx.symbolic_trace(lambda x: torch.sin(x))),
    ],
)
def test_a_module_that_only_looks_like_a_stock_one_is_followed(between):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), between(), torch.nn.Linear(4, 1))
    net = en.Network.from_torch(model)
    np.testing.assert_allclose(net(X), model(torch.tensor(X)).detach(), atol=1e-6)


def test_a_call_whose_result_is_not_used_is_no_step():
    unused = torch.fx.symbolic_trace(lambda x: (torch.sin(x), x)[1])
    net = en.Network.from_torch(nn.Sequential(nn.Linear(1, 1), unused, nn.Linear(1, 1)))
    assert [type(step) for step in net.steps] == [en.Layer, en.Layer]


def test_a_global_hook_is_followed():
    model = torch.nn.Linear(3, 1)
    with torch.nn.modules.module.register_module_forward_hook(lambda module, x, y: 2 * y):
        net, y = en.Network.from_torch(model), model(torch.tensor(X)).detach()
    np.testing.assert_allclose(net(X), y, atol=1e-6)


def test_a_cast_to_the_other_16_bit_format_is_refused():
    text = """<ir_version: 9, opset_import: ["": 20]> g (float16[n, 1] x) => (float[n, 1] y) {
        a = MatMul(x, w)  b = Cast<to = 16>(a)  y = Cast<to = 1>(b) }"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 1), np.float16), "w"))
    with pytest.raises(ValueError, match="both float16 and bfloat16"):
        en.Network.from_onnx(model)


def spelled(net):
    def word(step):
        if isinstance(step, en.Layer):
            return "layer"
        return step.operation if isinstance(step, en.Elementwise) else step.name

    return " ".join(map(word, net.steps))


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("layers in a row", "layer layer layer"),
        ("a leading Sub and Flatten", "subtract layer relu"),
        ("Scaler", "subtract multiply layer"),
        ("BatchNormalization", "layer subtract divide multiply add layer"),
        ("two activations", "layer tanh layer sigmoid"),
        ("Max", "layer relu layer"),
        ("GELU", "layer gelu layer"),
        ("Mish", "layer mish layer"),
    ],
)
def test_nothing_is_folded_and_spelled_out_activations_get_their_names(name, steps):
    assert spelled(en.Network.from_onnx(onnx_model(CHAINS[name]))) == steps


@pytest.mark.parametrize("name", ["x", "w", "b", "y"])
def test_a_model_whose_types_disagree_is_refused(name):
    model, wide = (onnx_model("y = Gemm(x, w, b)", dtype) for dtype in (np.float32, np.float64))
    for field in ("input", "initializer", "output"):
        for ours, other in zip(*(getattr(it.graph, field) for it in (model, wide)), strict=True):
            if ours.name == name:
                ours.CopyFrom(other)
    with pytest.raises(en.InputError, match="types disagree"):
        en.Network.from_onnx(model)


def test_an_operator_whose_name_is_not_text_is_refused(tmp_path):
    contents = onnx_model("y = Gemm(x, w)").SerializeToString()
    (tmp_path / "net.onnx").write_bytes(contents.replace(b"Gemm", b"G\xffmm"))
    with pytest.raises(en.InputError, match="node 0"):
        en.Network.from_onnx(tmp_path / "net.onnx")


def test_compressed_files_and_external_weights(tmp_path):
    model, path = onnx_model(CHAINS["GELU"]), tmp_path / "net.onnx"
    expected = en.Network.from_onnx(model)(X)
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)
    (tmp_path / "net.onnx.gz").write_bytes(gzip.compress(path.read_bytes()))
    for each in (path, tmp_path / "net.onnx.gz"):
        assert_same_bits(en.Network.from_onnx(each)(X), expected)


def test_several_activations_are_replaced_by_name():
    model, relu = onnx_model(CHAINS["two activations"]), en.Activation("relu", "float32")
    assert spelled(en.Network.from_onnx(model, {"tanh": relu})) == "layer relu layer sigmoid"
    for replacement, message in (relu, "give a mapping"), ({"elu": relu}, "'elu' does not name"):
        with pytest.raises(en.InputError, match=message):
            en.Network.from_onnx(model, replacement)


@pytest.mark.parametrize("name", ["layers in a row", "a final activation", "two activations"])
def test_exports_refuse_steps_that_they_would_drop(name):
    model = onnx_model(CHAINS[name].replace("c = MatMul(a, u)", "c = Mul(a, b)"))
    net = en.Network.from_onnx(model)
    runs = [lambda it=it: en.Runtime(it).run(net, X) for it in ("torch", "onnxruntime")]
    for export in (net.to_torch, net.to_onnx, lambda: net.to_onnx(plain=True), *runs):
        with pytest.raises(en.InputError, match="this one has other steps"):
            export()


def test_layers_in_a_row_export():
    net = en.Network.from_onnx(onnx_model(CHAINS["layers in a row"]))
    for runtime in ("torch", "onnxruntime"):
        np.testing.assert_allclose(en.Runtime(runtime).run(net, X), net(X), atol=1e-5)


def test_an_nnet_file(tmp_path):
    (tmp_path / "net.nnet").write_text(NNET)
    (tmp_path / "net.nnet.gz").write_bytes(gzip.compress(NNET.replace("\n", "\r\n").encode()))
    for name in ("net.nnet", "net.nnet.gz"):
        # The second point lies outside the file's limits, and is clamped to (8, -2).
        assert en.Network.from_nnet(tmp_path / name)([[1, 2], [17, -2]]).tolist() == [
            [14.5],
            [44.5],
        ]
    plain = en.Network.from_nnet(tmp_path / "net.nnet", "float16", normalize=False)
    assert (plain.format.name, plain([[0, 1]]).item()) == ("float16", 0.75)


def test_the_decimals_of_an_nnet_file_are_rounded_once(tmp_path):
    """Through float64 this weight would become a tie, and then 1."""
    (tmp_path / "net.nnet").write_text(NNET.replace("1.00000e+00,2", "1.00048828125000000001,2"))
    assert en.Network.from_nnet(tmp_path / "net.nnet", "float16").layers[0].data[0] == 1 + 2**-10


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,2,1,\n0", "3,2,1,\n0", "line 3: the widths must begin with 2"),
        ("-3.00000e+00", "-3,1", "line 13: expected weights of layer 1; .* is 3, not 2"),
        ("5.00000e-01", "half", "line 12: .*half.*a bias of layer 0"),
        ("5.00000e-01", "1e39", "line 12: .*not finite in float32"),
        ("2.50000e-01,\n", "", "ends early; expected a bias of layer 1"),
        ("2.50000e-01,\n", "1\n1", "line 15: the file continues"),
        ("2.0,4.0", "2.0,0", "divi"),
    ],
)
def test_a_damaged_nnet_file_is_refused_by_line(old, new, message, tmp_path):
    (tmp_path / "net.nnet").write_text(NNET.replace(old, new))
    with pytest.raises(en.InputError, match=message):
        en.Network.from_nnet(tmp_path / "net.nnet")


def test_the_commands_follow_every_step(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = "a = Div(x, two) c = Gemm(a, w, b) d = Relu(c) e = Gemm(d, u) y = Tanh(e)"
    onnx.save(onnx_model(text), "net.onnx")
    np.save("x.npy", X)
    assert main(["eval", "net.onnx", "x.npy", "--bounds", "portable", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    expected = onnxruntime.InferenceSession("net.onnx").run(None, {"x": X})[0]
    for name in ("y", "least", "greatest"):
        np.testing.assert_allclose(facts[name], expected, atol=1e-5)
    assert "relu, correctly rounded, and tanh" in facts["assumptions"][0]
    assert "each shift and scale is a step of its own" in facts["assumptions"][2]

    np.save("table.npy", np.c_[X, np.float32(facts["y"])])
    assert main(["verify", "net.onnx", "table.npy", "--under", "left-to-right"]) == 0
    assert main(["verify", "net.onnx", "table.npy"]) == 1
    assert main(["export", "net.onnx", "-o", "net.safetensors"]) == 0
    assert_same_bits(en.load("net.safetensors")(X), facts["y"])
    assert main(["export", "net.onnx", "-o", "net.pt2"]) == 2
    assert main(["eval", "net.onnx", "x.npy", "--activation", "gelu"]) == 2
