"""Running a real implementation of an activation, with its inputs laid out in several ways."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _native
from .._arithmetic.format import Format
from .._arithmetic.frameworks import Adapter, adapter_for
from .._base.arguments import wrong_type
from .._base.arrays import Doubles, as_array
from .._base.errors import CaptureError, ExactnetError


@dataclass(frozen=True)
class ArrayLayout:
    """Arrays of this length, which start `offset` elements into a buffer and step by `stride`."""

    __module__ = "exactnet"
    length: int
    offset: int = 0
    stride: int = 1
    # Whether PyTorch may hand the work to oneDNN. It does not do so for a transposed tensor.
    may_delegate: bool = True

    @property
    def is_short(self) -> bool:
        return self.length < 1000


# The first stays on one thread and fills whole vector registers. The others reach a kernel's
# strided, threaded, unaligned and scalar paths. The cheapest come first.
_LAYOUTS = (
    ArrayLayout(2**14),
    ArrayLayout(2**20, stride=2),
    ArrayLayout(2**14, may_delegate=False),
    ArrayLayout(2**20, offset=1),
    ArrayLayout(33),
    ArrayLayout(7, offset=3),
    ArrayLayout(1),
)


def _thread_flushes() -> bool:
    return sys.float_info.min / 2 == 0


@dataclass(frozen=True)
class CapturedKernel:
    """A function, always called on arrays of one layout. They are copies, never a caller's."""

    __module__ = "exactnet"
    fn: Callable[[Any], Any]
    adapter: Adapter
    layout: ArrayLayout
    # Whether the capturing thread flushed subnormals. Calls from other threads do the same.
    flushes: bool = field(default_factory=_thread_flushes)

    def __call__(self, x: Doubles) -> Doubles:
        adapter, layout = self.adapter, self.layout
        values = adapter.format._result(x)
        spread = np.empty(layout.offset + (len(x) + -len(x) % 64) * layout.stride, values.dtype)
        spread[: layout.offset], places = 0, spread[layout.offset :].reshape(-1, layout.stride)
        for column in places.T:
            column[: len(x)], column[len(x) :] = values, values[-1:]
        with adapter.inference(layout.may_delegate):
            buffer = adapter.give(spread)
            before = as_array(buffer, "x").tobytes()
            arrays = adapter.split(buffer[layout.offset :: layout.stride], layout.length)
            copies = _native.with_flushing(
                self.flushes, lambda: [adapter.copy(self._run(array)) for array in arrays]
            )
            results = adapter.join(copies)
        if as_array(buffer, "x").tobytes() != before:
            raise CaptureError("the function changed its input; capture one that is not in-place")
        return adapter.format._held(results[: len(x)], "the function's result")

    def _run(self, array: Any) -> Any:
        try:
            result = self.fn(array)
        except ExactnetError:
            raise
        except (Exception, SystemExit) as error:
            raise CaptureError(
                f"the function raised {type(error).__name__} on {_describe(array)}: {error}. "
                "If it needs another kind of array, pass framework='numpy', 'torch' or 'jax'"
            ) from error
        dtype = getattr(result, "dtype", None)
        is_alike = type(dtype) is type(array.dtype) and dtype == array.dtype
        if not is_alike or result.shape != array.shape:
            raise CaptureError(
                f"the function returned {_describe(result)} for {_describe(array)}; "
                "an activation must preserve both shape and dtype"
            )
        return result


def _describe(array: Any) -> str:
    if not hasattr(array, "dtype"):
        return f"a {type(array).__name__}"
    return f"an array of {array.dtype} with shape {tuple(array.shape)}"


def probe(
    fn: Callable[[Any], Any], fmt: Format, framework: str | None, device: Any
) -> tuple[Doubles, list[tuple[CapturedKernel, Doubles]]]:
    """The inputs tried, and the kernel and results of each layout that returns something new."""
    if not callable(fn):
        raise wrong_type(fn, "fn", "a function")
    adapter, x = adapter_for(fn, fmt, framework, device), fmt._core.probe_inputs()
    members: list[tuple[CapturedKernel, Doubles]] = []
    for kernel in (CapturedKernel(fn, adapter, layout) for layout in _LAYOUTS):
        y = kernel(x)
        is_known = [(y == other) | (np.isnan(y) & np.isnan(other)) for _, other in members]
        if not np.any(is_known, axis=0).all():
            members.append((kernel, y))
    return x, members
