"""What a release pickled loads in every later one, wherever the classes have moved."""

import json
import pickle
import subprocess
import sys
import tarfile

import pytest

from pickle_samples import SAMPLES, observed
from support import DATA

with tarfile.open(DATA / "pickles-1.tar.xz") as archive:
    RELEASED = {entry.name: archive.extractfile(entry).read() for entry in archive}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_released_pickle_behaves_as_it_did(name):
    recorded = json.loads(RELEASED[f"{name}.json"])
    loaded = pickle.loads(RELEASED[f"{name}.pickle"])
    assert observed(loaded) == recorded


@pytest.mark.parametrize("name", ["activations", "audit", "bounds", "networks", "runtimes"])
def test_a_released_pickle_loads_where_nothing_was_imported_before(name):
    script = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    contents = RELEASED[f"{name}.pickle"]
    subprocess.run([sys.executable, "-c", script], input=contents, check=True)
