"""`exactnet verify` with a VNN-LIB property."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import exactnet as en
from exactnet._base import deadline
from exactnet._cli import main, options
from models import NNET

# In float16 their sum is 2048 from left to right, and 2050 from right to left.
POINT = [(2048, 2048), (1, 1), (1, 1)]


def vnnlib(box, violation):
    lines = [f"(declare-const X_{index} Real)" for index in range(len(box))]
    lines += [f"(assert (<= {low} X_{index} {high}))" for index, (low, high) in enumerate(box)]
    return "\n".join([*lines, "(declare-const Y_0 Real)", f"(assert {violation})"])


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    en.Network.from_steps([([[1, 1, 1]], [0])], "float32").to_onnx("sum.onnx", check=False)

    def verify(flags="", box=POINT, violation="(<= Y_0 2049)", files="sum.onnx p.vnnlib"):
        Path("p.vnnlib").write_text(vnnlib(box, violation))
        return main(f"verify {files} {flags}".split()), *capsys.readouterr()

    return verify


def test_the_answer_depends_on_the_format_and_the_scope(verify):
    status, out, _ = verify()
    assert (status, out.splitlines()[1].split()[0]) == (0, "proved")
    assert verify("--format float16 --under right-to-left")[0] == 0
    status, out, _ = verify("--format float16 --json")
    facts = json.loads(out)
    assert (status, facts["status"], facts["format"]) == (1, "refuted", "float16")
    assert (facts["input"], facts["got"]) == ([2048, 1, 1], [2048])
    assert "execution" in facts


def test_the_form_of_the_competition(verify):
    assert verify("--vnncomp")[:2] == (0, "unsat\n")
    status, out, err = verify("--vnncomp", violation="(<= Y_0 2050)")
    assert (status, out) == (1, "sat\n((X_0 2048.0)\n (X_1 1.0)\n (X_2 1.0)\n (Y_0 2050.0))\n")
    assert "refuted" in err


@pytest.mark.parametrize("kind", ["real", "float32"])
def test_a_query_of_version_2_gets_its_own_variables(verify, kind):
    Path("q.vnnlib").write_text(f"""(vnnlib-version <2.0>)
        (declare-network f (declare-input in {kind} [1, 3]) (declare-output sum {kind} []))
        (assert (and (== in[0,0] 0.5) (== in[0,1] -2) (== in[0,2] 4) (> sum 0)))""")
    expected = f"sat\nin {kind} [1,3]\n0.5\n-2.0\n4.0\nsum {kind} []\n2.5\n"
    assert verify("--vnncomp", files="sum.onnx q.vnnlib")[:2] == (1, expected)


def test_sat_needs_a_violation_that_onnx_runtime_shows(verify):
    """The file is float32, where the sum is 2050 in every order."""
    status, out, err = verify("--vnncomp --format float16")
    assert (status, out) == (3, "unknown\n")
    assert "refuted" in err
    en.Network.from_steps([([[1, 1, 1]], [0])], "float16").save("net.safetensors")
    assert verify("--vnncomp", files="net.safetensors p.vnnlib")[:2] == (3, "unknown\n")


def test_a_counterexample_lies_in_the_real_box(verify):
    out = verify("--vnncomp", [(0.1, 0.1), (0, 0), (0, 0)])[1]
    assert out.startswith("sat\n((X_0 0.1)\n")
    assert float(out.split()[-1].strip(")")) == float(np.float32(0.1))


def test_a_counterexample_is_written_exactly(verify):
    """Any shorter decimal lies outside this box."""
    digits = "0.00000010000000116860974230803549289703369140625"
    out = verify("--vnncomp", [(digits, digits), (0, 0), (0, 0)])[1]
    assert out == f"sat\n((X_0 {digits})\n (X_1 0.0)\n (X_2 0.0)\n (Y_0 {digits}))\n"


def test_time_runs_out(verify):
    """The output is zero but for rounding, which bounds show only on small boxes."""
    weights = np.random.default_rng(0).normal(size=(20, 12)).astype(np.float32)
    layers = [(np.r_[weights, weights], np.zeros(40)), ([[1] * 20 + [-1] * 20], [0])]
    en.Network(layers, en.Activation("relu", "float32")).save("net.safetensors")
    question = [(-1, 1)] * 12, "(>= Y_0 0.01)", "net.safetensors p.vnnlib"
    assert verify("--timeout 0.05 --vnncomp", *question)[:2] == (3, "timeout\n")


def test_opening_the_network_counts_towards_the_timeout(verify, monkeypatch):
    """On this clock, only that takes any time."""
    opened, network = [], options.network
    monkeypatch.setattr(options, "network", lambda it: opened.append(it) or network(it))
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: 1000 * len(opened)))
    assert verify("--timeout 999 --vnncomp")[:2] == (3, "timeout\n")
    assert verify("--timeout 1999 --vnncomp")[:2] == (0, "unsat\n")


def test_an_nnet_file_and_a_compressed_property(verify):
    """At (0, 1) the layers give 0.75. With the normalisation, the network gives -10.5."""
    Path("net.nnet").write_text(NNET)
    text = vnnlib([(0, 0), (1, 1)], "(<= Y_0 0)")
    Path("p.vnnlib.gz").write_bytes(gzip.compress(text.encode()))
    assert verify("--no-normalize", files="net.nnet p.vnnlib.gz")[0] == 0
    assert verify("--vnncomp", files="net.nnet p.vnnlib.gz")[1].endswith("(Y_0 -10.5))\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"flags": "--round"}, "--round is for a table"),
        ({"flags": "--no-header"}, "--header is for a table"),
        ({"flags": "--timeout 0", "files": "sum.onnx t.csv"}, "--timeout is for a .vnnlib file"),
        ({"flags": "--vnncomp", "files": "sum.onnx t.csv"}, "--vnncomp is for a .vnnlib file"),
        ({"flags": "--timeout -1"}, "timeout"),
        ({"flags": "--timeout nan"}, "timeout"),
        ({"flags": "--vnncomp", "box": POINT[:2]}, "X_2 without a lower bound"),
        ({"box": POINT * 2}, "the network has no X_3"),
        ({"files": "sum.onnx absent.vnnlib"}, "absent.vnnlib: No such file"),
    ],
)
def test_bad_input_gives_no_result(verify, arguments, message):
    status, out, err = verify(**arguments)
    assert (status, out) == (2, "")
    assert message in err
