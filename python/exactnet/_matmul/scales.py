"""The scales of a quantised product, in the layouts that libraries use."""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._arithmetic.format import Format
from .._base.arguments import as_count
from .._base.arrays import Doubles, as_doubles, place, with_dtype
from .._base.errors import InputError
from .._base.limits import shape_of
from .._base.text import show

# The scales of the blocks may come with one more for the whole tensor.
ScaleLike: TypeAlias = ArrayLike | tuple[ArrayLike, ArrayLike] | None

# The dtypes of the block formats' scales, each with the size of its blocks.
BLOCKS = {"float8_e8m0fnu": 32, "float8_e4m3fn": 16}
# The side of a block, or of a square tile, in the recipe that PyTorch calls blockwise.
_TILE = 128


@dataclass(frozen=True)
class Scales:
    """`a` and `b` have the shapes of their operands, with blocks in place of terms."""

    a: Doubles
    b: Doubles
    block: int
    # The name of their dtype, if it is that of a block format.
    format: str | None
    overall: tuple[float, float]

    @classmethod
    def of(
        cls,
        scale_a: ScaleLike,
        scale_b: ScaleLike,
        scale_block: int | None,
        left: tuple[int, ...],
        right: tuple[int, ...],
    ) -> Self | None:
        """`left` and `right` are the shapes of the operands, as matrices or stacks of them."""
        if scale_a is None and scale_b is None:
            if scale_block is not None:
                raise InputError("scale_block needs scale_a or scale_b")
            return None
        a, b, terms = _Given.of(scale_a, "scale_a", -1), _Given.of(scale_b, "scale_b", -2), left[-1]
        if scale_block is None:
            block = _implied_block(a, b, max(terms, 1))
        else:
            block = as_count(scale_block, "scale_block", least=1)
        _require_one_reading((a, b), (left, right), block, scale_block is not None)
        shared = a.format if a.format == b.format else None
        spread = a.spread(left, block), b.spread(right, block)
        return cls(*spread, block, shared, (a.overall, b.overall))


@dataclass(frozen=True)
class _Given:
    """The scales of one operand, whose terms lie along `axis`."""

    values: Doubles
    format: str | None
    overall: float
    name: str
    axis: int
    # `torch._scaled_mm` takes no other kind of swizzled scales.
    is_contiguous_tensor: bool

    @classmethod
    def of(cls, scale: Any, name: str, axis: int) -> Self:
        overall = 1.0
        if isinstance(scale, tuple | list) and len(scale) == 2 and _is_two_level(*scale):
            scale, overall = scale[0], as_scale(scale[1], f"{name}[1]")
        array, dtype = with_dtype(1.0 if scale is None else scale, name)
        if dtype == np.uint8:
            raise InputError(
                f"{name} is uint8, in which libraries keep the bits of block scales; view it as "
                f"{' or '.join(BLOCKS)}, or convert it to float32 if it contains plain numbers"
            )
        own = dtype.name if dtype is not None and dtype.name in BLOCKS else None
        is_contiguous = hasattr(scale, "is_contiguous") and scale.is_contiguous()
        return cls(as_doubles(array, name), own, overall, name, axis, is_contiguous)

    @property
    def blocks(self) -> int:
        return self.values.shape[self.axis] if self.values.ndim > 1 else 1

    def plain_shape(self, operand: tuple[int, ...], block: int) -> tuple[int, ...]:
        shape = list(operand)
        shape[self.axis] = max(math.ceil(shape[self.axis] / block), 1)
        return tuple(shape)

    def may_be_swizzled(self, plain: tuple[int, ...]) -> bool:
        size = _padded_size(plain[-3 - self.axis], plain[self.axis])
        return self.format is not None and len(plain) == 2 and self.values.size == size

    def spread(self, operand: tuple[int, ...], block: int) -> Doubles:
        other, wanted = -3 - self.axis, self.plain_shape(operand, block)
        values, blocks, lines = self.values, wanted[self.axis], wanted[other]
        is_tile = block == _TILE or operand[self.axis] <= block < _TILE
        if not _broadcasts(values.shape, wanted):
            if self.may_be_swizzled(wanted):
                values = np.moveaxis(_unswizzled(values, lines, blocks), -1, self.axis)
            elif is_tile and values.ndim > 1 and values.shape[other] == -(-lines // _TILE):
                values = values.take(np.arange(lines) // _TILE, other)
        if not _broadcasts(values.shape, wanted):
            axes = "rows, blocks" if self.axis == -1 else "blocks, columns"
            hint = "scale_block is the number of terms in a block"
            if self.values.ndim > 1 and _broadcasts(self.values.swapaxes(-1, -2).shape, wanted):
                hint = "transpose it"
            elif self.values.shape == (lines,) and self.axis == -1:
                hint = f"for a scale in each row, reshape it to {(lines, 1)}"
            raise InputError(
                f"{self.name} has shape {self.values.shape}, which does not broadcast to ({axes}), "
                f"{wanted} in blocks of {block}; {hint}"
            )
        return np.broadcast_to(_checked(values, self.name), wanted)


def as_scale(scale: ArrayLike, name: str) -> float:
    values = as_doubles(scale, name)
    if values.size != 1:
        raise InputError(f"{name} has shape {values.shape}; it must be one number")
    if not 0 < values.item() < math.inf:
        raise InputError(f"{name} is {show(values.item())}; it must be positive and finite")
    return float(_checked(values, name).item())


def _checked(values: Doubles, name: str) -> Doubles:
    """Zero is legal: quantisers use it for a block that is zero, or too small for another scale."""
    if (faults := np.flatnonzero(~((values >= 0) & np.isfinite(values)))).size:
        where, value = place(name, values.shape, faults[0]), show(values.flat[faults[0]])
        raise InputError(f"{where} is {value}; a scale must be finite, and not negative")
    return Format("float32")._require(values, name)


def _is_two_level(first: object, second: object) -> bool:
    """Whether this is `(scales, tensor_scale)`. Two rows of one array would have the same shape."""
    shapes = shape_of(first), shape_of(second)
    return hasattr(first, "dtype") and shapes[0] != shapes[1] and math.prod(shapes[1]) == 1


def _implied_block(a: _Given, b: _Given, terms: int) -> int:
    own = [BLOCKS[it.format] for it in (a, b) if it.format]
    count = max(a.blocks, b.blocks)
    fitting = [size for size in (*own, _TILE) if count > 1 and math.ceil(terms / size) == count]
    return (*fitting, *own, terms)[0]


def _require_one_reading(
    both: tuple[_Given, _Given],
    operands: tuple[tuple[int, ...], tuple[int, ...]],
    block: int,
    is_block_given: bool,
) -> None:
    """Swizzled scales that need no padding can have the shape of plain ones.

    They are plain if the scales of both operands broadcast, unless the call has exactly the form
    that `torch._scaled_mm` takes.
    """
    shaped = [(it, it.plain_shape(of, block)) for it, of in zip(both, operands, strict=True)]
    is_like_torch = not is_block_given and all(
        it.is_contiguous_tensor and it.may_be_swizzled(plain) for it, plain in shaped
    )
    if not is_like_torch and all(_broadcasts(it.values.shape, plain) for it, plain in shaped):
        return
    for it, plain in shaped:
        if it.may_be_swizzled(plain) and it.values.shape in (plain, plain[::-1]):
            raise InputError(
                f"{it.name} has shape {it.values.shape}, so it may be plain or swizzled. Pass "
                f"swizzled scales flat. Pass plain ones with the shapes {shaped[0][1]} and "
                f"{shaped[1][1]}, and with scale_block={block}"
            )


def _broadcasts(shape: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(wanted), strict=False)
    return len(shape) <= len(wanted) and all(own in (1, size) for own, size in pairs)


def _padded_size(lines: int, blocks: int) -> int:
    return math.ceil(lines / 128) * math.ceil(blocks / 4) * 512


def _unswizzled(values: Doubles, lines: int, blocks: int) -> Doubles:
    """cuBLAS stores tiles of 128 lines by 4 blocks, in which lines 32 apart are adjacent."""
    # The layout refers to memory order, so it also applies to a transposed view.
    tiles = values.ravel("A").reshape(math.ceil(lines / 128), math.ceil(blocks / 4), 32, 4, 4)
    return tiles.transpose(0, 3, 2, 1, 4).reshape(128 * len(tiles), -1)[:lines, :blocks]
