"""The NNet format of Julian and others (https://github.com/sisl/NNet): ReLU networks as text."""

from collections import deque
from itertools import islice, pairwise, starmap

import numpy as np

from .._arithmetic.format import Format, FormatLike
from .._base.arguments import as_flag, as_path, brief
from .._base.arrays import Doubles
from .._base.errors import InputError
from .._base.files import read_text
from .._network.layer import Elementwise
from .._network.network import Network

_MOST_BYTES = 2**28


def read(path: object, fmt: FormatLike, normalize: bool) -> Network:
    fmt, normalize, lines = Format(fmt), as_flag(normalize, "normalize"), _Lines(as_path(path))
    widths = _widths(lines)
    lines.cells(None, "an unused flag")
    before, after = _normalisation(lines, widths[0], fmt if normalize else None)
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        weights, bias = f"weights of layer {index}", f"a bias of layer {index}"
        rows = [lines.numbers(inputs, weights, fmt, True) for _ in range(outputs)]
        biases = [lines.numbers(1, bias, fmt, True) for _ in range(outputs)]
        layers.append((np.array(rows), np.concatenate(biases)))
    lines.require_end()
    between = [step for layer in layers for step in (layer, "relu")][:-1]
    net = Network.from_steps([*before, *between, *after], fmt)
    return Network._wrap(net._core.as_imported(False, bool(before), None))


def _widths(lines: "_Lines") -> list[int]:
    what = "the numbers of layers, inputs and outputs, and the greatest width"
    depth, inputs, outputs, _ = lines.sizes(lines.cells(4, what), what)
    what = "the widths of the layers"
    # Some writers add a number to this line. The rows of weights confirm the others.
    widths = lines.sizes(lines.cells(depth + 1, what, surplus=1), what)
    if (widths[0], widths[-1]) != (inputs, outputs):
        raise lines.error(f"the widths must begin with {inputs} and end with {outputs}")
    return widths


def _normalisation(
    lines: "_Lines", inputs: int, fmt: Format | None
) -> tuple[list[Elementwise], list[Elementwise]]:
    """The steps before the layers and after them. Without a format, the lines are only checked."""
    # A file without normalisation may have a lone zero on each of these four lines.
    if lines.skip(["0"] * 4):
        return [], []
    held = fmt or Format("float64")
    # A limit beyond the format's range clips no finite input.
    least, greatest = (
        np.clip(lines.numbers(inputs, f"the {end} inputs", Format("float64")), *_range(held))
        for end in ("least", "greatest")
    )
    if fmt and (least > greatest).any():
        raise lines.error(f"input {np.argmax(least > greatest)} has a maximum below its minimum")
    means, ranges = (
        lines.numbers(inputs + 1, f"the {what}", held, bool(fmt)) for what in ("means", "ranges")
    )
    if not fmt:
        return [], []
    before = {
        "maximum": fmt.round(least),
        "minimum": fmt.round(greatest),
        "subtract": means[:-1],
        "divide": ranges[:-1],
    }
    after = [Elementwise("multiply", ranges[-1]), Elementwise("add", means[-1])]
    return list(starmap(Elementwise, before.items())), after


def _range(fmt: Format) -> tuple[float, float]:
    return -float(fmt.greatest), float(fmt.greatest)


class _Lines:
    """The lines that are neither empty nor comments, as cells between commas."""

    def __init__(self, path: str) -> None:
        self._path, self._number = path, 0
        lines = (line.strip(", \t") for line in read_text(path, _MOST_BYTES).split("\n"))
        self._rest = deque(
            (number, line) for number, line in enumerate(lines, 1) if line and line[:2] != "//"
        )

    def error(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self._number}: {message}")

    def skip(self, lines: list[str]) -> bool:
        """Skip these lines, if they come next."""
        are_next = [line for _, line in islice(self._rest, len(lines))] == lines
        for _ in lines if are_next else ():
            self._rest.popleft()
        return are_next

    def cells(self, count: int | None, what: str, surplus: int = 0) -> list[str]:
        if not self._rest:
            raise InputError(f"{self._path} ends early; expected {what}")
        self._number, line = self._rest.popleft()
        cells = [cell.strip() for cell in line.split(",")]
        if count is not None and not count <= len(cells) <= count + surplus:
            raise self.error(f"expected {what}; the number of values is {len(cells)}, not {count}")
        return cells[:count]

    def sizes(self, cells: list[str], what: str) -> list[int]:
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
        if self._rest:
            self._number = self._rest[0][0]
            raise self.error("the file continues after its last layer")
