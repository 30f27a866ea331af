"""Each activation in each format: the verdict on the whole format, and a network's size.

The size is for random targets at every value up to 8 bits, and at 1,000 random values above.
"""

import numpy as np
from harness import TEN, print_table

import exactnet as en

NAMES = "e2m1fn e2m3fn e3m2fn e3m4 float8_e4m3 e4m3fn e4m3fnuz e5m2 e5m2fnuz f16 bf16 tf32 f32 f64"
FORMATS = [en.Format(name) for name in NAMES.split()]
FORMATS.insert(6, en.Format("e4m3fn", overflow="saturate"))


def cell(name, fmt):
    activation, rng = en.Activation(name, fmt), np.random.default_rng(0)
    verdict = en.check_universal(activation)
    if verdict.status == "refuted":
        return "refuted"
    x = fmt.from_bits(rng.integers(0, 2**fmt.bits, 1000, dtype=np.uint64)).astype(float)
    x = fmt.values() if fmt.bits <= 8 else np.unique(x[np.isfinite(x)])
    net = en.construct(x, rng.permutation(x), activation)
    mark = {"construction": "", "theorem-5": "†", None: " unknown"}[verdict.method]
    return f"{net.depth} / {net.weight_count / len(x):.0f}{mark}"


if __name__ == "__main__":
    print_table(["format", *TEN], ([fmt, *(cell(name, fmt) for name in TEN)] for fmt in FORMATS))
