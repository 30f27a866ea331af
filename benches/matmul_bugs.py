"""Right kernels and planted bugs, before `assert_matmul` and `torch.testing.assert_close`.

`python benches/matmul_bugs.py`. The real operands are the inputs and weights of the down
projections of SmolLM2-135M-Instruct, which is loaded from the Hugging Face hub. Each has 1,536
terms, so longer sums join those of several layers. FP8 operands have a scale for each row and
column, and a bfloat16 result. Formats may be given as arguments, to run only those.
"""

import itertools
import sys
from collections import Counter
from contextlib import suppress
from functools import cache

import jax
import numpy as np
import onnx.parser
import onnxruntime
import torch
from harness import print_table
from transformers import AutoModelForCausalLM, AutoTokenizer

import exactnet as en
from exactnet._matmul.claim import MAX_EXCESS, Claim
from exactnet._matmul.product import Product

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = (
    "The order of a sum decides how its terms are rounded, so two correct programs seldom return "
    "the same bits. A test must still tell their small differences from a real mistake, such as a "
    "term that is left out, and it has to do so for long sums as well as for short ones. In 1985 a "
    "standard fixed each single operation, but it left the order to the programmer."
)
SIDE, LENGTHS = 64, [512, 1536, 4096, 16384]
FORMATS = ["float32", "float16", "bfloat16", "float8_e4m3fn"]
ENGINES = ["v100", "a100", "ada", "h100", "b200", "mi100", "mi200", "mi300x"]
WIDE = en.Execution(accumulator="float32")
WITHOUT_ENGINES = en.Scope("any-order", accumulator="float32")


@cache
def real_operands():
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, use_kernels=False)
    seen = []
    for layer in model.model.layers:
        layer.mlp.down_proj.register_forward_pre_hook(
            lambda module, x: seen.append((x[0][0, :SIDE], module.weight[:SIDE].detach()))
        )
    with torch.no_grad():
        model(**AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt"))
    inputs, weights = (torch.cat(each, 1).numpy() for each in zip(*seen, strict=True))
    return inputs, weights.T


def operands(source, k):
    if source == "real":
        a, b = real_operands()
        return a[:, :k], b[:k]
    rng = np.random.default_rng(k)
    return rng.normal(size=(SIDE, k)), rng.normal(size=(k, SIDE))


def tensor(array):
    bits = torch.from_numpy(np.ascontiguousarray(array).view(f"i{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


def on_onnx_runtime(a, b):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        product (float[m, k] a, float[k, n] b) => (float[m, n] c) { c = MatMul(a, b) }"""
    model = onnx.parser.parse_model(text).SerializeToString()
    return onnxruntime.InferenceSession(model).run(None, {"a": a, "b": b})[0]


class Case:
    def __init__(self, source, name, k):
        a, b = operands(source, k)
        self.name, self.k, self.scales, fmt = name, k, {}, en.Format(name)
        self.result = en.Format("bfloat16") if fmt.bits == 8 else fmt
        if fmt.bits == 8:
            of_a, of_b = (
                np.float32(abs(x).max(axis, keepdims=True) / fmt.greatest)
                for x, axis in ((a, 1), (b, 0))
            )
            a, b, self.scales = a / of_a, b / of_b, {"scale_a": of_a, "scale_b": of_b}
        self.a, self.b = fmt.round(a), fmt.round(b)

    def sums(self, terms=slice(None), multiply=np.matmul):
        """In float32, before the last rounding."""
        a, b = self.a[:, terms].astype(np.float32), self.b[terms].astype(np.float32)
        return self.scaled(np.asarray(multiply(a, b)))

    def scaled(self, sums):
        return sums * self.scales.get("scale_a", 1) * self.scales.get("scale_b", 1)

    def under(self, execution):
        return en.matmul(self.a, self.b, execution, result="float32", **self.scales)

    def parts(self, count):
        size = self.k // count
        return [self.sums(slice(start, start + size)) for start in range(0, self.k, size)]

    def right_kernels(self):
        a, b = tensor(self.a), tensor(self.b)
        if self.scales:
            of_a, of_b = map(tensor, self.scales.values())
            c = torch._scaled_mm(a, b.T.contiguous().T, of_a, of_b, out_dtype=torch.bfloat16)
            yield "PyTorch", c.float().numpy()
        else:
            yield "PyTorch", (a @ b).float().numpy()
        yield "NumPy", self.sums()
        sums = jax.numpy.matmul(self.a, self.b, preferred_element_type="float32")
        yield "JAX", self.scaled(np.asarray(sums))
        yield "ONNX Runtime", self.sums(multiply=on_onnx_runtime)
        yield "one running sum", self.under(WIDE)
        yield "split-K in float32", sum(self.parts(8))
        # In float32, an engine is the bug TF32.
        for engine in ENGINES if self.name != "float32" else []:
            for order in ["left-to-right", "blocks(128)"]:
                with suppress(en.InputError):
                    yield f"{engine}, {order}", self.under(en.Execution(order, engine=engine))

    def bugs(self):
        right, middle = self.sums(), self.k // 2
        yield "zeros", 0 * right
        yield "a lost term", right - self.sums(slice(middle, middle + 1))
        yield "a lost tail", self.sums(slice(self.k - 8))
        skipped = right.copy()
        skipped[16:32, 32:48] -= self.sums(slice(middle, middle + 32))[16:32, 32:48]
        yield "a tile that skips a block", skipped
        yield "a scale of 1.004", right * np.float32(1.004)
        if self.name != "float32":
            yield "a truncated result", self.result.round(right, "toward-zero")
        short = en.Format("float16" if self.name == "float16" else "bfloat16")
        total = np.zeros_like(right)
        for part in self.parts(self.k // 16):
            total = np.float32(short.round(total + part))
        yield "a 16-bit accumulator", total
        yield "16-bit partial sums", sum(np.float32(short.round(it)) for it in self.parts(4))
        if self.name == "float32":
            for operands in ["tf32", "bfloat16"]:
                yield f"{operands} for float32", self.under(en.Execution(operands=operands))

    def judge(self, values, under):
        """The excess of the values once they are rounded, and which tests reject them.

        This is `assert_matmul`, but with its verdict in place of an exception.
        """
        c = self.result.round(values)
        exact = self.scaled(self.a.astype(np.float64) @ self.b.astype(np.float64))
        product = Product.of(self.a, self.b, None, None, self.result, **self.scales)
        claim = Claim(product, c, under, MAX_EXCESS)
        verdict = claim.verdict(wants_execution=False)
        return verdict.excess, {
            "assert_close": is_not_close(c, self.result.round(exact)),
            "the bounds alone": verdict.status == "refuted",
            "assert_matmul": claim.fails(verdict),
        }


def is_not_close(c, expected):
    try:
        torch.testing.assert_close(tensor(c), tensor(expected))
    except AssertionError:
        return True
    return False


def measure(name, tally, greatest):
    for source, k in itertools.product(["real", "random"], LENGTHS):
        case = Case(source, name, k)
        for kind, results in {"right": case.right_kernels(), "bug": case.bugs()}.items():
            for label, values in results:
                excess, rejections = case.judge(values, None)
                tally[name, kind, "all"] += 1
                tally.update((name, kind, test) for test in rejections if rejections[test])
                if kind == "right":
                    greatest[name] = max(greatest[name], excess)
                if rejections["assert_matmul"] == (kind == "right"):
                    print(f"misjudged: {source} {name}, K = {k}, {label}, excess {excess:.3g}")
                    again = case.judge(values, WITHOUT_ENGINES)[1]["assert_matmul"]
                    tally[name, kind, "without engines"] += again


if __name__ == "__main__":
    tally, greatest = Counter(), Counter()
    names = [name for name in FORMATS if name in sys.argv] or FORMATS
    for name in names:
        measure(name, tally, greatest)
    tests = ["assert_close", "the bounds alone", "assert_matmul"]
    print_table(
        ["right kernels rejected", "of", *tests, "greatest excess"],
        (
            [name, *(tally[name, "right", it] for it in ["all", *tests]), f"{greatest[name]:.2f}"]
            for name in names
        ),
    )
    print()
    print_table(
        ["planted bugs caught", "of", *tests, "more, in a scope without engines"],
        (
            [name, *(tally[name, "bug", it] for it in ["all", *tests, "without engines"])]
            for name in names
        ),
    )
