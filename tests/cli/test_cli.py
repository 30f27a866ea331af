import importlib
import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main
from support import assert_same_bits

pytestmark = pytest.mark.usefixtures("measured_once")
HALF = en.Format("float16")
TABLE = "x,y\n-1,0.1\n0,inf\n0x1.8p+1,-2.5e3\n"
VALUES = [[-1, np.float16(0.1)], [0, math.inf], [3, -2500]]
CONSTRUCT = "construct table.csv --format float16 --activation gelu -o net.safetensors"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, table=TABLE):
        (tmp_path / "table.csv").write_text(table)
        return main(command.split()), *capsys.readouterr()

    return run


def test_demo():
    result = subprocess.run(
        [sys.executable, "-m", "exactnet", "demo"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    labels = [line.split()[0] for line in result.stdout.splitlines() if line[0] != " "]
    assert labels == ["table", "network", "dense", "time", "ran", "proved"]
    assert "63,487 of 63,487" in result.stdout
    assert 0.1 < float(re.search(r"([\d.]+) MB in float16", result.stdout)[1]) < 3


@pytest.mark.parametrize("runtime", ["", "--runtime onnxruntime"])
def test_the_layout_can_be_chosen(run, runtime):
    table = "".join(f"{x},{x * x % 1999}\n" for x in range(1000))
    default, sparse, compact = (
        json.loads(run(f"{CONSTRUCT} {runtime} {flag} --json", table)[1])
        for flag in ("", "--layout sparse", "--layout compact")
    )
    assert default["widths"] == sparse["widths"]
    assert max(compact["widths"]) < 300 < max(sparse["widths"])
    assert compact["parameters"] == en.load("net.safetensors").parameter_count
    assert run("verify net.safetensors table.csv", table)[0] == 0


def test_construct_then_verify(run):
    status, out, _ = run(CONSTRUCT)
    assert status == 0
    assert "all 3 inputs" in out
    x, y = np.array(VALUES).T
    assert_same_bits(en.load("net.safetensors")(x), y)
    status, out, _ = run("verify net.safetensors table.csv --under pairwise --json")
    assert (status, json.loads(out)["status"]) == (0, "proved")


def test_a_refutation_as_json(run):
    run(CONSTRUCT)
    status, out, _ = run("verify net.safetensors table.csv --json", TABLE.replace("inf", "7"))
    facts = json.loads(out)
    assert status == 1
    assert [facts[key] for key in ("status", "line", "input", "expected", "got")] == [
        "refuted",
        3,
        0,
        7,
        "inf",
    ]
    assert facts["execution"]["order"] == "left-to-right"


def test_several_inputs_and_targets(run):
    table = "0,0,1,2\n0,1,3,4\n1,0,5,6\n"
    assert run(CONSTRUCT + " --inputs 2", table)[0] == 0
    assert en.load("net.safetensors")([[0, 1]]).tolist() == [[3, 4]]
    assert run("verify net.safetensors table.csv", table)[0] == 0
    assert "2 inputs and 2 outputs" in run("verify net.safetensors table.csv")[2]


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (",x,y\n0,2,0.5\n1,3,7\n", ""),
        ("index,x,y\n0,2,0.5\n1,3,7\n", ""),
        ("0,1\n2.0,0.5\n3.0,7.0\n", " --header"),
        ("y,note,x\n0.5,a,2\n7,b,3\n", " --columns x,y"),
        ("0.5,9,2\n7,9,3\n", " --columns 3,1"),
    ],
)
def test_every_command_reads_a_table_alike(run, table, flags):
    assert run(CONSTRUCT + flags, table)[::2] == (0, "")
    status, out, err = run(f"verify net.safetensors table.csv{flags}", table)
    assert (status, "all 2 inputs" in out, err) == (0, True, "")
    assert run(f"eval net.safetensors table.csv{flags}", table) == (0, "y\n0.5\n7.0\n", "")


@pytest.mark.parametrize(
    ("table", "flags", "result"),
    [
        ("0,5\n1,25\n", "", "--decimal"),
        ("0,5\n1,25\n", "--no-header", "--decimal"),
        ("0,5\n1,25\n", "--decimal comma", [0.5, 1.25]),
        ("0,5\n1,25\n", "--decimal point", [0, 1]),
        ("0,5\n3\n", "", "--decimal"),
        ("1.024,5\n", "", "--decimal"),
        ("1.024,5\n", "--decimal comma", "without grouping"),
        ("value\n0,5\n3,25\n", "", "--decimal"),
        ("value\n0,5\n3,25\n", "--header", [0.5, 3.25]),
        ("value\n0,5\n3\n", "", [0.5, 3]),
        ("x,y\n0,5\n3,25\n", "", [0, 3]),
        ("# x,y\n0,5\n3,25\n", "", [0, 3]),
        ("0,5\n3,2.5\n", "", [0, 3]),
        ("y,a\n0,5\n", "", "--columns"),
        ("y\n5\n", "", [5]),
        ("input value\n0.5\n", "", [0.5]),
        (",0\n0,5\n1,6\n", "", [5, 6]),
        ("index,x\n0,5\n1,6\n", "", "--columns"),
        ("0\n2.5\n", "", "--header"),
        ("0,1\n5,6.0\n", "--header --columns 1", "write @1 for the first or @2"),
        ("0,1\n5,6.0\n", "--header --columns @1", [5]),
        ("0,1\n5,6.0\n", "--header --columns @2", [6]),
    ],
)
def test_one_column_of_inputs(run, table, flags, result):
    """The result is the outputs, or a part of the refusal."""
    en.Network([([[1]], [0])], en.Activation("relu", HALF)).save("net.safetensors")
    status, out, err = run(f"eval net.safetensors table.csv {flags}", table)
    if isinstance(result, str):
        assert (status, out, result in err) == (2, "", True)
    else:
        assert (status, list(map(float, out.split()[1:])), err) == (0, result, "")


def test_the_file_of_a_kernel_takes_the_same_options(run, tmp_path):
    x = en.Format("e5m2").from_bits(range(256)).astype(float)
    (tmp_path / "relu.csv").write_text("0,1\n" + "".join(f"{np.maximum(a, 0)},{a}\n" for a in x))
    audit = "audit relu.csv --format e5m2 --reference relu --max-steps 0 --header"
    assert run(f"{audit} --columns 1,0")[0] == 0
    assert run(f"{audit} --columns 0,1")[0] != 0
    construct = "construct table.csv --format e5m2 --activation relu.csv -o net.safetensors"
    assert "--no-kernel-header or --kernel-header" in run(construct, "1,2\n2,1\n")[2]
    assert run(f"{construct} --kernel-header --kernel-columns 1,0", "1,2\n2,1\n")[0] == 0
    assert en.load("net.safetensors").activation([-1, 1]).tolist() == [0, 1]


def test_unknown_is_exit_3(run):
    band = en.Activation.any_of(en.Activation("relu", HALF), en.Activation("identity", HALF))
    en.Network([([[1], [1]], [0, 0]), ([[1, -1]], [0])], band).save("net.safetensors")
    assert run("verify net.safetensors table.csv", "-1,0")[0] == 3
    assert run(CONSTRUCT.replace("gelu", "cosh"))[0] == 3
    assert run("check --format float16 --activation cos --domain 1 2")[0] == 3


def test_check(run):
    assert run("check --format bf16 --activation gelu")[0] == 0
    status, out, _ = run("check --format float16 --activation cos --json")
    assert (status, json.loads(out)["pair"]) == (1, [0, 2.0**-24])
    assert run("check --format e5m2 --activation gaussian --at-infinity nan nan")[0] == 1
    table = "x,y\n0,1\n0x1p-24,2\n65504,3\n"
    assert run(CONSTRUCT.replace("gelu", "cos"), table)[0] == 1


def test_paper_reports_where_it_disagrees(run):
    status, out, _ = run("paper --format e5m2")
    disagreeing = [line.split()[2] for line in out.splitlines() if line.endswith("NO")]
    assert (status, disagreeing) == (0, ["gaussian"])
    assert "Of 19 confirmed claims of universality, 18 are proved by construction" in out


@pytest.mark.parametrize(
    ("command", "table", "message"),
    [
        (CONSTRUCT, "x,y\n1,2\n2049,3\n", 'line 3, column 1: "2049" is not a float16 value'),
        (CONSTRUCT, "1,1e5\n", '"1e5" is beyond the greatest float16 value'),
        (CONSTRUCT, "1,1e-10\n", '"1e-10" is not a float16 value'),
        (CONSTRUCT, "1,two\n3,4\n", 'line 1, column 2: "two" is not a number'),
        (CONSTRUCT, "0x10,1\n", '"0x10" is neither a hex float'),
        (CONSTRUCT, "1,2\n\n3,nan\n", "line 3, column 2 is nan"),
        (CONSTRUCT, "inf,2\n", "line 1, column 1 is inf; inputs must be finite"),
        (CONSTRUCT, "x,y\n0,1\n5,5\n-0,2\n", "lines 2 and 4: 0.0 and -0.0 are one input"),
        (CONSTRUCT, "1,2\n3\n4,5\n", "line 2 has 1 column, but line 1 has 2"),
        (CONSTRUCT.replace("float16", "float4_e2m1fn"), "1,100\n", '"100" is beyond'),
        (CONSTRUCT, "1,50000.00\n", '"50000.00" is not a float16 value'),
        (CONSTRUCT, "a,b,y\n1,2,\n3,4,\n", "line 2, column 3: the cell is empty"),
        (CONSTRUCT, "a,b,y\n1,2\n3,4\n", "names 3 columns, but rows have 2"),
        (CONSTRUCT, "x,y,note\n1,2,fine\n", "choose the columns with --columns"),
        (CONSTRUCT, "x,y\nNA,NA\n1,2\n", 'line 2, column 1: "NA"'),
        (CONSTRUCT, "x,y\n#DIV/0!,#N/A\n1,2\n", 'line 2, column 1: "#DIV/0!"'),
        (CONSTRUCT, "y,x\n1,2\n", "y before x"),
        (CONSTRUCT + " --columns 0,1", TABLE, "no column '0'"),
        (CONSTRUCT, "1\n2\n", "has 1 column;"),
        (CONSTRUCT, "x,y\n", "no rows of numbers"),
        (CONSTRUCT.replace("float16", "float15"), TABLE, "unknown format"),
        (CONSTRUCT.replace("net.safetensors", "table.csv"), TABLE, "the input itself"),
        (CONSTRUCT.replace("net.", "no/net."), TABLE, "no folder"),
        (CONSTRUCT.replace("table.csv", "other.csv"), TABLE, "other.csv: No such file"),
        (CONSTRUCT + " --under nothing", TABLE, "--under takes"),
        ("construct table.csv", TABLE, "required: --format"),
        ("verify table.csv table.csv", TABLE, "cannot load table.csv"),
    ],
)
def test_bad_input_is_exit_2(run, tmp_path, command, table, message):
    status, out, err = run(command + " --json", table)
    assert status == 2
    assert message in err
    assert message in json.loads(out)["error"]
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("table.csv", table)]


def test_rounding_on_request_reports_what_it_merges(run):
    status, _, err = run(CONSTRUCT + " --round", "2048,1\n2049,1\n0.12345678,5\n")
    assert (status, "lines 1 and 2: 2048.0 and 2049.0 both become 2048.0" in err) == (0, True)
    status, _, err = run(CONSTRUCT + " --round", "2048,1\n2049,2\n")
    assert (status, "rounding merges 1" in err, "two targets" in err) == (2, True, True)


def test_building_for_a_runtime_then_export_and_eval(run):
    assert run(CONSTRUCT + " --runtime onnxruntime")[0] == 0
    assert run("export net.safetensors -o net.onnx") == (0, "wrote net.onnx\n", "")
    assert run("eval net.safetensors table.csv --order pairwise")[1].split()[2:] == [
        "inf",
        "-2500.0",
    ]
    assert "may drop roundings" in run("export net.safetensors -o plain.onnx --plain")[2]
    assert run("export net.onnx -o net.onnx")[0] == run("export net.onnx -o net.txt")[0] == 2

    en.Network([([[1, 1, 1]], [0])], en.Activation("relu", HALF)).to_onnx("sum.onnx", check=False)
    status, out, _ = run("eval sum.onnx table.csv --bounds --json", "2048,1,1")
    facts = json.loads(out)
    assert (status, facts["y"], facts["least"], facts["greatest"]) == (
        0,
        [[2048]],
        [[2048]],
        [[2050]],
    )
    assert run("export sum.onnx -o sum.pt")[0] == 0


@pytest.fixture
def module(tmp_path):
    def write(source):
        (tmp_path / "mine.py").write_text(source)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("mine", None)


def test_bounds_state_what_they_assume_and_take_another_activation(run, module):
    """A sigmoid that is one step off moves outputs that no order of summation can move."""
    layers = [([[1, 1], [-1, -1]], [0, 0]), ([[2, -1], [-1, 1], [1, -1]], [0, 0, 0])]
    en.Network(layers, en.Activation("sigmoid", "float32")).to_onnx("net.onnx", check=False)
    command, point = "eval net.onnx table.csv --bounds portable", "0,0.25"
    right = [float.fromhex(y) for y in ("0x1.5f80ccp-1", "-0x1.fd5998p-4", "0x1.fd5998p-4")]
    facts = json.loads(run(f"{command} --json", point)[1])
    assert facts["y"] == facts["least"] == facts["greatest"] == [right]
    text = run(command, point)[1]
    assert "3 of 3 outputs are proved not to vary" in text
    assert all(assumption in text for assumption in facts["assumptions"])
    assert "assume that the activation is sigmoid, correctly rounded" in text
    assert "results are rounded to float32. A runtime that drops roundings between nodes" in text

    # These two results give the outputs that were seen in ONNX Runtime.
    seen = [float.fromhex(y) for y in ("0x1.5f80c8p-1", "-0x1.fd5988p-4", "0x1.fd5988p-4")]
    facts = json.loads(run("eval net.onnx table.csv --bounds --json", point)[1])
    assert np.less_equal(facts["least"], seen).all()
    assert np.less_equal(seen, facts["greatest"]).all()
    high, low = float.fromhex("0x1.1fd598p-1"), float.fromhex("0x1.c054cep-2")
    module(f"import numpy\ndef kernel(x): return numpy.where(x > 0, {high}, {low}).astype(x.dtype)")
    facts = json.loads(run(f"{command} --json --activation mine:kernel", point)[1])
    assert facts["y"] == facts["least"] == facts["greatest"] == [seen]
    assert "correctly rounded" not in facts["assumptions"][0]
    assert run("eval net.onnx table.csv --activation relu", point)[1].split()[1] == "0.5,-0.25,0.25"


AUDIT = "audit mine:kernel --format e5m2 --reference identity --max-steps 0"


@pytest.mark.parametrize("source", ["exit(0)", "def kernel(x): raise SystemExit(0)"])
def test_a_kernel_that_exits_passes_no_gate(run, module, source):
    module(source)
    assert run(AUDIT)[0] == 2


def test_what_a_kernel_prints_stays_out_of_the_json(run, module):
    module("print('imported')\ndef kernel(x): print('called'); return x.copy()")
    status, out, err = run(f"{AUDIT} --json")
    assert (status, json.loads(out)["misrounded"]) == (0, 0)
    assert "imported\ncalled" in err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{AUDIT} --save mine.py", "is the input itself"),
        (f"{AUDIT} --save a.png --plot a.png", "need different files"),
        (AUDIT.replace("mine", "mine.py"), "as in mine:kernel"),
        (CONSTRUCT.replace("safetensors", "onnx"), "exactnet export"),
        (CONSTRUCT.replace("gelu", "mine:kernel --runtime torch"), "its own kernel"),
        (f"{CONSTRUCT} --inputs 0", "at least one input column"),
        ("verify net.pt table.csv", "Network.from_torch"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(run, module, command, message, tmp_path):
    module(source := "def kernel(x): return x.copy()")
    status, _, err = run(command)
    assert (status, message in err) == (2, True)
    assert {file.name for file in tmp_path.glob("*.*")} == {"mine.py", "table.csv"}
    assert (tmp_path / "mine.py").read_text() == source


def test_an_integer_that_only_prints_like_a_value_is_refused(run):
    status, _, err = run(CONSTRUCT, "1,65500\n2,2048\n")
    assert (status, "the nearest is 65504.0; to accept that, pass --round" in err) == (2, True)
    status, _, err = run("sums 1000.0 1 --format e5m2")
    assert (status, "the nearest is 1024.0" in err) == (2, True)


def test_a_number_that_the_format_lacks_names_the_flag_that_rounds_it(run):
    status, _, err = run(CONSTRUCT, "1,0.123456\n2,3\n")
    assert (status, err.endswith("to accept that, pass --round (round=True)\n")) == (2, True)
    assert run(f"{CONSTRUCT} --round", "1,0.123456\n2,3\n")[0] == 0
    assert "--round" not in run(CONSTRUCT, "1,1e9\n2,3\n")[2]

    np.save("table.npy", [[1, 0.123456], [2, 3]])
    command = CONSTRUCT.replace("table.csv", "table.npy")
    assert "round it with --round" in run(command)[2]
    assert run(f"{command} --round")[0] == 0


def test_rounding_to_nan_is_reported_as_an_overflow(run):
    _, _, err = run(CONSTRUCT.replace("float16", "e4m3fn --round"), "1,500\n")
    assert 'line 1, column 2: "500" is beyond the greatest float8_e4m3fn value' in err
