"""Decide the ACAS Xu instances of VNN-COMP 2021 in floating point. Prints Markdown tables.

The folder holds the networks, the properties, and `instances.csv` with the columns `network`,
`property` and `in_real_arithmetic`, which is "holds" or "violated".
"""

import argparse
import csv
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import print_table

import exactnet as en

TIMEOUT = 116
IN_REALS = {"holds": "proved", "violated": "refuted"}


def decide(network, path, options):
    """The verdict and the seconds that it took, reading the files included."""
    start = time.perf_counter()
    net = en.Network.from_onnx(network).astype(options.format)
    under = en.Scope(options.under, accumulator=options.accumulator)
    verdict = en.verify_property(net, path, under, options.timeout)
    seconds = time.perf_counter() - start
    if verdict.status == "refuted":
        np.testing.assert_array_equal(net([verdict.input], verdict.execution)[0], verdict.got)
    return verdict, seconds


def marabou(program, network, path):
    start = time.perf_counter()
    command = [program, network, path, f"--timeout={TIMEOUT}", "--verbosity=0"]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT).stdout
    except subprocess.TimeoutExpired:
        lines = ""
    answer = next((word for word in lines.splitlines() if word in ("sat", "unsat")), "no answer")
    return f"{answer}, {time.perf_counter() - start:.1f} s"


def summary(name, results):
    statuses, seconds = [verdict.status for verdict, _ in results], [each for _, each in results]
    counts = [statuses.count(status) for status in ("proved", "refuted", "unknown")]
    return [name, *counts, f"{max(seconds):.1f} s", f"{sum(seconds):.1f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--under", default="deployed")
    parser.add_argument("--accumulator")
    parser.add_argument("--timeout", type=float, default=TIMEOUT)
    parser.add_argument("--format", default="float32")
    parser.add_argument("--marabou", metavar="PROGRAM", help="also run it on a sample")
    parser.add_argument("--every", type=int, default=24, help="the sample's step")
    options = parser.parse_args()
    with (options.folder / "instances.csv").open(encoding="utf-8") as file:
        instances = list(csv.DictReader(file))

    by_property, findings, beside = defaultdict(list), [], []
    for index, instance in enumerate(instances):
        names = instance["network"], instance["property"]
        files = [options.folder / name for name in names]
        verdict, seconds = decide(*files, options)
        by_property[instance["property"]].append((verdict, seconds))
        if verdict.status != IN_REALS[instance["in_real_arithmetic"]]:
            findings.append([*names, instance["in_real_arithmetic"], verdict])
        if options.marabou and index % options.every == 0:
            ours = f"{verdict.status}, {seconds:.2f} s"
            beside.append([*names, ours, marabou(options.marabou, *files)])

    groups = {**by_property, "all": [each for group in by_property.values() for each in group]}
    headings = ["property", "proved", "refuted", "unknown", "slowest", "total"]
    print_table(headings, (summary(*group) for group in groups.items()))
    print(f"\n{len(findings)} answers are unknown, or differ from those in real arithmetic.\n")
    if findings:
        print_table(["network", "property", "in real arithmetic", "here"], findings)
    if beside:
        print_table(["network", "property", "exactnet", "Marabou"], beside)


if __name__ == "__main__":
    main()
