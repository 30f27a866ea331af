"""What each of PyTorch's dispatched operators does to the graph of a model.

A handler has the parameters of its operator. A tensor arrives as a node, a constant as an array.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._arithmetic.frameworks import to_tensor
from ..._base.arrays import as_array, convert
from ..._base.extras import require
from ..dispatch.operators import IN_TRAINING
from ..model import attention, graph, heads, products, reductions, spelled
from ..model.graph import Node, Unsupported
from ..model.heads import Label
from ..model.products import Window
from . import moves, scalars
from .scalars import number

_SAME_NAMES = (
    *("relu", "sigmoid", "tanh", "mish", "hardsigmoid", "hardswish", "abs", "sin", "cos", "cosh"),
    *("exp", "expm1", "log", "log1p", "erf", "erfc", "sqrt", "rsqrt", "reciprocal"),
)
# From PyTorch's name to ours.
FUNCTIONS = {it: it for it in _SAME_NAMES} | {"silu": "swish", "log_sigmoid_forward": "logsigmoid"}
ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "rsub": "subtract",
    "mul": "multiply",
    "div": "divide",
}
_REDUCTIONS = {
    "sum": "sum",
    "mean": "mean",
    "amax": "greatest",
    "amin": "least",
    "max": "greatest",
    "min": "least",
}
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "isnan", "isinf")
# Above this, PyTorch's softplus is `x`. By default that is within 2.1e-9 of the function.
_LEAST_THRESHOLD = 20
_SELU = 1.6732632423543772, 1.0507009873554805


class Calls:
    """The handlers, for one call of the operator `name` at `where`, which returned the `tensor`."""

    def __init__(self, name: str, where: str, tensor: Any) -> None:
        self._name, self._where, self._tensor = name, where, tensor

    def result(self, args: Any, kwargs: Any) -> Node | Label:
        if (handler := self._handler()) is None:
            raise Unsupported(graph.NO_SUCH_OPERATION)
        return handler(*args, **kwargs)

    def _handler(self) -> Callable[..., Node | Label] | None:
        if self._name in FUNCTIONS:
            return self._function
        if self._name in ARITHMETIC:
            return self._arithmetic
        if self._name in _REDUCTIONS:
            return self._reduce
        if self._name in moves.MOVES:
            return partial(moves.moved, self._name, self._where)
        if self._name in _COMPARISONS:
            raise Unsupported("it compares values that depend on the input, as a branch does")
        return getattr(self, f"on_{self._name.lstrip('_')}", None)

    def _function(self, x: Node) -> Node:
        return graph.call(FUNCTIONS[self._name], x, where=self._where)

    def _arithmetic(self, a: Any, b: Any, alpha: Any = 1, rounding_mode: Any = None) -> Node:
        if alpha != 1:
            # In 16 bits its result even depends on an element's place in the tensor.
            raise Unsupported("PyTorch rounds with alpha in several ways; multiply explicitly")
        if rounding_mode is not None:
            raise Unsupported("with a rounding_mode it rounds to an integer")
        kind, (x, other) = ARITHMETIC[self._name], (a, b) if isinstance(a, Node) else (b, a)
        is_first = isinstance(a, Node) == (self._name == "rsub")
        if not isinstance(other, Node) and not np.ndim(other):
            given = to_tensor(other) if isinstance(other, np.ndarray) else other
            operator = getattr(require("torch").ops.aten, self._name)

            def kernel(values: Any) -> Any:
                values = values.to(self._tensor.device)
                return operator(values, given) if x is a else operator(given, values)

            return scalars.arithmetic(kind, x, number(other), is_first, kernel, self._where)
        if not isinstance(other, Node) and other.dtype.kind in "biu":
            other = np.asarray(x.format.round(other.astype(np.int64)))
        left, right = (other, x) if is_first else (x, other)
        return spelled.as_norm(graph.arithmetic(kind, left, right, self._where))

    def _reduce(self, x: Node, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Node:
        axes = [dim] if isinstance(dim, int) else dim or range(len(x.shape))
        kind = _REDUCTIONS[self._name]
        return reductions.reduced(kind, self.on_to_copy(x), axes, keepdim, self._where)

    def on_to_copy(self, x: Node, **_: Any) -> Node:
        """Only a change of dtype counts. A change of device leaves the values as they are."""
        infinity = require("torch").tensor(math.inf).to(self._tensor.dtype)
        dtype = as_array(infinity, "its result").dtype
        # For 8 bits, whether a cast saturates differs between types and between releases.
        return graph.cast(x, dtype, self._where, bool(infinity.float().isfinite()))

    on_clone = on_to_copy

    def on_copy(self, target: Any, source: Any, non_blocking: bool = False) -> Node:
        if not isinstance(source, Node):
            return graph.broadcast(convert(source, target.dtype), target.shape, target, self._where)
        x = self.on_to_copy(source)
        return graph.broadcast(x, target.shape, x, self._where)

    def on_mm(self, a: Any, b: Any) -> Node:
        return products.matmul(a, b, self._where)

    on_bmm = on_mv = on_dot = on_mm

    def on_addmm(self, c: Any, a: Any, b: Any, beta: float = 1, alpha: float = 1) -> Node:
        return products.gemm(a, b, c, alpha, beta, self._where)

    on_baddbmm = on_addmv = on_addmm

    def on_convolution(
        self,
        x: Any,
        weight: Any,
        bias: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        transposed: bool,
        output_padding: Any,
        groups: int,
    ) -> Node:
        if transposed:
            raise Unsupported("it is a transposed convolution")
        weight, bias = _constant(weight), _constant(bias)
        windows = _windows(weight.ndim - 2, weight.shape[2:], stride, padding, dilation)
        return products.convolution(x, weight, bias, groups, windows, self._where)

    def on_max_pool1d(
        self,
        x: Node,
        kernel: Any,
        stride: Any = (),
        padding: Any = (0,),
        dilation: Any = (1,),
        ceil_mode: bool = False,
    ) -> Node:
        rank = 1 if self._name == "max_pool1d" else 2
        windows = _windows(rank, kernel, stride or kernel, padding, dilation, ceil_mode)
        return reductions.pooled_in_windows(x, windows, None, self._where)

    on_max_pool2d_with_indices = on_max_pool1d

    def on_avg_pool2d(
        self,
        x: Node,
        kernel: Any,
        stride: Any = (),
        padding: Any = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> Node:
        windows = _windows(2, kernel, stride or kernel, padding, (1,), ceil_mode)
        return reductions.pooled_in_windows(x, windows, count_include_pad, self._where)

    def on_adaptive_avg_pool2d(self, x: Node, counts: Any) -> Node:
        return reductions.pooled_adaptively(x, counts, "avg" in self._name, self._where)

    on_adaptive_max_pool2d = on_adaptive_avg_pool2d

    def on_native_batch_norm(
        self,
        x: Node,
        weight: Any,
        bias: Any,
        mean: Any,
        variance: Any,
        training: bool,
        momentum: float,
        eps: float,
    ) -> Node:
        if training:
            raise Unsupported("it takes its statistics from its input")
        statistics = [_constant(it) for it in (mean, variance, weight, bias)]
        return reductions.batch_norm(x, statistics, eps, self._where)

    on_cudnn_batch_norm = on_native_batch_norm

    def on_native_layer_norm(self, x: Node, shape: Any, weight: Any, bias: Any, eps: float) -> Node:
        x = reductions.normalised(x, math.prod(shape), True, eps, self._where)
        return reductions.scaled_and_shifted(x, weight, bias, self._where)

    def on_rms_norm(self, x: Node, shape: Any, weight: Any = None, eps: Any = None) -> Node:
        eps = 2.0 ** -graph.parameter_format(x).fraction_bits if eps is None else eps
        x = reductions.normalised(x, math.prod(shape), False, eps, self._where)
        return reductions.scaled_and_shifted(x, weight, None, self._where)

    def on_native_group_norm(
        self,
        x: Node,
        weight: Any,
        bias: Any,
        images: int,
        channels: int,
        area: int,
        groups: int,
        eps: float,
    ) -> Node:
        parameters = _constant(weight), _constant(bias)
        return reductions.group_norm(x, groups, parameters, eps, self._where)

    def on_softmax(self, x: Node, dim: int, widens: Any = False) -> Node:
        return reductions.softmax(self.on_to_copy(x), [dim], "log" in self._name, self._where)

    on_log_softmax = on_softmax

    def on_safe_softmax(self, x: Node, dim: int, dtype: Any = None) -> Node:
        if dim not in (-1, len(x.shape) - 1):
            raise Unsupported("it does not work along the last axis")
        return attention.weights(self.on_to_copy(x), self._where)

    def on_scaled_dot_product_flash_attention_for_cpu(
        self,
        query: Any,
        key: Any,
        value: Any,
        dropout_p: float = 0,
        is_causal: bool = False,
        attn_mask: Any = None,
        scale: float | None = None,
    ) -> Node:
        return attention.attention((query, key, value), attn_mask, is_causal, scale, self._where)

    def on_scaled_dot_product_attention(
        self,
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Node:
        if dropout_p:
            raise Unsupported(f"its dropout draws random numbers; {IN_TRAINING}")
        return attention.attention((query, key, value), attn_mask, is_causal, scale, self._where)

    def on_argmax(self, x: Node, dim: int | None = None, keepdim: bool = False) -> Label:
        return heads.argmax(x, dim, self._where)

    def on_neg(self, x: Node) -> Node:
        return graph.negated(x, self._where)

    def on_pow(self, x: Any, exponent: Any) -> Node:
        def kernel(values: Any) -> Any:
            return values.to(self._tensor.device).pow(number(exponent))

        return scalars.power(x, number(exponent), kernel, self._where)

    def on_gelu(self, x: Node, approximate: str = "none") -> Node:
        return graph.call("gelu_tanh" if approximate == "tanh" else "gelu", x, where=self._where)

    def on_glu(self, x: Node, dim: int = -1) -> Node:
        value, gate = graph.moved_apart([x], lambda it: np.split(it, 2, dim), self._where)
        gate = graph.call("sigmoid", gate, where=self._where)
        return graph.arithmetic("multiply", value, gate, self._where)

    def on_leaky_relu(self, x: Node, slope: float = 0.01) -> Node:
        return graph.call("leaky_relu", x, slope, where=self._where)

    def on_prelu_kernel(self, x: Node, weight: Any) -> Node:
        return graph.leaky(x, _constant(weight), self._where)

    def on_elu(self, x: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
        if (alpha, scale, input_scale) == (*_SELU, 1):
            return graph.call("selu", x, where=self._where)
        if (scale, input_scale) != (1, 1):
            raise Unsupported("it has scales other than SELU's")
        return graph.call("elu", x, alpha, where=self._where)

    def on_celu(self, x: Node, alpha: float = 1) -> Node:
        return graph.call("celu", x, alpha, where=self._where)

    def on_softplus(self, x: Node, beta: float = 1, threshold: float = 20) -> Node:
        if threshold < _LEAST_THRESHOLD:
            raise Unsupported(f"its threshold is below {_LEAST_THRESHOLD}")
        if threshold > (most := math.floor(math.log(graph.parameter_format(x).greatest))):
            raise Unsupported(f"its threshold is above {most}, where its exponential overflows")
        return graph.call("softplus", x, beta, where=self._where)

    def on_hardtanh(self, x: Node, low: float = -1, high: float = 1) -> Node:
        return self.on_clamp(x, low, high)

    def on_clamp(self, x: Any, low: Any = None, high: Any = None) -> Node:
        if not any(isinstance(it, Node) or np.ndim(it) for it in (low, high)):
            low, high = (None if end is None else number(end) for end in (low, high))
            return graph.clamped(x, low, high, self._where)
        if high is None:
            return self.on_maximum(x, low)
        return self.on_minimum(x if low is None else self.on_maximum(x, low), high)

    def on_clamp_min(self, x: Node, low: Any) -> Node:
        return self.on_clamp(x, low)

    def on_clamp_max(self, x: Node, high: Any) -> Node:
        return self.on_clamp(x, None, high)

    def on_maximum(self, a: Any, b: Any) -> Node:
        return graph.arithmetic("maximum", a, b, self._where)

    def on_minimum(self, a: Any, b: Any) -> Node:
        return graph.arithmetic("minimum", a, b, self._where)


def _windows(
    rank: int, kernel: Any, stride: Any, padding: Any, dilation: Any, rounds_up: bool = False
) -> list[Window]:
    """One number stands for all axes."""
    axes = zip(
        *(np.broadcast_to(it, rank) for it in (kernel, stride, dilation, padding)), strict=True
    )
    return [
        Window(int(length), int(step), int(gap), int(pad), int(pad), rounds_up)
        for length, step, gap, pad in axes
    ]


def _constant(value: Any) -> Any:
    """An array, or None if it is omitted."""
    if isinstance(value, Node):
        raise Unsupported(graph.NEEDS_A_CONSTANT)
    return value
