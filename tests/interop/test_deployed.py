"""The scope "deployed": what runtimes really do is never proved impossible, and is replayed."""

import itertools
import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

import exactnet as en
from support import assert_holds, doubles


def model_of(text, kind="float", width=1, **constants):
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 20]> '
        f"g ({kind}[n, {width}] x) => ({kind}[] y) {{{text}}}"
    )
    model.graph.output[0].type.tensor_type.ClearField("shape")
    dtype = np.float32 if kind == "float" else np.float16
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(values, dtype), name))
    return model


def run(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


@pytest.fixture
def decide(tmp_path):
    """The verdict on one input from `low` to `high`, and a condition on the outputs."""

    def decide(net, low, high, condition, under=None):
        names = ["X_0", *(f"Y_{index}" for index in range(net.widths[-1]))]
        lines = [f"(declare-const {name} Real)" for name in names]
        lines += [
            f"(assert (>= X_0 {low!r}))",
            f"(assert (<= X_0 {high!r}))",
            f"(assert {condition})",
        ]
        (tmp_path / "p.vnnlib").write_text("\n".join(lines))
        return en.verify_property(net, tmp_path / "p.vnnlib", under, timeout=20)

    return decide


def chain(*weights, dtype=torch.float32):
    model = nn.Sequential(*(nn.Linear(1, 1, bias=False) for _ in weights)).to(dtype)
    for layer, weight in zip(model, weights, strict=True):
        nn.init.constant_(layer.weight, weight)
    return model.requires_grad_(False)


def assert_only_portable_proves(decide, net, *question):
    assert decide(net, *question, under="portable").status == "proved"
    assert decide(net, *question).status != "proved"


def test_a_runtime_has_its_own_activation(decide):
    model = model_of("a = MatMul(x, w) y = Sigmoid(a)", w=[[1]])
    net, x = en.Network.from_onnx(model), np.linspace(10, 20, 5001, dtype=np.float32)[:, None]
    assert_only_portable_proves(decide, net, 17, 18, "(> Y_0 1)")
    assert_holds(en.output_bounds(net, x), run(model, x))
    assert decide(net, -100, 100, "(> Y_0 1.00001)").status == "proved"


def test_batch_norm_is_folded(decide):
    model = nn.Sequential(nn.BatchNorm1d(1), chain(1.0)).eval().requires_grad_(False)
    model[0].running_mean.fill_(101325), model[0].running_var.fill_(2)
    net, x = en.Network.from_torch(model), 101325 + torch.arange(200.0)[:, None] / 128
    assert_only_portable_proves(decide, net, 101325, 101326, "(< Y_0 -0.0001)")
    assert_holds(en.output_bounds(net, x), model(x))
    assert decide(net, 101325, 101400, "(< Y_0 -0.5)").status == "proved"


def test_a_scale_is_folded_into_a_product(decide):
    model = model_of("a = Div(x, c) y = MatMul(a, w)", c=1e10, w=[[1e10]])
    net, x = en.Network.from_onnx(model), np.float32([[1e30], [1e20]])
    assert_only_portable_proves(decide, net, 9.99999e29, 1e30, "(> Y_0 2e30)")
    assert_holds(en.output_bounds(net, x), run(model, x))
    assert decide(net, 0, 1e20, "(> Y_0 2e20)").status == "proved"


def test_float32_is_kept_between_float16_nodes(decide):
    model = model_of(
        "a = Add(x, c) d = Relu(a) e = Sub(d, c) y = MatMul(e, w)", "float16", c=2048, w=[[1]]
    )
    net, x = en.Network.from_onnx(model), np.float16([[0.875], [0.3]])
    assert_only_portable_proves(decide, net, 0, 0.875, "(>= Y_0 0.5)")
    assert_holds(en.output_bounds(net, x), run(model, x))


def test_a_sum_is_kept_wide_for_the_next_layer(decide):
    model = model_of(
        "a = Gemm(x, w, c) d = Relu(a) y = Gemm(d, w, e)", "float16", c=[2048], e=[-2048], w=[[1]]
    )
    net, x = en.Network.from_onnx(model), np.float16([[0.875], [0.3]])
    assert_only_portable_proves(decide, net, 0, 0.875, "(>= Y_0 0.5)")
    assert_holds(en.output_bounds(net, x), run(model, x))
    assert decide(net, 0, 0.875, "(> Y_0 2)").status == "proved"


def test_bfloat16_subnormals_may_be_flushed(decide):
    model = chain(2.0**-64, 2.0**-64, 2.0**64, 2.0**64, dtype=torch.bfloat16)
    net, x = en.Network.from_torch(model), torch.tensor([[1.0], [1.5]], dtype=torch.bfloat16)
    assert_only_portable_proves(decide, net, 1, 2, "(<= Y_0 0.5)")
    assert_holds(en.output_bounds(net, x), model(x).float())
    assert_holds(en.output_bounds(net, x), [[0], [0]])


def test_a_quotient_may_be_a_product_with_the_reciprocal(decide):
    net = en.Network.from_onnx(model_of("y = Div(x, c)", c=255))
    x = np.arange(256, dtype=np.float32)[:, None]
    by_reciprocal = x * (np.float32(1) / np.float32(255))
    row = np.flatnonzero(by_reciprocal > x / np.float32(255))[0]
    middle = (float(by_reciprocal[row, 0]) + float(x[row, 0] / np.float32(255))) / 2
    assert_only_portable_proves(decide, net, float(row), float(row), f"(> Y_0 {middle:.30f})")
    assert_holds(en.output_bounds(net, x), by_reciprocal)


def rearrangements(x, before, w, b, after, wide):
    """A shift and a scale on each side of a layer, in many forms, all rounded to `wide`."""
    x, w, b, m, s, n, g = (each.astype(wide) for each in (x, w, b, *before, *after))
    for inverts, early, late in itertools.product([False, True], range(3), range(3)):
        scaled = (lambda it: it * (1 / s)) if inverts else (lambda it: it / s)
        inputs = [scaled(x - m), scaled(x) - scaled(m), x][early]
        weights = scaled(w) if early == 2 else w
        bias = b - sum((weights * m).T) if early == 2 else b
        weights, start = [
            (weights, bias),
            (weights, bias - n),
            (weights * g[:, None], (bias - n) * g),
        ][late]
        sums = sum(
            (inputs[:, None, column] * weights[:, column] for column in range(w.shape[1])), start
        )
        yield [(sums - n) * g, sums * g, sums][late]


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_every_form_of_a_folded_run_is_within_the_bounds(dtype):
    rng, used = np.random.default_rng(0), []
    for mean, size in itertools.product([0, 1, 40], [0.01, 1, 8]):
        x, m, w, b, n = (rng.normal(size=it).astype(dtype) for it in [(50, 3), 3, (2, 3), 2, 2])
        s, g = (rng.uniform(0.3, 3, it).astype(dtype) for it in (3, 2))
        m, n, x = m * mean, n * mean, x * size + m * mean
        steps = [en.Elementwise("subtract", m), en.Elementwise("divide", s), (w, b)]
        steps += [en.Elementwise("subtract", n), en.Elementwise("multiply", g)]
        bounds = en.output_bounds(en.Network.from_steps(steps, dtype), x, "deployed")
        forms = [
            y for wide in (dtype, "float64") for y in rearrangements(x, (m, s), w, b, (n, g), wide)
        ]
        assert_holds(bounds, forms)
        used.append(np.max(np.ptp(doubles(forms), axis=0) / (bounds.greatest - bounds.least)))
    assert np.median(used) > 0.02


def test_a_large_mean_widens_only_its_own_column():
    steps = [en.Elementwise("subtract", [101325, 0]), en.Elementwise("divide", [1024, 2**-10])]
    net = en.Network.from_steps([*steps, ([[1, 1]], [0])], "float32")
    bounds = en.output_bounds(net, [[101325, 2**-10]], "deployed")
    assert 0 < bounds.greatest - bounds.least < 1e-3


def test_plain_float32_relu_networks_lose_little():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 3))
    net, x = en.Network.from_torch(model), torch.randn(50, 2)
    deployed, portable = (en.output_bounds(net, x, under) for under in (None, "portable"))
    assert (deployed.greatest - deployed.least <= 2 * (portable.greatest - portable.least)).all()
    assert_holds(deployed, model(x).detach())


def test_a_network_remembers_that_it_was_imported(tmp_path):
    imported = en.Network.from_torch(nn.Sequential(chain(2.0), nn.Sigmoid()))
    imported.save(tmp_path / "net.safetensors")
    copies = en.load(tmp_path / "net.safetensors"), pickle.loads(pickle.dumps(imported))
    for net in (imported, imported.astype("float16"), *copies):
        assert en.output_bounds(net, [40]).greatest > 1
        assert en.verify(net, [40], [1]).status == "unknown"
        assert (
            "every summation order, with the bias" in en.verify(net, [40], [1], "portable").reason
        )
    written = en.Network.from_steps(imported.steps, "float32")
    assert en.output_bounds(written, [40]).greatest == 1
    assert "correctly rounded sigmoid" in str(en.output_bounds(written, [40]))


def test_deployed_is_only_for_networks():
    with pytest.raises(en.InputError, match="only for questions about a network"):
        en.sum_bounds([1, 2], "float16", under="deployed")
    with pytest.raises(en.InputError, match="its own accumulators"):
        en.Scope("deployed", accumulator="float32")


@pytest.mark.parametrize("runtime", ["PyTorch", "ONNX Runtime"])
def test_a_refutation_says_whether_the_runtime_shows_it(runtime):
    """The sum of 2048 and eight ones is 2048 from left to right in float16, and 2056 in float32."""
    x, layer = [[2048] + [1] * 8], nn.Linear(9, 1, bias=False).half()
    nn.init.ones_(layer.weight)
    model = model_of("y = MatMul(x, w)", "float16", 9, w=np.ones((9, 1)))
    net = en.Network.from_torch(layer) if runtime == "PyTorch" else en.Network.from_onnx(model)
    nn.init.zeros_(layer.weight)

    elsewhere, here = (en.verify(net, x, [target]) for target in (2056, 3000))
    assert (elsewhere.status, elsewhere.shown_by_runtime) == ("refuted", False)
    assert f"{runtime} returns 2056.0, which does not show it" in elsewhere.reason
    assert (here.status, here.shown_by_runtime) == ("refuted", True)
    without_model = en.verify(pickle.loads(pickle.dumps(net)), x, [2056])
    assert without_model.shown_by_runtime is None
    assert "not replayed" in without_model.reason


def test_classes_and_properties_are_replayed(decide):
    weights = np.c_[np.ones(9), np.zeros(9)]
    net = en.Network.from_onnx(model_of("y = Gemm(x, w, b)", "float16", 9, w=weights, b=[0, 2052]))
    tie, turned = en.verify_classes(net, [[2052] + [0] * 8, [2048] + [1] * 8])
    assert (tie.status, tie.shown_by_runtime, turned.status) == ("refuted", True, "refuted")
    double = en.Network.from_torch(chain(2.0))
    assert decide(double, 0, 1, "(>= Y_0 2)").shown_by_runtime is True


def test_the_runtime_settles_an_input_that_only_it_gets_wrong():
    model = model_of("a = Add(x, c) y = Sigmoid(a)", c=0)
    net, x = en.Network.from_onnx(model), np.linspace(-3, 3, 50, dtype=np.float32)[:, None]
    row = np.flatnonzero(net(x) != run(model, x))[0]
    verdict = en.verify(net, x[[row]], net(x[[row]]))
    assert (verdict.status, verdict.execution, verdict.shown_by_runtime) == ("refuted", None, True)
    assert verdict.got == run(model, x[[row]])[0]


def test_probabilities_are_compared_by_their_logits(decide):
    """Output 0 always leads by 0.01, while both probabilities range from almost 0 to 0.5."""
    model = model_of("a = Gemm(x, w, b) y = Softmax(a)", w=[[1, 1, 0]], b=[0.01, 0, 0])
    net = en.Network.from_onnx(model)
    assert "(1 box bounded)" in decide(net, -20, 20, "(>= Y_1 Y_0)").reason
    # Far enough below the third logit, both underflow to zero.
    verdict = decide(net, -200, 20, "(>= Y_1 Y_0)")
    assert (verdict.status, verdict.got[:2].tolist()) == ("refuted", [0, 0])


ERF_GELU = "a = Div(x, c) e = Erf(a) p = Add(e, one) m = Mul(x, p) g = Mul(m, half) y = Neg(g)"
TANH_GELU = (
    "q = Pow(x, three) a = Mul(q, k) s = Add(x, a) u = Mul(s, c) e = Tanh(u) p = Add(e, one) "
    "m = Mul(x, half) g = Mul(m, p) y = Neg(g)"
)


@pytest.mark.parametrize(
    ("text", "constants"),
    [
        (ERF_GELU, {"c": 1.4142}),
        (ERF_GELU, {"c": 1.414222, "one": 1.000009, "half": 0.500004}),
        (TANH_GELU, {"c": 0.79788, "three": 3, "k": 0.044715}),
    ],
)
def test_a_runtime_corrects_the_constants_of_a_gelu(text, constants):
    model = model_of(text, **{"one": 1, "half": 0.5, **constants})
    net, x = en.Network.from_onnx(model), np.linspace(-4, 4, 257, dtype=np.float32)[:, None]
    bounds = en.output_bounds(net, x)
    assert_holds(bounds, run(model, x))
    assert_holds(bounds, net(x))
    assert (bounds.greatest - bounds.least).max() < 2e-4


def spelled_norm(centre="z = Sub(x, u)", quotient="Div(z, s)", keeps=1, power=2):
    text = (
        f"r = Reshape(x, shape) u = ReduceMean<keepdims = {keeps}>(r, last) "
        f"{centre.replace('x', 'r')} q = Pow(z, p) v = ReduceMean<keepdims = {keeps}>(q, last) "
        f"a = Add(v, e) s = Sqrt(a) n = {quotient} m = Mul(n, w) y = Add(m, w)"
    )
    model = model_of(text, width=16, p=power, e=1e-5, w=[1, 2, 3, 4])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    for name, values in {"shape": [1, 4, 4], "last": [-1]}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(values), name))
    return model


@pytest.mark.parametrize(
    "change",
    [
        {"centre": "z = Sub(u, x)"},
        {"quotient": "Div(s, z)"},
        {"power": 4},
        {"keeps": 0},
        {"keeps": 0, "centre": "z = Neg(x)"},
    ],
    ids=str,
)
def test_nodes_that_a_runtime_mistakes_for_a_norm_are_refused(change):
    with pytest.raises(en.InputError, match="may mistake it"):
        en.Network.from_onnx(spelled_norm(**change))


@pytest.mark.parametrize("change", [{}, {"centre": "z = Neg(x)", "power": 4}], ids=str)
def test_other_spelled_norms_open(change):
    model, x = spelled_norm(**change), np.sin(np.arange(16, dtype=np.float32))[None]
    bounds = en.output_bounds(en.Network.from_onnx(model), x)
    assert_holds(bounds, run(model, x).reshape(1, -1))
    assert (bounds.greatest - bounds.least).max() < 1e-4


def test_pooling_may_return_a_finite_value_for_minus_infinity():
    model = model_of("r = Reshape(x, shape) y = GlobalMaxPool(r)", width=4)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([-1, 1, 2, 2]), "shape"))
    net, x = en.Network.from_onnx(model), np.full((1, 4), -np.inf, np.float32)
    assert_holds(en.output_bounds(net, x), run(model, x).reshape(1, 1))
    assert en.output_bounds(net, x).greatest < -1e38
    assert en.output_bounds(net, x, "portable").greatest == -np.inf


@pytest.mark.parametrize(("weight", "mean", "variance"), [(1e10, 1e30, 1), (1e-30, 0, 1e36)])
def test_folding_may_turn_an_infinity_into_nan(weight, mean, variance):
    model, x = nn.BatchNorm1d(1).eval().requires_grad_(False), torch.tensor([[np.inf]])
    assert not en.output_bounds(en.Network.from_torch(model), x).nan_possible.any()
    model.weight.fill_(weight), model.running_mean.fill_(mean), model.running_var.fill_(variance)
    assert model(x).isnan().all()
    assert en.output_bounds(en.Network.from_torch(model), x).nan_possible.all()


def test_a_negative_alpha_leaves_the_envelope_of_celu():
    model, x = nn.CELU(-0.3), torch.linspace(-20, 0, 64)[:, None]
    assert_holds(en.output_bounds(en.Network.from_torch(model, input_shape=(1,)), x), model(x))


def test_a_kernel_may_return_a_tiny_value_where_the_function_underflows():
    bounds = en.output_bounds(en.Network.from_onnx(model_of("y = Exp(x)")), [-200])
    assert bounds.least == 0
    assert 2.0**-122 <= bounds.greatest < 2.0**-120
