"""What each ONNX operator does to the graph of a model."""

import math
from collections.abc import Sequence

import numpy as np

from ..._arithmetic.format import Format
from ..model import attention, graph, heads, products, reductions, spelled
from ..model.graph import Node, Unrunnable, Unsupported
from ..model.heads import Label
from ..model.products import Window
from ..runtimes.onnx_writer import OPERATORS
from . import moves
from .operation import OF_ML_DOMAIN, Operation, Value

_FUNCTIONS = {operator: name for name, operator in OPERATORS.items()} | {
    "Abs": "abs",
    "Swish": "swish",
}
_WITH_ALPHA = {"Elu": ("elu", 1.0), "Celu": ("celu", 1.0), "LeakyRelu": ("leaky_relu", 0.01)}
_ARITHMETIC = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide"}
_OF_MANY = {"Sum": "add", "Min": "minimum", "Max": "maximum"}
_REDUCTIONS = {
    "ReduceSum": "sum",
    "ReduceMean": "mean",
    "ReduceMax": "greatest",
    "ReduceMin": "least",
}
_GLOBAL_POOLS = {"GlobalAveragePool": "mean", "GlobalMaxPool": "greatest"}
# Selu's alpha and gamma, and their defaults before opset 6.
_SELU, _EARLY_SELU = (1.6732631921768188, 1.0507010221481323), (1.6732, 1.0507)
_SIXTH = float(np.float32(1 / 6))
_OF_ATTENTION = {"scale", "softcap", "is_causal", "qk_matmul_output_mode"}
# These look up an index, their last operand, in a table of labels.
_RELABELLINGS = ("Gather", "ArrayFeatureExtractor", "LabelEncoder", "Cast")


def results_of(op: Operation) -> Sequence[Value]:
    """The node's leading results. Later ones, such as a pooling's indices, cannot be used."""
    if op.node.domain not in (("ai.onnx.ml",) if op.kind in OF_ML_DOMAIN else ("", "ai.onnx")):
        raise Unsupported(f"it belongs to the domain {op.node.domain!r}")
    for label in [each for each in op.operands if isinstance(each, Label)][:1]:
        return [_after(op, label)]
    # CastLike takes only a type from its second operand.
    sources = op.operands[:1] if op.kind == "CastLike" else op.operands
    if not any(isinstance(each, Node) for each in sources):
        return moves.of_constants(op, [None if it is None else op.array(it) for it in sources])
    if op.kind in moves.MOVES:
        return moves.moved(op)
    has_modes = op.opset < 7 and op.kind in ("Dropout", "BatchNormalization")
    if (has_modes and not op.number("is_test", 0)) or op.number("training_mode", 0):
        raise Unsupported("it is in training mode")
    for handler in (_product, _pooling, _norm, _arithmetic, _function, _other):
        if (result := handler(op)) is not None:
            return [result]
    raise Unsupported(f"{graph.NO_SUCH_OPERATION} with these operands")


def _after(op: Operation, label: Label) -> Label:
    """An argmax may be followed only by nodes that keep its labels distinct."""
    match op.kind, op.operands:
        case kind, [Label(), *_] if kind in moves.RESHAPES:
            return label
        case kind, [*tables, Label()] if kind in _RELABELLINGS:
            return label.relabelled(op.evaluated([*map(op.array, tables), label.labels])[0])
    raise label.refusal()


def _product(op: Operation) -> Node | None:
    where = op.where
    match op.kind, op.operands:
        case "MatMul", [a, b]:
            return products.matmul(op.tensor(a), op.tensor(b), where)
        case "Gemm", [a, b, *rest] if len(rest) < 2:
            left, right = op.tensor(a), op.tensor(b)
            if len(right.shape) != 2:
                raise Unrunnable(f"it needs a matrix, but is given the shape {right.shape}")
            left = products.swapped(left, where) if op.number("transA", 0) else left
            right = products.swapped(right, where) if op.number("transB", 0) else right
            c = op.tensor(rest[0]) if rest else None
            return products.gemm(left, right, c, op.number("alpha", 1), op.number("beta", 1), where)
        case "Attention", [query, key, value, *rest]:
            if rest[1:]:
                raise Unsupported("it has a cache of keys and values")
            if others := sorted(op.attributes.keys() - _OF_ATTENTION):
                raise Unsupported(f"it has the attribute {others[0]}")
            op.require("softcap", 0)
            operands = op.tensor(query), op.tensor(key), op.tensor(value)
            if any(len(each.shape) != 4 for each in operands):
                raise Unsupported("its queries, keys and values must have four axes")
            scale = op.number("scale", 1) if "scale" in op.attributes else None
            mask, is_causal = op.tensor(rest[0]) if rest else None, bool(op.number("is_causal", 0))
            return attention.attention(operands, mask, is_causal, scale, where)
        case "Conv", [Node() as x, weights, *rest] if len(rest) < 2:
            weights, bias = op.array(weights), op.array(rest[0]) if rest else None
            groups, windows = int(op.number("group", 1)), _windows(op, x, weights.shape[2:])
            return products.convolution(x, weights, bias, groups, windows, where)
    return None


def _windows(op: Operation, x: Node, kernel: Sequence[int]) -> list[Window]:
    rank, mode = len(kernel), op.text("auto_pad", "NOTSET")
    strides, dilations = (op.integers(name, [1] * rank) for name in ("strides", "dilations"))
    pads = op.integers("pads", [0] * 2 * rank) if mode == "NOTSET" else [0] * 2 * rank
    fits = len(strides) == len(dilations) == len(pads) / 2 == rank == len(x.shape) - 2
    if not fits or min(strides, default=0) < 1:
        raise Unrunnable(f"its kernel, strides or pads do not fit the shape {x.shape}")
    rounds_up = bool(op.number("ceil_mode", 0))
    windows = [
        Window(kernel[at], strides[at], dilations[at], pads[at], pads[at + rank], rounds_up)
        for at in range(rank)
    ]
    if mode == "NOTSET":
        return windows
    return [_padded(it, size, mode) for it, size in zip(windows, x.shape[2:], strict=True)]


def _padded(window: Window, size: int, mode: str) -> Window:
    """Applies `auto_pad`, unless ONNX Runtime and the standard interpret it differently."""
    both = (math.ceil(size / window.stride) - 1) * window.stride + window.kernel - size
    plain = window._replace(rounds_up=False)
    if mode == "VALID" and window.count(size) == plain.count(size):
        return plain
    if mode in ("SAME_UPPER", "SAME_LOWER") and window.dilation == 1 and both >= -1:
        before = (max(both, 0) + (mode == "SAME_LOWER")) // 2
        return plain._replace(before=before, after=max(both, 0) - before)
    raise Unsupported(f"runtimes disagree on auto_pad={mode} for these windows; use explicit pads")


def _pooling(op: Operation) -> Node | None:
    where = op.where
    match op.kind, op.operands:
        case "MaxPool" | "AveragePool", [Node() as x]:
            windows = _windows(op, x, op.integers("kernel_shape", []))
            counts = None if op.kind == "MaxPool" else bool(op.number("count_include_pad", 0))
            return reductions.pooled_in_windows(x, windows, counts, where)
        case kind, [Node() as x] if kind in _GLOBAL_POOLS:
            return reductions.reduced(_GLOBAL_POOLS[kind], x, range(2, len(x.shape)), True, where)
        case kind, [Node() as x, *rest] if kind in _REDUCTIONS:
            if rest and op.array(rest[0]).dtype != np.int64:
                raise Unsupported("its axes are not of the type int64")
            axes = op.array(rest[0]).ravel().tolist() if rest else op.integers("axes", [])
            if not axes and op.number("noop_with_empty_axes", 0):
                return x
            axes, keeps_axes = axes or list(range(len(x.shape))), bool(op.number("keepdims", 1))
            return reductions.reduced(_REDUCTIONS[kind], x, axes, keeps_axes, where)
    return None


def _norm(op: Operation) -> Node | None:
    where = op.where
    match op.kind, op.operands:
        case "Softmax" | "LogSoftmax", [Node() as x]:
            # Before opset 13, a softmax merged this axis with all later ones.
            axis = int(op.number("axis", 1 if op.opset < 13 else -1))
            axes = range(axis, len(x.shape) * (axis >= 0)) if op.opset < 13 else []
            return reductions.softmax(x, [axis, *axes], op.kind == "LogSoftmax", where)
        case "LayerNormalization" | "RMSNormalization", [Node() as x, scale, *rest]:
            op.require("stash_type", 1)
            length = math.prod(x.shape[int(op.number("axis", -1)) :])
            is_centred = op.kind == "LayerNormalization"
            y = reductions.normalised(x, length, is_centred, op.number("epsilon", 1e-5), where)
            shift = op.tensor(rest[0]) if rest else None
            return reductions.scaled_and_shifted(y, op.tensor(scale), shift, where)
        case "InstanceNormalization", [Node() as x, scale, shift] if len(x.shape) > 2:
            parameters = op.array(scale), op.array(shift)
            epsilon = op.number("epsilon", 1e-5)
            return reductions.group_norm(x, x.shape[1], parameters, epsilon, where)
        case "BatchNormalization", [Node() as x, scale, shift, mean, variance]:
            op.require("spatial", 1)
            if any(op.node.output[1:]):
                raise Unsupported("it is in training mode")
            statistics = [op.array(each) for each in (mean, variance, scale, shift)]
            return reductions.batch_norm(x, statistics, op.number("epsilon", 1e-5), where)
    return None


def _arithmetic(op: Operation) -> Node | None:
    where, values = op.where, [it for it in op.operands if isinstance(it, Node | np.ndarray)]
    if len(values) != len(op.operands) or "axis" in op.attributes:
        return None
    match op.kind, values:
        case kind, [a, b] if kind in _ARITHMETIC:
            if spelled.resembles_a_norm(y := graph.arithmetic(_ARITHMETIC[kind], a, b, where)):
                raise Unsupported(
                    "ONNX Runtime may mistake it and the nodes before it for a norm, and return "
                    "other values; write the power as a product"
                )
            return spelled.as_norm(y)
        case kind, [Node() as x, *rest] | [_, Node() as x, *rest] if kind in _OF_MANY:
            for other in rest if x is values[0] else [values[0], *rest]:
                x = graph.arithmetic(_OF_MANY[kind], x, other, where)
            return x
        case "Scaler", [Node() as x]:
            for name, kind in {"offset": "subtract", "scale": "multiply"}.items():
                numbers = op.attributes[name].floats if name in op.attributes else []
                x = graph.arithmetic(kind, x, np.array(numbers, np.float32), where)
            return x
    return None


def _other(op: Operation) -> Value | None:
    match op.kind, op.operands:
        case "ZipMap", [Node() as x]:
            return x
        case "Dropout", [Node() as x, *rest]:
            if rest[1:] and op.array(rest[1]).any():
                raise Unsupported("it is in training mode")
            return x
        case ("Cast", [Node() as x]) | ("CastLike", [Node() as x, _]):
            return graph.cast(x, op.target(), op.where, op.saturates())
        case "Shape", [Node() as x]:
            start, end = op.number("start", 0), op.number("end", len(x.shape))
            return np.array(x.shape[int(start) : int(end)], np.int64)
        case "Size", [Node() as x]:
            return np.array(x.size, np.int64)
        case "ArgMax", [Node() as x]:
            last_wins_a_tie = bool(op.number("select_last_index", 0))
            return heads.argmax(x, int(op.number("axis", 0)), op.where, last_wins_a_tie)
    return None


def _function(op: Operation) -> Node | None:
    where = op.where
    match op.kind, op.operands:
        case "Neg", [Node() as x]:
            return graph.negated(x, where)
        case "Pow", [Node() as x, exponent]:
            y = graph.power(x, op.scalar(exponent), where)
            return graph.reshaped(y, np.broadcast_shapes(x.shape, op.array(exponent).shape))
        case "Clip", [Node() as x, *ends] if len(ends) < 3:
            return graph.clamped(x, *_ends(op, x, ends), where)
        case "PRelu", [Node() as x, np.ndarray() as slopes]:
            graph.require_type(x, slopes)
            # Before opset 7, a list of slopes had one for each channel.
            if op.opset < 7 and slopes.size > 1 and slopes.ndim == 1:
                slopes = slopes.reshape(-1, *[1] * (len(x.shape) - 2))
            return graph.leaky(x, slopes, where)
        case "Swish", [Node() as x] if (alpha := op.number("alpha", 1.0)) != 1:
            scaled = graph.with_number("multiply", x, alpha, where)
            gate = graph.call("sigmoid", scaled, where=where)
            return graph.arithmetic("multiply", x, gate, where)
        case "Gelu", [Node() as x]:
            name = "gelu_tanh" if op.text("approximate", "none") == "tanh" else "gelu"
            return graph.call(name, x, where=where)
        case "HardSigmoid", [Node() as x]:
            return _hard_sigmoid(op, x, op.number("alpha", 0.2), op.number("beta", 0.5))
        # The constants of these two are float32 numbers, which changes float64 results.
        case "HardSwish", [Node() as x] if x.dtype == np.float64:
            return graph.arithmetic("multiply", x, _hard_sigmoid(op, x, _SIXTH, 0.5), where)
        case "Selu", [Node() as x]:
            defaults = _EARLY_SELU if op.opset < 6 else _SELU
            alpha, gamma = map(op.number, ("alpha", "gamma"), defaults)
            if (alpha, gamma) == _SELU and x.dtype != np.float64:
                return graph.call("selu", x, where=where)
            y = graph.call("elu", x, alpha, where=where)
            return graph.with_number("multiply", y, gamma, where)
        case kind, [Node() as x] if kind in _WITH_ALPHA:
            name, default = _WITH_ALPHA[kind]
            return graph.call(name, x, op.number("alpha", default), where=where)
        case kind, [Node() as x] if kind in _FUNCTIONS:
            return graph.call(_FUNCTIONS[kind], x, where=where)
    return None


def _ends(op: Operation, x: Node, given: list[Value | None]) -> tuple[float, float]:
    """The limits of a Clip. An omitted limit is the extreme finite value, not an infinity."""
    if op.opset < 11:
        greatest = Format("float32").greatest
        return op.number("min", -greatest), op.number("max", greatest)
    low, high = [*given, None, None][:2]
    return (
        -x.format.greatest if low is None else op.scalar(low, x),
        x.format.greatest if high is None else op.scalar(high, x),
    )


def _hard_sigmoid(op: Operation, x: Node, alpha: float, beta: float) -> Node:
    if (alpha, beta) == (_SIXTH, 0.5) and x.dtype != np.float64:
        return graph.call("hardsigmoid", x, where=op.where)
    scaled = graph.with_number("multiply", x, alpha, op.where)
    return graph.clamped(graph.with_number("add", scaled, beta, op.where), 0, 1, op.where)
