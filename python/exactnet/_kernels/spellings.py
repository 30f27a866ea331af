"""Decompositions of operators, where PyTorch has none or an unsuitable one.

Each function has the parameters of its operator. Its result is then cast to the operator's dtype.
"""

import math
from collections.abc import Callable
from typing import Any

from .._base.extras import require
from .._interop.dispatch.operators import windows_of
from .._interop.model.graph import Unsupported


def _addmm(bias: Any, a: Any, b: Any, **factors: Any) -> Any:
    return require("torch").baddbmm(bias, a[None], b[None], **factors)[0]


def _convolution(
    x: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Any:
    """A product of each image's windows with the weights."""
    if transposed:
        raise Unsupported("it is a transposed convolution")
    torch, rank = require("torch"), weight.ndim - 2
    windows = windows_of(x, weight.shape[2:], stride, padding, dilation)
    sites = windows.shape[2 : 2 + rank]
    windows = windows.permute(0, 1, *range(2 + rank, 2 + 2 * rank), *range(2, 2 + rank))
    rows = weight.reshape(groups, len(weight) // groups, -1)

    def of_image(image: Any) -> Any:
        columns = image.reshape(groups, -1, sites.numel())
        return rows @ columns if bias is None else bias.view(groups, -1, 1).baddbmm(rows, columns)

    return torch.stack(list(map(of_image, windows))).view(len(x), len(weight), *sites)


def _complex_product(a: Any, b: Any) -> Any:
    torch = require("torch")
    (p, q), (r, s) = (
        (it.real, it.imag) if it.is_complex() else (it, 0) for it in map(torch.as_tensor, (a, b))
    )
    return _complex(p * r - q * s, p * s + q * r)


def _complex(real: Any, imaginary: Any) -> Any:
    torch = require("torch")
    return torch.view_as_complex(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


def _var_mean(x: Any, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Any:
    return x.var(dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)


SPELLINGS: dict[str, Callable[..., Any]] = {
    "mm": lambda a, b: (a[None] @ b[None])[0],
    "mv": lambda a, b: (a @ b[:, None])[:, 0],
    "dot": lambda a, b: (a[None] @ b[:, None])[0, 0],
    "addmm": _addmm,
    "addmv": lambda bias, a, b, **factors: _addmm(bias[..., None], a, b[:, None], **factors)[:, 0],
    "convolution": _convolution,
    "var_mean": _var_mean,
    "clamp_max": lambda x, high: x.clamp(max=high),
    "exp2": lambda x: (x.float() * math.log(2)).exp(),
    "log2": lambda x: x.float().log() / math.log(2),
    "log10": lambda x: x.float().log() / math.log(10),
    "tan": lambda x: x.float().sin() / x.float().cos(),
    "sinh": lambda x: (x.float().expm1() - (-x).float().expm1()) / 2,
    "polar": lambda size, angle: _complex(size * angle.cos(), size * angle.sin()),
    "complex": _complex,
}
COMPLEX_SPELLINGS: dict[str, Callable[..., Any]] = {"mul": _complex_product}
