"""Time `check_universal` on whole formats, for every named activation. Prints a Markdown table."""

import sys
import time

from harness import TEN, print_table

import exactnet as en

OTHERS = ["gelu_tanh", "cos", "cosh", "one_plus_square", "gaussian"]


def cell(name, fmt):
    start = time.perf_counter()
    verdict = en.check_universal(en.Activation(name, fmt))
    return f"{verdict.method or verdict.status}, {time.perf_counter() - start:.2f} s"


if __name__ == "__main__":
    formats = sys.argv[1:] or ["float16", "bfloat16", "float32"]
    rows = ([name, *(cell(name, fmt) for fmt in formats)] for name in TEN + OTHERS)
    print_table(["activation", *formats], rows)
