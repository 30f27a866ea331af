"""Standard output and error may be closed or full. Neither may look like a refutation."""

import json
import os
import subprocess
import sys

import pytest

import exactnet as en
from exactnet._cli import _COMMANDS, main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")

WARNS = "eval net close.csv --round"
COMMANDS = {
    "construct": "construct table.csv --format e5m2 --activation relu -o new",
    "verify": "verify net table.csv",
    "eval": "eval net table.csv",
    "export": "export net -o copy.safetensors",
    "check": "check --format e5m2 --activation cos",
    "audit": "audit relu --format e5m2 --reference relu",
    "sums": "sums 1 2 --format float16",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("x,y\n1,1\n2,2\n")
    (tmp_path / "close.csv").write_text("1\n1.01\n")
    en.Network([([[1]], [0])], en.Activation("relu", "e5m2")).save("net")


def shell(line, unbuffered=""):
    script = f'set -o pipefail; exactnet() {{ "$PYTHON" -m exactnet "$@"; }}; {line}'
    variables = os.environ | {"PYTHON": sys.executable, "PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=variables)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        *COMMANDS.values(),
        *(f"{command} --json" for command in COMMANDS.values()),
        *(f"{name} --help" for name in _COMMANDS),
        "--version",
    ],
)
def test_every_command_notices_a_full_output(command, monkeypatch, capsys):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert main(command.split()) == 5
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "line", ["--help > /dev/full", "--version >&-", f"{WARNS} --json > /dev/full 2>&1"]
)
def test_the_process_ends_quietly(line):
    assert shell(f"exactnet {line}") == (5, "", "")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_stops_early(unbuffered, tmp_path):
    (tmp_path / "table.csv").write_text("0.1875\n" * 40_000)
    assert shell("exactnet eval net table.csv | head -1", unbuffered) == (5, "y\n", "")


@pytest.mark.parametrize("redirection", ["2> /dev/full", "2>&-"])
def test_lost_messages_change_neither_the_status_nor_the_output(redirection):
    status, out, _ = shell(f"exactnet {WARNS} --json {redirection}")
    assert (status, len(json.loads(out)["warnings"])) == (0, 1)
    assert shell(f"exactnet verify net missing.csv {redirection}") == (2, "", "")


def test_a_name_that_the_output_cannot_encode():
    line = "PYTHONIOENCODING=ascii exactnet export net -o \u00e9.safetensors"
    assert shell(line) == (0, "wrote \\xe9.safetensors\n", "")


def test_a_table_from_a_pipe():
    assert shell("cat table.csv | exactnet eval net /dev/stdin") == (0, "y\n1.0\n2.0\n", "")
