import gc
import json
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import exactnet as en
import support
from exactnet._activation import capture as _capture
from exactnet._cli import main
from exactnet._interop.runtimes import launchers

_MEASURED = {}

# Idle threads that spin would starve the other test processes.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("KMP_BLOCKTIME", "0")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where exports run, such as cuda")


def pytest_configure(config):
    support.includes_slow_tier = "not slow" not in config.option.markexpr


def pytest_collection_finish():
    # Otherwise each full garbage collection goes through all of PyTorch and JAX.
    gc.freeze()


@pytest.fixture
def device(request):
    return request.config.getoption("--device")


@pytest.fixture
def measured_once(monkeypatch):
    """Tests that change no setting of a runtime share what was measured of it in 16 bits."""

    def share(owner, name):
        measure = getattr(owner, name)

        def shared(*arguments):
            if en.Format(arguments[-1]).bits > 16:
                return measure(*arguments)
            key = name, arguments, tuple(_capture._LAYOUTS)
            if key not in _MEASURED:
                _MEASURED[key] = measure(*arguments)
            return _MEASURED[key]

        monkeypatch.setattr(owner, name, shared)

    share(launchers.TorchLauncher, "capture")
    share(launchers.OnnxLauncher, "capture")
    share(en.Runtime, "scope")


@pytest.fixture
def long_arrays_only(monkeypatch):
    """A capture spends most of its time on short arrays, which tests of other things can skip."""
    monkeypatch.setattr(
        _capture, "_LAYOUTS", [each for each in _capture._LAYOUTS if not each.is_short]
    )


@pytest.fixture(params=["soft", "portable", "avx2", "avx512"])
def backend(request):
    if request.param not in en.available_backends():
        pytest.skip(f"this CPU has no {request.param}")
    en.set_backend(request.param)
    yield request.param
    en.set_backend(None)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, after saving some arrays there."""
    monkeypatch.chdir(tmp_path)

    def run(line, **arrays):
        for name, array in arrays.items():
            np.save(name, array)
        return main([*line.split(), "--json"]), json.loads(capsys.readouterr().out)

    return run
