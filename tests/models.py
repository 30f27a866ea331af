"""Small models, written as exporters and people write them."""

import numpy as np
import onnx
import onnxruntime

# The body of a graph from `x` to `y`. Its first line may give the shape of `x`.
CHAINS = {
    "layers in a row": "a = Gemm(x, w, b) c = MatMul(a, u) y = Gemm<transB = 1>(c, v)",
    "a final activation": "a = MatMul(x, w) c = Add(b, a) d = Relu(c) e = MatMul(d, u) y = Relu(e)",
    "a leading Sub and Flatten": """[1, 1, 1, 3]
        a = Sub(x, mean) c = Flatten(a) d = MatMul(c, w) e = Add(d, b) y = Relu(e)""",
    "Reshape": """[n, 1, 3]
        k = Constant<value = int64[2] {-1, 3}>() a = Reshape(x, k) y = Gemm(a, w, b)""",
    "a computed Reshape": """[n, 3, 1]
        s = Shape(x) n = Gather(s, first) k = Concat<axis = 0>(n, rest) a = Reshape(x, k)
        y = Gemm(a, w, b)""",
    "MatMul(W, x)": """[3]
        t = Transpose(w) a = MatMul(t, x) c = Add(a, b) d = Relu(c) y = MatMul(v, d)""",
    "MatMul(W, x) on a column": """[3, 1]
        t = Transpose(w) a = MatMul(t, x) d = Relu(a) y = MatMul(v, d)""",
    "shifts and scales": """
        a = Sub(mean, x) c = Div(a, deviation) d = Gemm(c, w, b) e = Mul(d, b) f = Neg(e)
        y = Add(f, half)""",
    "Scaler": """
        a = ai.onnx.ml.Scaler<offset = [1.0, 2.0, 3.0], scale = [0.1, 0.2, 0.3]>(x)
        c = Cast<to = 1>(a) y = MatMul(c, w)""",
    "Clip and Dropout": "a = Gemm(x, w) c = Clip(a, half, root) d = Dropout(c) y = Gemm(d, u)",
    "LeakyRelu": "a = Gemm(x, w, b) c = LeakyRelu<alpha = 0.1>(a) y = Gemm(c, u, b)",
    "Max": "a = Gemm(x, w, b) c = Max(a, zero) y = Gemm(c, u, b)",
    "BatchNormalization": """
        a = Gemm(x, w, b) c = BatchNormalization(a, scale, shift, b, variance) y = Gemm(c, u)""",
    "two activations": "a = Gemm(x, w, b) c = Tanh(a) d = Gemm(c, u, b) y = Sigmoid(d)",
    "GELU": """
        a = Gemm(x, w, b) c = Div(a, root) d = Erf(c) e = Add(d, one) f = Mul(a, e)
        g = Mul(f, half) y = Gemm(g, u)""",
    "Mish": "a = Gemm(x, w, b) c = Softplus(a) d = Tanh(c) e = Mul(a, d) y = Gemm(e, u)",
    "HardSigmoid": "a = Gemm(x, w, b) c = HardSigmoid(a) y = Gemm(c, u)",
}

_SQUARE = "a = Gemm(x, w, b) k = Constant<value = int64[4] {-1, 1, 2, 2}>() c = Reshape(a, k)"
_AXIS = "k = Constant<value = int64[1] {1}>()"
GRAPHS = {
    "a formula": "a = Gemm(x, w, b) c = Sin(a) d = Pow(c, two) e = Add(a, d) y = Gemm(e, u)",
    "two branches": "a = Gemm(x, w) c = MatMul(x, w) d = Tanh(c) y = Add(a, d)",
    "a gate": "a = Gemm(x, w) s = Mul(a, b) t = Tanh(s) y = Mul(a, t)",
    "Concat": "a = Gemm(x, w) y = Concat<axis = 1>(a, x)",
    "Pad": "k = Constant<value = int64[4] {0, 1, 0, 0}>() a = Pad(x, k, half) y = Gemm(a, u)",
    "Split": "a = Gemm(x, w) c, d = Split<axis = 1, num_outputs = 2>(a) y = Max(c, d)",
    "an inner Softmax": "a = Gemm(x, w) s = Softmax(a) y = Gemm<transB = 1>(s, v)",
    "a Gemm with factors": "y = Gemm<alpha = 0.3, beta = 1.7>(x, w, b)",
    "a Gemm of three values": "a = Gemm(x, w) y = Gemm<alpha = 2.0, beta = 0.1>(a, u, a)",
    "CastLike": """k = Constant<value = int64 {255}>() c = CastLike(k, x) a = Div(x, c)
        d = CastLike(a, w) y = Gemm(d, w)""",
    "PRelu": "a = Gemm(x, w) y = PRelu(a, b)",
    "LayerNormalization": "a = Gemm(x, w, b) y = LayerNormalization(a, scale, shift)",
    "an RMS norm in nodes": f"""{_AXIS} a = Gemm(x, w, b) c = Pow(a, two) d = ReduceMean(c, k)
        e = Add(d, half) f = Sqrt(e) g = Reciprocal(f) y = Mul(a, g)""",
    "Conv": f"""{_SQUARE} s = Constant<value = int64[4] {{4, 1, 2, 2}}>() f = Reshape(u, s)
        y = Conv<pads = [1, 0, 0, 1]>(c, f, b)""",
    "pooling": f"""{_SQUARE} d = MaxPool<kernel_shape = [1, 2]>(c)
        y = AveragePool<kernel_shape = [2, 1], pads = [1, 0, 0, 0]>(d)""",
    "a product": f"{_SQUARE} t = Transpose<perm = [0, 1, 3, 2]>(c) y = MatMul(c, t)",
}
MODELS = CHAINS | GRAPHS

# y = 10 * (relu(a + 2b) - 3 * relu(0.5 - a) + 0.25) + 7, for a = (x0 - 1) / 2, b = (x1 + 2) / 4.
NNET = """// A comment, with a comma
2,2,1,2,
2,2,1,
0,
-8.0,-8.0,
8.0,8.0,
1.0,-2.0,7.0,
2.0,4.0,10.0,
1.00000e+00,2.00000e+00,
-1.00000e+00,0.00000e+00,
0.00000e+00,
5.00000e-01,
1.00000e+00,-3.00000e+00,
2.50000e-01,
"""


def constants(dtype=np.float32):
    rng = np.random.default_rng(1)
    shapes = {"w": (3, 4), "b": 4, "v": (1, 4), "u": (4, 4), "mean": 3, "scale": 4, "shift": 4}
    floats = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    floats |= {"deviation": rng.uniform(0.5, 2, 3), "variance": rng.uniform(0.5, 2, 4)}
    floats |= {"zero": 0, "half": 0.5, "one": 1, "two": 2, "root": 2**0.5, "unit": [[1]]}
    positions = {"first": np.int64([0]), "rest": np.int64([-1])}
    return {name: np.asarray(values, dtype) for name, values in floats.items()} | positions


def onnx_model(text, dtype=np.float32, opset=20):
    """The text may use the `constants` by name."""
    shape, text = text.split("\n", 1) if text.startswith("[") else ("[n, 3]", text)
    kind = {"float16": "float16", "float32": "float", "float64": "double"}[np.dtype(dtype).name]
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : {opset}, "ai.onnx.ml" : 3]> '
        f"mlp ({kind}{shape} x) => ({kind}[] y) {{ {text} }}"
    )
    used = {name for node in model.graph.node for name in node.input}
    for name, values in constants(dtype).items():
        if name in used:
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


def in_onnx_runtime(model, x, options=None):
    """The first output, with a row for each point. They run one at a time, in the model's shape."""
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    (port,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in port.shape]
    return np.array([session.run(None, {port.name: it.reshape(shape)})[0].ravel() for it in x])
