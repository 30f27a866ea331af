"""Each way of installing, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import exactnet

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="uses bin/")]
ROOT = Path(__file__).parents[2]
# Each with some words that it must print. None needs an optional package.
COMMANDS = {
    "demo": "63,487 of 63,487",
    "construct table.csv --format float16 --activation gelu -o net.safetensors": "proved",
    "verify net.safetensors table.csv": "proved",
    "verify net.safetensors property.vnnlib --vnncomp": "unsat",
    "eval net.safetensors table.csv": "-0.5",
    "export net.safetensors -o copy.safetensors": "copy.safetensors",
    "check --format float16 --activation relu": "proved",
    "audit numpy:tanh --format float16 --reference tanh": "tanh",
    "sums 2048 1 1 --format float16": "2050",
    "matmul run.npz:a run.npz:a run.npz:c": "proved",
    "reveal numpy:matmul --format float16 --shape 2 8 2": "bit for bit",
    "paper": "0 are undecided",
}


def write_inputs(folder):
    (folder / "table.csv").write_text("1,7\n2,-0.5\n")
    (folder / "property.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (>= X_0 1)) (assert (<= X_0 1)) (assert (< Y_0 7))"
    )
    np.savez(folder / "run.npz", a=np.float32([[1, 2], [3, 4]]), c=np.float32([[7, 10], [15, 22]]))


def built(folder, *command):
    subprocess.run(
        [sys.executable, "-m", "maturin", *command, "--out", folder], cwd=ROOT, check=True
    )
    return next(folder.iterdir())


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_it_installs_and_runs_each_command(kind, tmp_path):
    sources = {
        "wheel": lambda: built(tmp_path / "dist", "build", "--release", "--locked"),
        "sdist": lambda: built(tmp_path / "dist", "sdist"),
        "git": lambda: f"git+{ROOT.as_uri()}",
    }
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([programs / "pip", "install", sources[kind]()], cwd=tmp_path, check=True)
    write_inputs(tmp_path)
    for command, words in COMMANDS.items():
        line = [programs / "exactnet", *command.split()]
        assert words in subprocess.check_output(line, cwd=tmp_path, text=True), command


def lowest_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return dict(requirement.split(">=") for group in groups for requirement in group)


# Tests that between them reach each dependency in each way that the package uses it.
USES_OF_DEPENDENCIES = [
    "audit/test_audit.py::test_the_command",
    "activation/test_capture.py::test_a_jax_function",
    "activation/test_capture.py::test_jax_settings_of_a_block_reach_the_threads_that_call_a_kernel",
    "activation/test_capture.py::test_a_kernel_keeps_the_pytorch_settings_that_it_was_captured_under",
    "analysis/test_cluster.py::test_a_cluster_that_loses_a_worker_gives_the_local_result",
    "project/test_host.py::test_progress_shows_on_a_terminal_and_ctrl_c_ends_the_command",
    "io/test_files.py",
    "interop/test_import.py",
    "arithmetic/test_order.py::test_the_numpy_order_is_numpys",
    "arithmetic/test_order.py::test_numpy_before_2_3_adds_up_buffers",
    "project/test_pickles.py::test_a_released_pickle_loads_where_nothing_was_imported_before"
    "[networks]",
    "project/test_progress.py",
    "interop/test_runtime_settings.py",
    "interop/test_runtimes.py::test_every_target_at_every_batch_size[onnxruntime-bfloat16-tanh]",
    "interop/test_runtimes.py::test_sparse_exports_spread_an_overflow_as_dense_ones_do",
    "interop/test_torch_files.py",
]


def test_the_lowest_declared_versions_work(tmp_path):
    pins, folder = lowest_versions(), tmp_path / "environment"
    if shutil.which("micromamba"):
        # PyPI's PyTorch brings several gigabytes of GPU libraries, and conda-forge's does not.
        create = ["micromamba", "create", "--yes", "--quiet", "-p", folder, "-c", "conda-forge"]
        subprocess.run(
            [*create, "python=3.12", "pip", f"pytorch-cpu=={pins.pop('torch')}"], check=True
        )
    else:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python, tools = folder / "bin" / "python", ["gmpy2", "hypothesis", "pytest", "safetensors"]
    exact = [f"{name}=={version}" for name, version in pins.items()]
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--no-compile", *exact, *tools], check=True
    )

    # The native module keeps to the stable ABI, so the one that is built serves there too.
    shutil.copytree(Path(exactnet.__file__).parent, tmp_path / "package" / "exactnet")
    tests = [f"tests/{name}" for name in USES_OF_DEPENDENCIES]
    # Old packages call what has been deprecated since, and PyTorch 2.4 warns of its own loading.
    quiet = ["-Wignore::DeprecationWarning", "-Wignore:You are using `torch.load`:FutureWarning"]
    # On a busy machine, a worker of Dask takes longer to restart than it is given by default.
    patience = {"DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "10m"}
    subprocess.run(
        [python, "-m", "pytest", "-v", "--tb=short", *quiet, *tests],
        cwd=ROOT,
        env=os.environ | patience | {"PYTHONPATH": str(tmp_path / "package")},
        check=True,
    )
