"""Decide public VNN-LIB benchmarks in floating point, under the default scope. Prints Markdown.

Each subfolder of the folder is one benchmark. It holds ONNX networks and properties, which may be
gzipped, and `instances.csv` with the columns `network`, `property` and `published`. That is the
answer in real arithmetic: "unsat", "sat" or "open".
"""

import argparse
import csv
import gzip
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import peak_mib, print_table

import exactnet as en

IN_REALS = {"unsat": "proved", "sat": "refuted"}


def unpacked(path, scratch):
    if path.suffix != ".gz":
        return path
    copy = scratch / path.stem
    copy.write_bytes(gzip.decompress(path.read_bytes()))
    return copy


def decide(folder, instance, timeout):
    """The verdict and the seconds that it took, reading the files included."""
    with tempfile.TemporaryDirectory() as scratch:
        names = instance["network"], instance["property"]
        network, path = (unpacked(folder / name, Path(scratch)) for name in names)
        start = time.perf_counter()
        net = en.Network.from_onnx(network)
        left = max(0, timeout - (time.perf_counter() - start))
        verdict = en.verify_property(net, path, timeout=left)
        seconds = time.perf_counter() - start
    if verdict.execution is not None:
        np.testing.assert_array_equal(net([verdict.input], verdict.execution)[0], verdict.got)
    return verdict, seconds


def summary(name, results):
    statuses, seconds = [status for status, _ in results], [each for _, each in results]
    counts = [statuses.count(status) for status in ("proved", "refuted", "unknown")]
    return [name, len(results), *counts, f"{max(seconds):.1f} s", f"{sum(seconds):.0f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the benchmarks to run (all)")
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--every", type=int, default=1, help="the step of a sample")
    options = parser.parse_args()
    found = sorted(path.parent.name for path in options.folder.glob("*/instances.csv"))

    results, findings = {}, []
    for name in options.names or found:
        with (options.folder / name / "instances.csv").open(encoding="utf-8") as file:
            instances = list(csv.DictReader(file))[:: options.every]
        for instance in instances:
            verdict, seconds = decide(options.folder / name, instance, options.timeout)
            results.setdefault(name, []).append((verdict.status, seconds))
            row = [name, instance["network"], instance["property"], instance["published"]]
            print(*row, verdict.status, f"{seconds:.2f}", file=sys.stderr)
            if verdict.status not in ("unknown", IN_REALS.get(instance["published"])):
                findings.append([*row, verdict.status, verdict.shown_by_runtime])

    results["all"] = [each for group in results.values() for each in group]
    headings = ["benchmark", "instances", "proved", "refuted", "unknown", "slowest", "total"]
    print_table(headings, (summary(*group) for group in results.items()))
    print(f"\nThe peak memory was {peak_mib():.0f} MiB.")
    print(f"{len(findings)} answers differ from the published ones, or are new.\n")
    if findings:
        headings = ["benchmark", "network", "property", "published", "here", "shown by the runtime"]
        print_table(headings, findings)


if __name__ == "__main__":
    main()
