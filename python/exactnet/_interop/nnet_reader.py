"""The NNet format of Julian and others (https://github.com/sisl/NNet): ReLU networks as text."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._arithmetic.format import Format, FormatLike
from .._base.arguments import as_flag, as_path, brief
from .._base.arrays import Doubles
from .._base.errors import InputError
from .._base.files import read_text
from .._network.layer import Elementwise
from .steps import Parts, between_layers

_MOST_BYTES = 2**28


class _NNet(NamedTuple):
    """A file's numbers. `means` and `ranges` have one for each input, then one for all outputs."""

    means: Doubles
    ranges: Doubles
    layers: list[tuple[Doubles, Doubles]]


def read(path: object, fmt: FormatLike, normalize: bool) -> Parts:
    fmt, normalize = Format(fmt), as_flag(normalize, "normalize")
    file = _parse(as_path(path), fmt, normalize)
    steps = between_layers(file.layers, "relu")
    if normalize:
        steps[:0] = (
            Elementwise("subtract", file.means[:-1]),
            Elementwise("divide", file.ranges[:-1]),
        )
        steps += Elementwise("multiply", file.ranges[-1]), Elementwise("add", file.means[-1])
    return Parts(steps, fmt, None)


def _parse(path: str, fmt: Format, normalize: bool) -> _NNet:
    """The decimals that the network uses are rounded to `fmt`, and the others to float64."""
    lines, wide = _Lines(path), Format("float64")
    depth, inputs, outputs, _ = lines.sizes(
        4, "the numbers of layers, inputs and outputs, and the greatest width"
    )
    widths = lines.sizes(depth + 1, "the widths of the layers")
    if (widths[0], widths[-1]) != (inputs, outputs):
        raise lines.error(f"the widths must begin with {inputs} and end with {outputs}")
    lines.cells(None, "an unused flag")
    # The network does not clamp its inputs, so these two lines are only checked.
    for end in ("least", "greatest"):
        lines.numbers(inputs, f"the {end} inputs", wide)
    means, ranges = (
        lines.numbers(inputs + 1, f"the {what}", fmt if normalize else wide, normalize)
        for what in ("means", "ranges")
    )
    layers = []
    for index, (before, after) in enumerate(pairwise(widths)):
        rows = [lines.numbers(before, f"weights of layer {index}", fmt, True) for _ in range(after)]
        bias = [lines.numbers(1, f"a bias of layer {index}", fmt, True) for _ in range(after)]
        layers.append((np.array(rows), np.concatenate(bias)))
    lines.require_end()
    return _NNet(means, ranges, layers)


class _Lines:
    """The lines that are neither empty nor comments, as cells between commas."""

    def __init__(self, path: str) -> None:
        self._path, self._number = path, 0
        lines = (line.strip(", \t") for line in read_text(path, _MOST_BYTES).split("\n"))
        self._rest: Iterator[tuple[int, str]] = (
            (number, line) for number, line in enumerate(lines, 1) if line and line[:2] != "//"
        )

    def error(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self._number}: {message}")

    def cells(self, count: int | None, what: str) -> list[str]:
        self._number, line = next(self._rest, (0, ""))
        if not line:
            raise InputError(f"{self._path} ends where an NNet file has {what}")
        cells = [cell.strip() for cell in line.split(",")]
        if count not in (None, len(cells)):
            raise self.error(f"it has {len(cells)} value(s), where {count} must give {what}")
        return cells

    def sizes(self, count: int, what: str) -> list[int]:
        cells = self.cells(count, what)
        for cell in cells:
            if not (cell.isdecimal() and len(cell) < 10 and int(cell)):
                raise self.error(f"{brief(cell)} is not a positive integer, among {what}")
        return list(map(int, cells))

    def numbers(self, count: int, what: str, fmt: Format, is_finite: bool = False) -> Doubles:
        cells = self.cells(count, what)
        try:
            values = np.array([fmt._core.parse(cell, True) for cell in cells])
        except InputError as error:
            raise self.error(f"{error}, among {what}") from None
        for index in np.flatnonzero(~np.isfinite(values) if is_finite else np.isnan(values))[:1]:
            raise self.error(f"{brief(cells[index])} is not finite in {fmt}, among {what}")
        return values

    def require_end(self) -> None:
        self._number, line = next(self._rest, (0, ""))
        if line:
            raise self.error("the file goes on after its last layer")
