"""Each way of installing, in a new environment outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses bin/")]
ROOT = Path(__file__).parent.parent


def built(folder, *command):
    subprocess.run(
        [sys.executable, "-m", "maturin", *command, "--out", folder], cwd=ROOT, check=True
    )
    return next(folder.iterdir())


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_installs_and_runs_the_demo(kind, tmp_path):
    sources = {
        "wheel": lambda: built(tmp_path / "dist", "build", "--release", "--locked"),
        "sdist": lambda: built(tmp_path / "dist", "sdist"),
        "git": lambda: f"git+{ROOT.as_uri()}",
    }
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([programs / "pip", "install", sources[kind]()], cwd=tmp_path, check=True)
    assert b"63,487 of 63,487" in subprocess.check_output(
        [programs / "exactnet", "demo"], cwd=tmp_path
    )
