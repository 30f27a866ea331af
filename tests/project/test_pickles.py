"""What a release pickled loads in every later one, wherever the classes have moved."""

import io
import json
import pickle
import subprocess
import sys
import tarfile

import pytest

from pickle_samples import observed
from support import DATA

RELEASED = {}
for release in ("pickles-1", "pickles-2"):
    with tarfile.open(DATA / f"{release}.tar.xz") as archive:
        RELEASED |= {f"{release}/{it.name}": archive.extractfile(it).read() for it in archive}
NAMES = [name.removesuffix(".json") for name in RELEASED if name.endswith(".json")]


class NotingUnpickler(pickle.Unpickler):
    """Notes the modules of this package that a pickle names."""

    def __init__(self, contents):
        super().__init__(io.BytesIO(contents))
        self.modules = set()

    def find_class(self, module, name):
        if module.startswith("exactnet"):
            self.modules.add(module)
        return super().find_class(module, name)


@pytest.mark.parametrize("name", NAMES)
def test_a_released_pickle_behaves_as_it_did_and_is_pickled_again_under_public_names(name):
    recorded = json.loads(RELEASED[f"{name}.json"])
    loaded = pickle.loads(RELEASED[f"{name}.pickle"])
    assert observed(loaded) == recorded

    # Observing has filled its caches, so whatever they hold is in this pickle too.
    again = NotingUnpickler(pickle.dumps(loaded))
    assert observed(again.load()) == recorded
    assert again.modules - {"exactnet.paper"} == {"exactnet"}


@pytest.mark.parametrize("name", ["activations", "audit", "bounds", "networks", "runtimes"])
def test_a_released_pickle_loads_where_nothing_was_imported_before(name):
    script = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    contents = RELEASED[f"pickles-1/{name}.pickle"]
    subprocess.run([sys.executable, "-c", script], input=contents, check=True)
