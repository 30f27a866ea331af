"""The defaults and corners of ONNX's operators, beside ONNX Runtime and ONNX's own evaluator."""

import random
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException

import exactnet as en
from models import in_onnx_runtime, onnx_model
from support import assert_holds, assert_same_values, doubles

X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
FLOAT8 = {17: "float8_e4m3fn", 18: "float8_e4m3fnuz", 19: "float8_e5m2", 20: "float8_e5m2fnuz"}


def scalar_model(text, dtype=np.float32, opset=20):
    """`text` leads from `a`, which is `x` after a layer that changes nothing, to `y`."""
    return onnx_model(f"[n, 1]\n a = MatMul(x, unit) {text}", dtype, opset)


def run(model, x):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]


def quantised(first, second, middle="c = MatMul(q, k)"):
    return onnx_model(f"""[n, 1]
        k = Constant<value = float[1, 1] {{64}}>() p = Cast<{first}>(x) q = Cast<to = 1>(p)
        {middle} r = Cast<{second}>(c) y = Cast<to = 1>(r)""")


@pytest.mark.parametrize("option", ["", ", saturate = 0"])
@pytest.mark.parametrize("code", FLOAT8)
def test_a_cast_to_8_bits_saturates_unless_it_is_told_not_to(code, option):
    model = quantised(*[f"to = {code}{option}"] * 2)
    x = doubles(en.Format(FLOAT8[code]).values()).astype(np.float32)[:, None]
    # Without saturation, ONNX Runtime departs from the standard just past the greatest value.
    y = ReferenceEvaluator(model).run(None, {"x": x})[0] if option else run(model, x)
    assert np.isfinite(y).all() == (not option)
    assert_same_values(en.Network.from_onnx(model)(x), y)


def test_a_constant_saturates_too():
    model = scalar_model("""
        k = Constant<value = float {1000}>() p = Cast<to = 17>(k) q = Cast<to = 1>(p)
        y = Mul(a, q)""")
    assert en.Network.from_onnx(model)([2]).item() == run(model, np.float32([[2]])).item() == 896


@pytest.mark.parametrize("second", ["to = 17, saturate = 0", "to = 19", "to = 10"])
def test_casts_that_differ_are_refused(second):
    with pytest.raises(en.InputError, match="uses both"):
        en.Network.from_onnx(quantised("to = 17", second))


def test_a_replacement_may_not_undo_saturation():
    with pytest.raises(en.InputError, match="overflows as"):
        en.Network.from_onnx(quantised("to = 17", "to = 17"), en.Activation("relu", "e4m3fn"))


@pytest.mark.parametrize(
    ("clip", "dtype", "opset"),
    [
        ("Clip(a)", np.float64, 13),
        ("Clip(a, zero)", np.float32, 13),
        ("Clip(a, zero)", np.float16, 13),
        ("Clip(a, , one)", np.float32, 13),
        ("Clip<min = 0.0>(a)", np.float32, 10),
        ("Clip<max = 1.0>(a)", np.float16, 10),
    ],
)
def test_an_omitted_end_of_a_clip_is_the_greatest_value(clip, dtype, opset):
    model = scalar_model(f"y = {clip}", dtype, opset)
    x = np.array([[-np.inf], [-2], [0.5], [2], [np.inf]], dtype)
    assert_same_values(en.Network.from_onnx(model)(x), run(model, x))


@pytest.mark.parametrize(
    "text",
    [
        "y = Selu(a)",
        "y = Selu<alpha = 2.0, gamma = 0.3>(a)",
        "y = HardSwish(a)",
        "y = HardSigmoid<alpha = 0.16666667>(a)",
        "k = Constant<value = float {1.702}>() c = Cast<to = 11>(k) d = Mul(a, c) s = Sigmoid(d) "
        "y = Mul(a, s)",
    ],
)
def test_float32_constants_stay_so_in_float64(text):
    """ONNX Runtime lacks these kernels. The real constants would differ by about 1e-8."""
    model, x = scalar_model(text, np.float64), np.array([[-2.5], [-1], [0.75], [2]])
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(en.Network.from_onnx(model)(x), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "dtype"), [("y = Div(one, a)", np.float32), ("y = Div(two, a)", np.float16)]
)
def test_a_quotient_is_infinite_at_zero(text, dtype):
    model, x = scalar_model(text, dtype), np.array([[0], [3], [-np.inf]], dtype)
    assert_same_values(en.Network.from_onnx(model)(x), run(model, x))


SIZE = "s = Shape(x) n = Gather(s, first) f = Cast<to = 1>(n)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{SIZE} a = Div(x, f) y = Gemm(a, w)", r"\(Div\).*size of the batch"),
        (f"{SIZE} y = Gemm(x, w, f)", r"\(Gemm\).*size of the batch"),
        ("t = Transpose(x) y = MatMul(x, t)", r"\(MatMul\).*mixes the points"),
        ("a = Gemm(x, w) y = Gather(a, first)", r"\(Gather\).*points of a batch"),
        ("m = ReduceMax(x, first) y = Sub(x, m)", r"\(ReduceMax\).*mixes the points"),
        (
            "s = Shape(x) n = Gather(s, first) k = Constant<value = int64 {8}>() d = Div(n, k) "
            "f = Cast<to = 1>(d) y = Add(x, f)",
            r"\(Add\).*size of the batch",
        ),
    ],
)
def test_an_open_batch_axis_is_not_taken_for_one(text, message):
    with pytest.raises(en.InputError, match=f"with a batch of [0-9]+, node .*{message}"):
        en.Network.from_onnx(onnx_model(text))


@pytest.mark.parametrize(
    "text",
    [
        f"[1, 3]\n {SIZE} a = Add(x, f) c = Gemm(a, w) y = Transpose(c)",
        "a = Gemm(x, w) y = Transpose(a)",
        "t = Transpose(x) y = MatMul(t, v)",
        "k = Constant<value = int64[4] {1, 0, 0, 0}>() t = Transpose(x) y = Pad(t, k)",
        "s = Shape<start = 1>(x) f = Cast<to = 1>(s) a = Div(x, f) y = Gemm(a, w)",
        "[n, 1, 3]\n t = Transpose<perm = [1, 0, 2]>(x) y = MatMul(t, w)",
        "k = Constant<value = int64[2] {1, 3}>() a = Reshape(x, k) y = Gemm(a, w)",
    ],
)
def test_shapes_that_leave_each_point_alone(text):
    model = onnx_model(text)
    shape = [size.dim_value or 1 for size in model.graph.input[0].type.tensor_type.shape.dim]
    expected = [run(model, point.reshape(shape)).ravel() for point in X[:4]]
    np.testing.assert_allclose(en.Network.from_onnx(model)(X[:4]), expected, atol=1e-6)


def test_an_early_dropout_trains_unless_it_is_told_not_to():
    assert en.Network.from_onnx(scalar_model("y = Dropout<is_test = 1>(a)", opset=6))([2]) == 2
    with pytest.raises(en.InputError, match="training mode"):
        en.Network.from_onnx(scalar_model("y = Dropout(a)", opset=6))


def test_a_model_may_be_written_as_text(tmp_path):
    onnx.save(scalar_model("y = Neg(a)"), tmp_path / "net.json")
    assert en.Network.from_onnx(tmp_path / "net.json")([2]) == -2


def test_a_file_above_2_gib_is_refused(tmp_path):
    with open(tmp_path / "net.onnx", "wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(en.LimitError, match="2,048 MiB"):
        en.Network.from_onnx(tmp_path / "net.onnx")


@pytest.mark.parametrize(
    ("text", "opset"),
    [
        ("c = Unsqueeze<axes = [3, 1]>(x) y = Softmax<axis = 3>(c)", 11),
        ("y = Pad<pads = [0, 1, 0, 2], value = 0.1>(x)", 10),
        ("k = Constant<value = float[1, 1, 1] {2}>() c = Pow(x, k) y = Softmax<axis = 2>(c)", 13),
    ],
)
def test_early_opsets_and_added_axes(text, opset):
    model = onnx_model(text, opset=opset)
    np.testing.assert_allclose(en.Network.from_onnx(model)(X), in_onnx_runtime(model, X), atol=1e-6)


def test_what_beta_adds_is_not_rounded_first():
    """The product cancels `beta * c` as float16 has it, and a runtime keeps the rest."""
    x = np.float16([[-0.7 * 2**0.5]])
    model = onnx_model("[n, 1]\n y = Gemm<beta = 0.7>(x, unit, root)", np.float16)
    y = run(model, x)
    assert y != 0
    assert_holds(en.output_bounds(en.Network.from_onnx(model), x), y)


@pytest.mark.parametrize("kind", ["Conv", "MaxPool", "AveragePool"])
def test_drawn_windows_are_those_of_onnx_runtime(kind):
    rng, compared = random.Random(0), 0
    for _ in range(60):
        size, kernel = rng.randint(4, 8), rng.randint(1, 3)
        mode = rng.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
        options = f'auto_pad = "{mode}", kernel_shape = [{kernel}], strides = [{rng.randint(1, 4)}]'
        options += f", dilations = [{rng.choice([1, 1, 2])}]"
        options += f", pads = {rng.choices(range(kernel), k=2)}" * (mode == "NOTSET")
        options += f", ceil_mode = {rng.randrange(2)}" * (kind != "Conv")
        options += f", count_include_pad = {rng.randrange(2)}" * (kind == "AveragePool")
        weights = ", ".join(map(str, [1, 10, 100][:kernel]))
        model = onnx_model(f"""[1, 1, {size}]
            k = Constant<value = float[1, 1, {kernel}] {{{weights}}}>()
            y = {kind}<{options}>(x{", k" * (kind == "Conv")})""")
        x = X.reshape(-1, 10)[:2, :size]
        # ONNX Runtime fails where a pooling would need less than no padding.
        with suppress(en.InputError, RuntimeException):
            ours = en.Network.from_onnx(model)(x)
            np.testing.assert_allclose(ours, in_onnx_runtime(model, x), atol=1e-4, err_msg=options)
            compared += 1
    assert compared >= 40
