"""Properties of PyTorch's dispatched operators and tensors, for everything that traces them."""

import re
from typing import Any

import numpy as np

from ..._base.arrays import as_array
from ..._base.extras import require

# These expose a tensor's values to code outside PyTorch, which cannot be traced.
ESCAPES = ("numpy", "tolist", "data_ptr", "untyped_storage", "storage", "__array__", "__dlpack__")
# These use only the shape and type of their tensor.
LIKES = re.compile(r"(zeros|ones|empty|full)_like|new_(zeros|ones|empty|full|empty_strided)")
# These are marked as random even where they draw nothing.
_ATTENTION = "_scaled_dot_product", "scaled_dot_product"
IN_TRAINING = "if it does that only in training mode, call model.eval() first"


def name_of(function: Any) -> str:
    return str(function.overloadpacket.__name__)


def whole_operators() -> Any:
    """A context without autograd, where an operator is seen before it is decomposed."""
    return require("torch")._C._AutoDispatchBelowAutograd()


def has_kernel(function: Any, key: str) -> bool:
    """Operators such as `prim::device` are not registered with the dispatcher."""
    core, name = require("torch")._C, function.name()
    return bool(
        core._dispatch_has_kernel(name)
        and core._dispatch_has_kernel_for_dispatch_key(name, getattr(core.DispatchKey, key))
    )


def is_built_from_others(function: Any) -> bool:
    return has_kernel(function, "CompositeImplicitAutograd")


def taken_apart(function: Any, args: Any, kwargs: Any) -> Any:
    key = require("torch")._C.DispatchKey.CompositeImplicitAutograd
    return function._op_dk(key, *args, **kwargs)


def draws(function: Any) -> bool:
    is_marked = require("torch").Tag.nondeterministic_seeded in function.tags
    return is_marked and not name_of(function).startswith(_ATTENTION)


def is_view(function: Any) -> bool:
    name, in_place = name_of(function), require("torch").Tag.inplace_view in function.tags
    is_marked = function.is_view or in_place or name == "_unsafe_view"
    return bool(is_marked) and not name.startswith(("resize", "set"))


def dtype_of(tensor: Any) -> np.dtype[Any]:
    return as_array(tensor.new_empty(0), "a tensor").dtype


def is_dense(value: Any) -> bool:
    torch = require("torch")
    return bool(torch.is_tensor(value) and value.layout == torch.strided)


def is_plain(tensor: Any) -> bool:
    """A tensor of any other class may compute anything."""
    torch = require("torch")
    return type(tensor) in (torch.Tensor, torch.nn.Parameter)


def is_narrow(dtype: Any) -> bool:
    return bool(dtype.is_floating_point and dtype.itemsize < 4)


def storage_key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def is_whole(tensor: Any) -> bool:
    """Whether the tensor covers its whole storage, in order."""
    return bool(tensor.is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes())


def whole_storage(tensor: Any) -> Any:
    """A flat view of all of the tensor's storage."""
    return tensor.as_strided((tensor.untyped_storage().nbytes() // tensor.itemsize,), (1,), 0)


def is_inexact(value: Any) -> bool:
    """Whether it is a tensor of floating-point or complex numbers."""
    return is_dense(value) and bool(value.is_floating_point() or value.is_complex())


def windows_of(x: Any, window: Any, *options: Any) -> Any:
    """The windows that a convolution reads, shaped (images, channels, *sites, *window).

    The options are its stride, padding and dilation. In each, one number may stand for all axes.
    """
    rank = len(window)
    strides, paddings, dilations = ((it * rank)[:rank] for it in options)
    x = require("torch").constant_pad_nd(x, [it for it in paddings[::-1] for _ in range(2)])
    for axis, (size, stride, step) in enumerate(zip(window, strides, dilations, strict=True)):
        x = x.unfold(2 + axis, (size - 1) * step + 1, stride)[..., ::step]
    return x
