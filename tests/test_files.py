import gzip
import tracemalloc

import pytest

import exactnet as en
from exactnet._base.files import read_bytes


def test_a_plain_file_is_refused_by_its_size(tmp_path):
    with (tmp_path / "plain").open("wb") as file:
        file.truncate(2**26 + 1)
    tracemalloc.start()
    with pytest.raises(en.LimitError, match="64 MiB"):
        read_bytes(str(tmp_path / "plain"), 2**26)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_a_packed_file_is_refused_by_its_contents(tmp_path):
    (path := tmp_path / "packed.gz").write_bytes(gzip.compress(bytes(1000)))
    assert read_bytes(str(path), 1000) == bytes(1000)
    with pytest.raises(en.LimitError):
        read_bytes(str(path), 999)
