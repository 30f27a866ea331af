"""The progress line of a long job. The native module drives it."""

import sys
import time
from contextvars import ContextVar
from typing import Self

_DELAY_SECONDS = 0.3
_BAR_LENGTH = 20
_outermost: ContextVar["Meter | None"] = ContextVar("meter", default=None)


class Meter:
    """One line on standard error, redrawn in place. Silent unless that is a terminal.

    Within `with Meter()`, the jobs that it covers show no line of their own.
    """

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._drawn = 0

    def __enter__(self) -> Self:
        self._token = _outermost.set(_outermost.get() or self)
        return self

    def __exit__(self, *exception: object) -> None:
        _outermost.reset(self._token)
        self.clear()

    def show(self, stage: str, done: int, total: int) -> None:
        elapsed = time.monotonic() - self._start
        is_shown = _outermost.get() in (None, self) and _is_terminal()
        if elapsed >= _DELAY_SECONDS and total and is_shown:
            bar = "#" * (_BAR_LENGTH * done // total)
            self._draw(f"{stage} [{bar:<{_BAR_LENGTH}}] {done / total:4.0%} {elapsed:.0f}s")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._drawn}}", end="\r", file=sys.stderr, flush=True)
        self._drawn = len(line)


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # Missing, replaced or closed.
        return False
