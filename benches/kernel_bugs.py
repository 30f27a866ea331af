"""Right kernels and planted bugs, before `assert_kernel`, `assert_close` and `allclose`.

`python benches/kernel_bugs.py`. Kernels may be named as arguments, to run only those; with `speed`
it only times one large attention. The two usual tests compare with the reference's result in
float64, rounded to the kernel's dtype. `allclose` has both tolerances at 0.01.
"""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import onnx.parser
import onnxruntime
import torch
from harness import in_own_process, peak_mib, print_table

import exactnet as en

sys.path.append(str(Path(__file__).parents[1] / "tests" / "kernels"))
from planted import CASES, EPSILON, Kernels

LENGTHS, DTYPES = [128, 1024, 8192], [torch.float32, torch.float16, torch.bfloat16]
TESTS = ["allclose", "assert_close", "the bounds alone", "assert_kernel"]


def jax_attention(q, k, v, mask):
    q, k, v = (it.swapaxes(1, 2) for it in (q, k, v))
    return jax.nn.dot_product_attention(q, k, v, mask=mask[None, None]).swapaxes(1, 2)


def in_float32(function):
    """As JAX models call these. In 16 bits JAX rounds each step, which the references do not."""

    def call(*inputs):
        wide = (it if it.dtype == jnp.int32 else it.astype(jnp.float32) for it in inputs)
        return function(*wide).astype(inputs[0].dtype)

    return call


IN_JAX = {
    "softmax": in_float32(jax.nn.softmax),
    "log_softmax": in_float32(jax.nn.log_softmax),
    "logsumexp": in_float32(lambda x: jax.nn.logsumexp(x, -1)),
    "cross_entropy": in_float32(lambda x, at: -jax.nn.log_softmax(x)[jnp.arange(len(x)), at]),
    "attention": jax_attention,
    "variance": lambda x: x.var(-1),
    "layer_norm": in_float32(lambda x, w, b: jax.nn.standardize(x, epsilon=EPSILON) * w + b),
    "rms_norm": in_float32(lambda x, w: x * jax.lax.rsqrt((x * x).mean(-1)[:, None] + EPSILON) * w),
    "gated": in_float32(lambda gate, x: jax.nn.gelu(gate, approximate=False) * x),
    "convolution": lambda x, w: jax.lax.conv(x, w, (1, 1), "VALID"),
    "epilogue": in_float32(lambda x, w, b: jax.nn.gelu(x @ w.T + b, approximate=False)),
}
IN_ONNX = {
    "softmax": "y = Softmax(a)",
    "log_softmax": "y = LogSoftmax(a)",
    "logsumexp": "last = Constant<value_ints = [1]>() y = ReduceLogSumExp<keepdims = 0>(a, last)",
    "cross_entropy": 'y = SoftmaxCrossEntropyLoss<reduction = "none">(a, b)',
    "attention": "y = Attention(a, b, c, d)",
    "layer_norm": f"y = LayerNormalization<epsilon = {EPSILON:.5f}>(a, b, c)",
    "rms_norm": f"y = RMSNormalization<epsilon = {EPSILON:.5f}>(a, b)",
    "gated": "gate = Gelu(a) y = Mul(gate, b)",
    "convolution": "y = Conv(a, b)",
    "epilogue": "sum = Gemm<transB = 1>(a, b, c) y = Gelu(sum)",
}


def on_jax(function, inputs):
    return np.asarray(jax.jit(function)(*map(jnp.from_dlpack, (it.clone() for it in inputs))))


def on_onnx_runtime(nodes, inputs):
    arrays = dict(zip("abcd", (it.numpy() for it in inputs), strict=False))
    types = {name: it.dtype.name.replace("float32", "float") for name, it in arrays.items()}
    arguments = ", ".join(f"{types[name]}{list(it.shape)} {name}" for name, it in arrays.items())
    text = f"""<ir_version: 11, opset_import: ["" : 23]>
        kernel ({arguments}) => ({types["a"]}[] y) {{ {nodes} }}"""
    model = onnx.parser.parse_model(text).SerializeToString()
    return onnxruntime.InferenceSession(model).run(None, arrays)[0]


def compiled(name):
    """Afresh, since PyTorch stops compiling a function that it has met in many forms."""
    torch.compiler.reset()
    return torch.compile(CASES[name].reference, dynamic=True, fullgraph=True)


def right_kernels(name, dtype, inputs):
    yield "PyTorch", CASES[name].reference(*inputs)
    yield "compiled", compiled(name)(*inputs)
    yield "by blocks", Kernels(dtype).run(name, *inputs)
    if name in IN_JAX:
        yield "JAX", on_jax(IN_JAX[name], inputs)
    # ONNX Runtime has no bfloat16 kernels.
    if name in IN_ONNX and dtype != torch.bfloat16:
        yield "ONNX Runtime", on_onnx_runtime(IN_ONNX[name], inputs)


def fails(test, *arguments):
    try:
        test(*arguments)
    except AssertionError:
        return True
    return False


def measure(name, length, dtype, tally, greatest):
    case = CASES[name]
    inputs = case.inputs(length, dtype)
    expected = case.reference(*(it.double() if it.dtype == dtype else it for it in inputs)).to(
        dtype
    )
    right = Kernels(dtype).run(name, *inputs)
    bugs = ((bug, Kernels(dtype, bug).run(name, *inputs)) for bug in case.bugs(dtype))
    for kind, results in {"right": right_kernels(name, dtype, inputs), "bug": bugs}.items():
        for label, result in results:
            if not torch.is_tensor(result):
                result = torch.tensor(result.astype(np.float32)).to(dtype)
            verdict = en.check_kernel(case.reference, inputs, result)
            rejections = {
                "allclose": not torch.allclose(result, expected, 0.01, 0.01),
                "assert_close": fails(torch.testing.assert_close, result, expected),
                "the bounds alone": verdict.status == "refuted",
                "assert_kernel": fails(en.testing.assert_kernel, case.reference, inputs, result),
                "all": True,
                "that change no bit": torch.equal(result, right),
            }
            tally.update((dtype, kind, test) for test in rejections if rejections[test])
            if kind == "right":
                greatest[dtype] = max(greatest[dtype], verdict.excess)
            if rejections["assert_kernel"] == (kind == "right"):
                print(f"misjudged: {name}, {length}, {dtype}, {label}, excess {verdict.excess:.3g}")


def time_attention():
    inputs = torch.randn(3, 1, 8, 2048, 64).bfloat16().unbind()
    attention = torch.nn.functional.scaled_dot_product_attention
    result, start = attention(*inputs), time.perf_counter()
    en.testing.assert_kernel(attention, inputs, result)
    return time.perf_counter() - start, peak_mib()


def print_rejections(names):
    tally, greatest = Counter(), Counter()
    for name, length, dtype in itertools.product(names, LENGTHS, DTYPES):
        measure(name, length, dtype, tally, greatest)
    print_table(
        ["right kernels rejected", "of", *TESTS, "greatest excess"],
        (
            [it, *(tally[it, "right", test] for test in ["all", *TESTS]), f"{greatest[it]:.2f}"]
            for it in DTYPES
        ),
    )
    print()
    columns = ["all", "that change no bit", *TESTS]
    print_table(
        ["planted bugs caught", "of", *columns[1:]],
        ([it, *(tally[it, "bug", test] for test in columns)] for it in DTYPES),
    )


if __name__ == "__main__":
    # This comes first, since on Linux a child's peak memory starts from that of its parent.
    if "speed" in sys.argv or len(sys.argv) == 1:
        seconds, mebibytes = in_own_process(time_attention)
        print(f"Attention with 8 heads of 2,048 by 64: {seconds:.1f} s, {mebibytes:.0f} MiB\n")
    if "speed" not in sys.argv:
        print_rejections([name for name in CASES if name in sys.argv] or CASES)
