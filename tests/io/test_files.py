import gzip
import tracemalloc

import pytest

import exactnet as en
from exactnet._base.files import decode, read_bytes, read_text

TEXT = "caf\u00e9\r\n1\r2\n\r"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_text_is_the_same_in_each_encoding_and_however_it_is_cut(mark, encoding, tmp_path):
    contents = (mark + TEXT).encode(encoding)
    (tmp_path / "text").write_bytes(contents)
    assert read_text(str(tmp_path / "text"), 100) == "caf\u00e9\n1\n2\n\n"
    assert "".join(decode((bytes([byte]) for byte in contents), "")) == "caf\u00e9\n1\n2\n\n"


def test_a_row_may_be_longer_than_what_is_decoded_at_once(tmp_path):
    row = [index % 2000 for index in range(1, 30_000)]
    (tmp_path / "table").write_bytes(f"{str(row)[1:-1]}\r\n".encode("utf-16"))
    x, y = en.read_table(tmp_path / "table", "float16")
    assert [*x[0], *y] == row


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
