"""The ONNX nodes that ONNX's own evaluator runs: those on constants, and those that copy values."""

import math
from collections.abc import Sequence

import numpy as np

from ..._arithmetic.format import Format
from ..._base.arrays import Array
from ..model import graph
from ..model.graph import Node, Unrunnable, Unsupported
from .operation import Operation

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity")
# These copy values. Each is listed with the positions of the operands that it copies from.
MOVES = {
    **dict.fromkeys((*RESHAPES, "Slice", "Gather", "GatherElements", "Split"), slice(1)),
    **dict.fromkeys(("Expand", "Tile", "DepthToSpace", "SpaceToDepth"), slice(1)),
    "Concat": slice(None),
    "Pad": slice(0, 3, 2),
    "Where": slice(1, 3),
}
# Every runtime computes these alike on constants: exactly, or in one correct rounding.
_ON_CONSTANTS = (
    *("Constant", "ConstantOfShape", "Range", "Shape", "Size", "Trilu", "Cast", "CastLike"),
    *("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Sqrt", "Reciprocal", "Min", "Max", "Abs"),
    *("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Not", "And", "Or"),
)


def of_constants(op: Operation, arrays: list[Array | None]) -> list[Array]:
    given = [each for each in arrays if each is not None]
    if op.kind in ("Cast", "CastLike") and len(given) == 1:
        dtype, overflow = op.target(), "saturate" if op.saturates() else None
        if "float" in dtype.name and given[0].dtype.kind not in "OcS":
            return [np.asarray(Format(dtype, overflow=overflow).round(given[0]))]
        arrays = [*arrays, np.zeros((), dtype)] if op.kind == "CastLike" else arrays
    # A runtime may not round a sum to 16 bits, and that can change a later sum.
    is_short = any("float" in it.dtype.name and it.itemsize < 4 for it in given)
    is_plain = op.kind in (*MOVES, *_ON_CONSTANTS) and not (op.kind == "Pad" and op.opset < 11)
    if not is_plain or (is_short and op.kind in ("Add", "Sub")):
        raise Unsupported("it computes with constants alone; fold them when exporting")
    _require_room(op, given)
    return op.evaluated(arrays)


def _require_room(op: Operation, operands: Sequence[Node | Array]) -> None:
    """A few bytes of a file can ask for a tensor of any size."""
    size = sum(each.size for each in operands)
    arrays = [it for it in operands if isinstance(it, np.ndarray) and it.dtype.kind in "if"]
    numbers = [it.ravel()[:64].tolist() for it in arrays]
    last = [abs(each) for each in (numbers or [[]])[-1]]
    try:
        match op.kind, operands:
            case "ConstantOfShape", _:
                size = math.prod(last)
            case "Tile", [x, _]:
                size = x.size * math.prod(last)
            case "Expand", [x, _]:
                size = math.prod(np.broadcast_shapes(x.shape, tuple(last)))
            case "Range", _:
                size = abs((numbers[1][0] - numbers[0][0]) / numbers[2][0])
            case "Gather", [x, indices]:
                size = x.size // x.shape[int(op.number("axis", 0))] * indices.size
            case "Pad", [x, np.ndarray() as pads, *_]:
                added = np.abs(pads).reshape(2, -1).sum(0, np.float64).tolist()
                # If their axes are unknown, assume that the pads lengthen the shortest ones.
                lengths = x.shape if len(added) == len(x.shape) else sorted(x.shape)
                size = x.size * math.prod(1 + it / n for it, n in zip(added, lengths, strict=False))
            case kind, [_, _, *_] if kind not in MOVES or kind == "Where":
                size = math.prod(np.broadcast_shapes(*(each.shape for each in operands)))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Unrunnable(f"its operands do not fit ({error})") from None
    if not size <= graph.MOST_NUMBERS:
        raise Unsupported(f"its result has more than {graph.MOST_NUMBERS:,} numbers")


def _with_operands(op: Operation, x: Node) -> Operation:
    """The node in a recent opset, with operands in place of attributes, and a pad value."""
    operands = list(op.operands)
    if op.kind in ("Squeeze", "Unsqueeze") and op.opset < 13 and "axes" in op.attributes:
        return op.rewritten([*operands, np.array(op.integers("axes", []), np.int64)], 13)
    if op.kind != "Pad":
        return op
    if op.opset < 11:
        operands.append(np.array(op.integers("pads", []), np.int64))
    operands += [None] * (3 - len(operands))
    if operands[2] is None:
        operands[2] = np.asarray(x.format.round(op.number("value", 0)))
    return op.rewritten(operands, max(op.opset, 11), keeping="mode")


def moved(op: Operation) -> list[Node]:
    x = next(each for each in op.operands if isinstance(each, Node))
    op = _with_operands(op, x)
    operands = op.operands
    places = range(len(operands))[MOVES[op.kind]]
    copied = [op.tensor(operands[at]) for at in places]
    arrays = [
        None if it is None or at in places else op.array(it) for at, it in enumerate(operands)
    ]
    _require_room(op, [it for it in operands if isinstance(it, Node | np.ndarray)])

    def move(*positions: Array) -> list[Array]:
        own = dict(zip(places, positions, strict=True))
        return op.evaluate([own.get(at, array) for at, array in enumerate(arrays)])

    return graph.moved_apart(copied, move, op.where)
