"""Reading a whole file, which may be compressed."""

import gzip
import os
import zlib

from .errors import InputError, LimitError


def read_bytes(path: str, most: int) -> bytes:
    """The contents, unpacked if the name ends in `.gz`. They may be `most` bytes long."""
    too_long = LimitError(f"{path} holds more than the limit, {most // 2**20:,} MiB")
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
    """For formats in which only comments go beyond ASCII. Every line ends in a line feed."""
    text = read_bytes(path, most).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
