"""The instructions that no measurement covers, beside `mmasim`, which models them.

`python tests/matmul/instructions.py [DRAWS]` compares the two, and needs `mmasim` from the group
`bench`. With `--record` it saves that model's first results, which the tests replay.
"""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

import exactnet as en

RECORD = Path(__file__).parents[1] / "data/mmasim.npz"
RECORDED_DRAWS = 200
DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "xf32": np.float32,
    "fp8": ml_dtypes.float8_e4m3fnuz,
    "bf8": ml_dtypes.float8_e5m2fnuz,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "ue8m0": ml_dtypes.float8_e8m0fnu,
    "ue4m3": ml_dtypes.float8_e4m3fn,
}
MODELS = {
    "mi100": ("MFMA", "CDNA1"),
    "mi200": ("MFMA", "CDNA2"),
    "mi300x": ("MFMA", "CDNA3"),
    "ada": ("MMA", "Ada Lovelace"),
    "h200": ("WGMMA", "Hopper"),
    "b200": ("TCGen05MMA", "Blackwell"),
}


def draw(rng, dtype, shape):
    """Each row lies around an exponent of its own, which may be any. Some values are zero."""
    info, rows = ml_dtypes.finfo(dtype), (shape[0], 1)
    least, top = int(np.log2(float(info.smallest_subnormal))), int(np.log2(float(info.max)))
    centres = np.where(rng.rand(*rows) < 0.6, rng.randint(least, top + 2, rows), 0)
    exponents = centres - (rng.rand(*shape) * rng.choice([1, 4, 30], rows)).astype(int)
    values = rng.choice([-1, 1], shape) * (1 + rng.rand(*shape)) * 2.0**exponents
    values[rng.rand(*shape) < rng.choice([0, 0.1, 0.9, 0.98], rows)] = 0
    return values.clip(-float(info.max), float(info.max)).astype(dtype)


@dataclass(frozen=True)
class Instruction:
    engine: str
    name: str
    terms: int
    of_a: str
    of_b: str
    of_scales: str | None = None
    block: int | None = None

    def operands(self, count):
        """Those of two instructions in a row. numpy never changes the draws of `RandomState`."""
        rng, shape = np.random.RandomState(0), (count, 2 * self.terms)
        a, b = (draw(rng, DTYPES[it], shape) for it in (self.of_a, self.of_b))
        # Some products cancel, which shows what was kept of the others.
        cancels = rng.rand(count) < 0.3
        a[cancels, 1::4], b[cancels, 1::4] = a[cancels, 0::4], -b[cancels, 0::4]
        scales, size = [], np.abs(a.astype(float) * b.astype(float)).max(axis=1)
        for _ in range(2 * bool(self.block)):
            dtype = DTYPES[self.of_scales]
            values = np.abs(draw(rng, dtype, (count, shape[1] // self.block)).astype(float))
            least = float(ml_dtypes.finfo(dtype).smallest_subnormal)
            scales.append(np.fmax(values, least).astype(dtype))
            size = size * scales[-1][:, 0].astype(float)
        near = (rng.randn(count) * size * 2.0 ** rng.randint(-30, 30, count)).clip(-1e38, 1e38)
        anywhere = draw(rng, np.float32, (count, 1))[:, 0]
        return a, b, np.where(rng.rand(count) < 0.7, near, anywhere).astype(np.float32), scales

    def arguments(self, count):
        """`a`, `b`, and the options that `matmul` and `matmul_bounds` share."""
        a, b, c, scales = self.operands(count)
        options = {"bias": c[:, None, None], "result": "float32", "scale_block": self.block}
        if scales:
            options |= {"scale_a": scales[0][:, None], "scale_b": scales[1][:, :, None]}
        return a[:, None], b[:, :, None], options

    def ours(self, count):
        a, b, options = self.arguments(count)
        under = en.Execution(engine=self.engine, bias_position="first")
        return en.matmul(a, b, under, **options).ravel()

    def theirs(self, count):
        import torch
        from mmasim import amd, nv_ptx

        def tensor(array):
            bits, width = array.view(f"i{array.itemsize}"), ml_dtypes.finfo(array.dtype).bits
            if width >= 8:
                return torch.tensor(bits).view(getattr(torch, array.dtype.name))
            codes = torch.tensor(bits).view(torch.uint8)
            is_packed = self.terms == 64
            return codes[:, ::2] << 4 | codes[:, 1::2] if is_packed else codes << (6 - width)

        kind, chip = MODELS[self.engine]
        kind += "BlockScale" * bool(self.block)
        model = getattr(amd if kind == "MFMA" else nv_ptx, kind)(chip, self.name)
        a, b, c, scales = self.operands(count)
        total = torch.tensor(c)
        for half in zip(*(np.split(it, 2, axis=1) for it in (a, b, *scales)), strict=True):
            x, y, *of_half = map(tensor, half)
            total = model.dpa(x, y, total, *of_half)
        return total.numpy()


def instructions():
    yield Instruction("mi100", "f32_32x32x8f16", 8, "f16", "f16")
    yield Instruction("mi100", "f32_32x32x4bf16", 4, "bf16", "bf16")
    yield Instruction("mi200", "f32_32x32x8f16", 8, "f16", "f16")
    yield Instruction("mi200", "f32_32x32x8bf16_1k", 8, "bf16", "bf16")
    for it, terms in [("f16", 16), ("bf16", 16), ("xf32", 8)]:
        yield Instruction("mi300x", f"f32_16x16x{terms}_{it}", terms, it, it)
    for a, b in itertools.product(["fp8", "bf8"], repeat=2):
        yield Instruction("mi300x", f"f32_16x16x32_{a}_{b}", 32, a, b)
    yield Instruction("ada", "m16n8k32.f32.e4m3.e5m2.f32", 32, "e4m3", "e5m2")
    yield Instruction("h200", "m64n8k32.f32.e5m2.e4m3", 32, "e5m2", "e4m3")
    for a, b in itertools.product(["e5m2", "e4m3", "e3m2", "e2m3", "e2m1"], repeat=2):
        yield Instruction("b200", f"m64n8k32.kind::f8f6f4.f32.{a}.{b}", 32, a, b)
        if (a, b) != ("e2m1", "e2m1"):
            name = f"m128n8k32.kind::mxf8f6f4.block32.f32.{a}.{b}.ue8m0"
            yield Instruction("b200", name, 32, a, b, "ue8m0", 32)
    for kind, block, it in [
        ("mxf4", 32, "ue8m0"),
        ("mxf4nvf4", 16, "ue8m0"),
        ("mxf4nvf4", 16, "ue4m3"),
    ]:
        name = f"m128n8k64.kind::{kind}.block{block}.f32.e2m1.e2m1.{it}"
        yield Instruction("b200", name, 64, "e2m1", "e2m1", it, block)


INSTRUCTIONS = {f"{it.engine} {it.name}": it for it in instructions()}

if __name__ == "__main__":
    if "--record" in sys.argv:
        results = {name: it.theirs(RECORDED_DRAWS) for name, it in INSTRUCTIONS.items()}
        np.savez_compressed(RECORD, names=list(results), results=list(results.values()))
        sys.exit()
    draws, differing = int(sys.argv[1]) if sys.argv[1:] else 20_000, 0
    for name, instruction in INSTRUCTIONS.items():
        ours, theirs = instruction.ours(draws), instruction.theirs(draws)
        wrong = int(((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))).sum())
        print(f"{name:72}{np.isfinite(theirs).sum():7} finite{wrong:7} differ", flush=True)
        differing += wrong
    sys.exit(differing > 0)
