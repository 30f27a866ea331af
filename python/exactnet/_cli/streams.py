"""Standard output and error, either of which may be closed or full."""

import os
import sys
from contextlib import suppress
from typing import Any, TextIO


def write_output(text: str) -> bool:
    """Write a line to standard output, and say whether all of it arrived."""
    stream = sys.stdout
    if stream is None:
        return False
    # A path may have characters that the stream's encoding lacks.
    encoding = stream.encoding or "utf-8"
    text = text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)
    try:
        # The newline is a write of its own, which fails if an unbuffered stream cut the text short.
        print(text, file=stream, flush=True)
    except (OSError, ValueError):
        _silence(stream)
        return False
    return True


class Diagnostics:
    """Standard error, on which a write cannot fail: a lost message must not change a verdict."""

    def __init__(self) -> None:
        self._stream = sys.stderr or open(os.devnull, "w", errors="ignore")  # noqa: SIM115

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except (OSError, ValueError):
            _silence(self._stream)
        return len(text)

    def flush(self) -> None:
        self.write("")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _silence(stream: TextIO) -> None:
    """Python flushes the stream again when it exits, and would fail there with status 120."""
    with suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
