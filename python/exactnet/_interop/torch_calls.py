"""What each of PyTorch's functions and tensor methods does to the graph of a model.

A handler has the parameters of its function, so that Python binds the arguments of a traced call.
"""

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Array, as_array
from .._base.extras import require
from . import graph, heads, torch_scalars
from .graph import Node, Unsupported
from .heads import Head
from .torch_scalars import Kernel

# Each name here, with PyTorch's where it differs.
_FUNCTIONS = {
    **{name: name for name in ("relu", "relu6", "sigmoid", "tanh", "selu", "mish", "softsign")},
    **{name: name for name in ("hardsigmoid", "hardswish", "logsigmoid", "tanhshrink", "abs")},
    **{name: name for name in ("sin", "cos", "cosh", "exp", "expm1", "log", "log1p", "erf")},
    **{name: name for name in ("erfc", "sqrt", "rsqrt", "reciprocal")},
    "silu": "swish",
}
_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "truediv": "divide",
}
RESHAPES = ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze")
CASTS = {"half": "float16", "bfloat16": "bfloat16", "float": "float32", "double": "float64"}
HEADS = ("softmax", "log_softmax", "argmax")
# Above this, PyTorch's softplus is `x`. By default that is within 2.1e-9 of the function.
_LEAST_THRESHOLD = 20


class Calls:
    """The handlers, for a call at `where`. `kernel` makes that call."""

    def __init__(self, where: str, kernel: Kernel) -> None:
        self._where, self._kernel = where, kernel

    def handler(self, name: str) -> Callable[..., Any] | None:
        if name in _FUNCTIONS:
            return partial(self._function, name)
        if name in _ARITHMETIC:
            return partial(self._arithmetic, name)
        if name in RESHAPES:
            return partial(self._reshape, name)
        if name in CASTS:
            return partial(self._cast, name)
        return getattr(self, f"on_{name}", None)

    def _function(self, name: str, /, input: Node, inplace: bool = False) -> Node:
        return graph.call(_FUNCTIONS[name], input, where=self._where)

    def _arithmetic(
        self, name: str, /, input: Any, other: Any, *, alpha: Any = 1, rounding_mode: Any = None
    ) -> Node:
        if alpha != 1:
            # In 16 bits its result even depends on an element's place in the tensor.
            raise Unsupported("PyTorch rounds with alpha in several ways; write the product out")
        if rounding_mode is not None:
            raise Unsupported("with a rounding_mode it rounds to an integer")
        kind, is_first = _ARITHMETIC[name], not isinstance(input, Node)
        x, operand = (other, input) if is_first else (input, other)
        if not isinstance(operand, Node) and not (number := _constant(operand)).ndim:
            return torch_scalars.arithmetic(kind, x, number, is_first, self._kernel, self._where)
        return graph.arithmetic(kind, _operand(input), _operand(other), self._where)

    def _reshape(self, name: str, /, input: Node, *args: Any, **kwargs: Any) -> Node:
        def move(positions: Array) -> Array:
            return np.asarray(getattr(require("torch").tensor(positions), name)(*args, **kwargs))

        return graph.rearranged(input, move, self._where)

    def _cast(self, name: str, /, input: Node) -> Node:
        return graph.cast(input, Format(CASTS[name]).dtype, self._where)

    def on_to(self, input: Node, *args: Any, **kwargs: Any) -> Node:
        """Only a change of dtype counts. A change of device leaves the values as they are."""
        torch, input = require("torch"), _node(input)
        for each in (*args, *kwargs.values()):
            if isinstance(each, torch.dtype):
                each = torch.empty(0, dtype=each)
            if isinstance(each, Node | torch.Tensor):
                dtype = _operand(each).dtype
                return graph.cast(input, dtype, self._where, _saturates(dtype))
        return input

    def on_type_as(self, input: Node, other: Any) -> Node:
        return self.on_to(input, other)

    def on_linear(self, input: Node, weight: Any, bias: Any = None) -> Node:
        bias = None if bias is None else _constant(bias)
        return graph.linear(input, _constant(weight), bias, self._where)

    def on_addmm(self, input: Any, mat1: Node, mat2: Any) -> Node:
        return graph.linear(_node(mat1), _constant(mat2).T, _constant(input), self._where)

    def on_matmul(self, input: Any, other: Any) -> Node:
        if isinstance(input, Node):
            return graph.affine(input, _constant(other).T, self._where)
        return graph.affine(other, _constant(input), self._where, -2 if other.shape[1:] else -1)

    on_mm = on_matmul

    def on_batch_norm(self, module: Any, input: Node) -> Node:
        if module.training or module.running_mean is None:
            raise Unsupported(
                "it takes its statistics from the batch, as in training mode; call model.eval()"
            )
        mean, variance = _constant(module.running_mean), _constant(module.running_var)
        scale = np.ones_like(mean) if module.weight is None else _constant(module.weight)
        shift = np.zeros_like(mean) if module.bias is None else _constant(module.bias)
        return graph.batch_norm(input, mean, variance, module.eps, scale, shift, self._where)

    def on_dropout(
        self, input: Node, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Node:
        if training and p:
            raise Unsupported("it is in training mode; call model.eval() first")
        return input

    on_alpha_dropout = on_dropout

    def on_contiguous(self, input: Node) -> Node:
        return input

    on_clone = on_detach = on_contiguous

    def on_neg(self, input: Node) -> Node:
        return graph.negated(input, self._where)

    def on_pow(self, input: Node, exponent: float) -> Node:
        return torch_scalars.power(_node(input), _number(exponent), self._kernel, self._where)

    def on_square(self, input: Node) -> Node:
        return self.on_pow(input, 2)

    def on_gelu(self, input: Node, approximate: str = "none") -> Node:
        return graph.call(
            "gelu_tanh" if approximate == "tanh" else "gelu", input, where=self._where
        )

    def on_leaky_relu(
        self, input: Node, negative_slope: float = 0.01, inplace: bool = False
    ) -> Node:
        return graph.call("leaky_relu", input, _number(negative_slope), where=self._where)

    def on_prelu(self, input: Node, weight: Any) -> Node:
        return self.on_leaky_relu(input, weight)

    def on_elu(self, input: Node, alpha: float = 1, inplace: bool = False) -> Node:
        return graph.call("elu", input, _number(alpha), where=self._where)

    def on_celu(self, input: Node, alpha: float = 1, inplace: bool = False) -> Node:
        return graph.call("celu", input, _number(alpha), where=self._where)

    def on_softplus(self, input: Node, beta: float = 1, threshold: float = 20) -> Node:
        if threshold < _LEAST_THRESHOLD:
            raise Unsupported(f"its threshold is below {_LEAST_THRESHOLD}")
        return graph.call("softplus", input, _number(beta), where=self._where)

    def on_hardtanh(
        self, input: Node, min_val: float = -1, max_val: float = 1, inplace: bool = False
    ) -> Node:
        return self.on_clamp(input, min_val, max_val)

    def on_clamp(self, input: Node, min: Any = None, max: Any = None) -> Node:
        x = _node(input)
        low, high = (
            None if end is None else _number(torch_scalars.narrowed(_number(end), x))
            for end in (min, max)
        )
        return graph.clamped(x, low, high, self._where)

    on_clip = on_clamp

    def on_clamp_min(self, input: Node, min: Any) -> Node:
        return self.on_clamp(input, min=min)

    def on_clamp_max(self, input: Node, max: Any) -> Node:
        return self.on_clamp(input, max=max)

    def on_maximum(self, input: Any, other: Any) -> Node:
        return graph.function("max({}, {})", _operand(input), _operand(other), where=self._where)

    def on_minimum(self, input: Any, other: Any) -> Node:
        return graph.function("min({}, {})", _operand(input), _operand(other), where=self._where)

    def on_size(self, input: Node, dim: int | None = None) -> Any:
        return input.shape if dim is None else input.shape[dim]

    def on_getattr(self, input: Node, name: str) -> Any:
        if name != "shape":
            raise Unsupported(f"it reads .{name}")
        return input.shape

    def on_softmax(
        self, input: Node | Head, dim: int | None = None, dtype: Any = None, _stacklevel: int = 0
    ) -> Head:
        return self._scores("softmax", input, dim, dtype)

    def on_log_softmax(
        self, input: Node | Head, dim: int | None = None, dtype: Any = None, _stacklevel: int = 0
    ) -> Head:
        return self._scores("log-softmax", input, dim, dtype)

    def _scores(self, kind: str, x: Node | Head, dim: int | None, dtype: Any) -> Head:
        if dim is None:
            dim = 0 if len((x.like if isinstance(x, Head) else x).shape) in (0, 1, 3) else 1
        head = heads.along(kind, x, dim, self._where)
        if dtype is None:
            return head
        return head.widened(_constant(require("torch").empty(0, dtype=dtype)).dtype)

    def on_argmax(self, input: Node | Head, dim: int | None = None, keepdim: bool = False) -> Head:
        return heads.along("argmax", input, dim or 0, self._where, is_to_end=dim is None)


@cache
def names_of_functions() -> dict[Any, str]:
    """The name of each function that has a handler. One that works in place ends in `_`."""
    torch = require("torch")
    handled = [name.removeprefix("on_") for name in vars(Calls) if name.startswith("on_")]
    names = {
        getattr(space, name): name
        for space in (operator, torch, torch.nn.functional)
        for plain in (*_FUNCTIONS, *_ARITHMETIC, *RESHAPES, *handled)
        for name in (plain, f"{plain}_")
        if hasattr(space, name) and name != "batch_norm"
    }
    in_place = {
        getattr(operator, f"i{name}"): f"{name}_"
        for name in ("add", "sub", "mul", "truediv", "pow")
    }
    return names | in_place | {getattr: "getattr"}


def _saturates(dtype: np.dtype[Any]) -> bool:
    """Whether a cast to it does. For 8 bits, that differs between types and between releases."""
    torch = require("torch")
    infinity = torch.tensor(torch.inf).to(getattr(torch, dtype.name))
    return bool(infinity.float().isfinite())


def _node(value: Any) -> Node:
    if not isinstance(value, Node):
        raise Unsupported("the model's values are not in the operand that they must be in")
    return value


def _operand(value: Any) -> Node | Array:
    return value if isinstance(value, Node) else _constant(value)


def _constant(value: Any) -> Array:
    if isinstance(value, Node):
        raise Unsupported(graph.A_JOIN)
    return as_array(value, "a constant")


def _number(value: Any) -> float:
    if (array := _constant(value)).size != 1:
        raise Unsupported(f"it has a constant of shape {array.shape}, and needs one number")
    return float(array.item())
