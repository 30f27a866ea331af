"""Sweeping an interval part by part, here or on an executor."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import TypeVar

from .._arithmetic.format import Format
from .._base.arguments import wrong_type
from .._progress import Meter

T = TypeVar("T")
Ends = tuple[float, float]


def sweep(
    work: Callable[[Ends], T], fmt: Format, ends: Ends, executor: Executor | None
) -> Iterator[T]:
    """The result of each part, in order. The parts are the same with any executor or none."""
    parts = fmt._core.sweep_parts(*ends)
    if executor is not None and not hasattr(executor, "submit"):
        raise wrong_type(executor, "executor", "a concurrent.futures.Executor")
    futures = [executor.submit(work, part) for part in parts] if executor else []
    results = (future.result() for future in futures) if executor else map(work, parts)
    with Meter() as meter:
        try:
            for done, result in enumerate(results):
                meter.show("sweeping", done, len(parts))
                yield result
        finally:
            for future in futures:
                future.cancel()
