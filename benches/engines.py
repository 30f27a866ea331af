"""The engines beside dot products that were measured on real tensor cores.

`python benches/engines.py FOLDER`. The measurements are by Faizan Khattak and Mantas Mikaitis
(arXiv 2512.07004; `model_validation` in github.com/north-numerical-computing/MATLAB-tensor-core).
FOLDER has them as files named like `H100_fp16.npz`. Each holds the bit patterns, as float32, of
`a`, `b` and `c`, and of `a·b + c` with a float32 accumulator (`d32`) and perhaps float16 (`d16`).
"""

import sys
from pathlib import Path

import numpy as np
from harness import print_table

import exactnet as en

FORMATS = {"fp16": "float16", "bf16": "bfloat16", "tf32": "float32"}
FORMATS |= {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}


def compare(path):
    engine, operands = path.stem.split("_")
    arrays = {name: bits.view(np.float32) for name, bits in np.load(path).items()}
    a, b, c = arrays["a"][:, None], arrays["b"][:, :, None], arrays["c"][:, None, None]
    # These were measured from zero, and their d16 with an instruction that widens the operands.
    if engine == "H100" and operands in ("e4m3", "e5m2"):
        c = np.zeros_like(c)
        del arrays["d16"]
    for key, wide in {"d32": "float32", "d16": "float16"}.items():
        if key in arrays:
            under = en.Execution(engine=engine, accumulator=wide, bias_position="first")
            got = en.matmul(a, b, under, c.astype(wide), FORMATS[operands], wide)
            same = got.ravel().astype(np.float32).view(np.uint32) == arrays[key].view(np.uint32)
            yield engine, operands, wide, same.size, same.size - same.sum()


if __name__ == "__main__":
    rows = [row for path in sorted(Path(sys.argv[1]).glob("*.npz")) for row in compare(path)]
    print_table(["GPU", "operands", "accumulator", "cases", "differ"], rows)
    sys.exit(not rows or any(row[-1] for row in rows))
