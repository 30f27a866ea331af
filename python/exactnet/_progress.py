"""The progress line of a long job. The native module drives it."""

import sys
import threading
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self

_DELAY_SECONDS = 0.3
# The sizes are given because tqdm draws nothing on a terminal that reports none.
_STYLE = {"bar_format": "{desc} |{bar:20}| {percentage:3.0f}% {elapsed}", "ncols": 79, "nrows": 20}
_outermost: ContextVar["Meter | None"] = ContextVar("meter", default=None)


class Meter:
    """One line, in a terminal or a notebook. Jobs within `with Meter()` show none of their own."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _DELAY_SECONDS
        self._line: Any = None

    def __enter__(self) -> Self:
        self._token = _outermost.set(_outermost.get() or self)
        return self

    def __exit__(self, *exception: object) -> None:
        _outermost.reset(self._token)
        self.clear()

    def show(self, stage: str, done: int, total: int) -> None:
        if not total or time.monotonic() < self._due or _outermost.get() not in (None, self):
            return
        with suppress(AttributeError, ValueError):  # A stream is missing, replaced or closed.
            if self._line is not None:
                self._line.n, self._line.total = done, total
                self._line.set_description_str(stage)
            elif type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty():
                from tqdm import tqdm  # noqa: PLC0415  (It is slow to import, and seldom needed.)

                # Plain tqdm leaves a thread running, and fixes how multiprocessing starts workers.
                line = type("Line", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
                self._line = line(desc=stage, initial=done, total=total, leave=False, **_STYLE)

    def clear(self) -> None:
        if self._line is not None:
            self._line.close()
