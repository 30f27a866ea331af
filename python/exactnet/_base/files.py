"""Reading a file, which may be compressed, and turning its bytes into text."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator

import webencodings

from .errors import InputError, LimitError


def read_bytes(path: str, most: int) -> bytes:
    """The contents, unpacked if the name ends in `.gz`. They may be `most` bytes long."""
    too_long = LimitError(f"{path} is larger than the limit, {most // 2**20:,} MiB")
    is_packed = path.lower().endswith(".gz")
    if not is_packed and os.path.getsize(path) > most:
        raise too_long
    # What is packed, or comes through a pipe, shows its size only as it is read.
    contents = bytearray()
    with gzip.open(path) if is_packed else open(path, "rb") as file:
        try:
            while len(contents) <= most and (piece := file.read(2**20)):
                contents += piece
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} cannot be unpacked: {error}") from None
    if len(contents) > most:
        raise too_long
    return bytes(contents)


def read_text(path: str, most: int) -> str:
    return "".join(decode([read_bytes(path, most)], path))


def decode(pieces: Iterable[bytes], path: str) -> Iterator[str]:
    """UTF-8, or what a byte-order mark says, with line feeds for all line ends.

    Only headings and comments go beyond ASCII, so bytes of another encoding are replaced.
    """
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    for text in webencodings.iter_decode(pieces, "utf-8", errors="replace")[0]:
        if "\0" in text:
            raise InputError(f"{path} is not text in UTF-8, or in UTF-16 with a byte-order mark")
        yield line_ends.decode(text)
    yield line_ends.decode("", final=True)
