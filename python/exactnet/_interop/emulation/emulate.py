"""Making the matrix products of any PyTorch code follow an execution."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from ..._arithmetic.execution import Execution
from ..._arithmetic.format import Format, FormatLike
from ..._base.arguments import expect
from ..._base.errors import InputError
from ..._base.extras import require
from ..dispatch.operators import has_kernel, is_built_from_others, name_of, taken_apart
from ..dispatch.state import dispatching, intercepting
from .products import OPERATORS, Multiplier, format_name

# The words in the name of an operator that has matrix products inside it.
_PRODUCT = re.compile(
    r"(^|_)(\w*(add|b|sp|int4)mm|mm|matmul|q?linear|trilinear|q?conv(\dd|olution)?|attention"
    r"|transformer|rnn|lstm|gru|matrix_exp|ormqr|householder|to_mkldnn)(_|$)"
)
# These only lay out weights for such an operator.
_LAYOUT = re.compile(r"(^|_)(prepack|unpack|reorder|quantize_weight)(_|$)")
# Each of these has its own kernel, which calls other operators for all its products.
_TRANSPARENT = ("linear", "_trilinear", "_euclidean_dist", "affine_grid_generator")
_REASONS = {
    "convolution_backward": "only the forward pass of a convolution is emulated",
    "mkldnn_rnn_layer": "it fuses a whole layer; set torch.backends.mkldnn.enabled to False",
    "to_mkldnn": "TorchScript multiplies oneDNN's tensors without dispatching the products",
}
# PyTorch's settings apply to the whole process, and several threads may be emulating.
_LOCK = threading.RLock()
_EAGER_SETTING, _OPEN_BLOCKS = ExitStack(), list[None]()


@contextmanager
def emulate(execution: "Execution | Mapping[FormatLike, Execution]") -> Iterator[None]:
    """Make PyTorch's matrix products on the CPU follow an execution, within a `with` block.

    Each product then equals that of `matmul`, bit for bit. That covers linear layers, `einsum`,
    attention, recurrent layers and the forward pass of convolutions, in any model. Everything else
    runs as usual. Like `torch.autocast`, it applies to the thread that enters it, and it can
    decorate a function.

    Parameters
    ----------
    execution : Execution or dict
        The order and the arithmetic of every product, or an `Execution` for each format of
        operands. An engine reads float32 operands as TF32, which PyTorch on a GPU does only if
        it is asked to.

    Yields
    ------
    None
        The block has no value to bind with `as`.

    Raises
    ------
    InputError
        Within the block, at a product that cannot be emulated: one that is fused in another way,
        sparse, quantised, complex or not on the CPU, or whose format the execution does not suit.
    MissingExtraError
        If PyTorch is not installed.

    Examples
    --------
    >>> import torch
    >>> a, b = torch.tensor([[2048.0, 1, 1], [1, 1, 1]]).half()
    >>> with en.emulate(en.Execution()):
    ...     (a @ b).item()
    2048.0
    >>> with en.emulate(en.Execution(engine="h100")):
    ...     (a @ b).item()
    2050.0
    """
    if isinstance(execution, Mapping):
        executions = {
            Format(fmt).name: expect(it, Execution, f"the execution for {fmt}")
            for fmt, it in execution.items()
        }
        emulator = _Emulator(executions, None)
    else:
        emulator = _Emulator({}, expect(execution, Execution, "execution"))
    # Any handler of functions also turns off the fused transformer paths of `torch.nn`.
    with _eagerly(), intercepting(_unfused), emulator.mode:
        yield


@contextmanager
def _eagerly() -> Iterator[None]:
    """`torch.compile` would otherwise permanently skip each function that it meets in the block."""
    with _LOCK:
        if not _OPEN_BLOCKS and hasattr(compiler := require("torch").compiler, "set_stance"):
            _EAGER_SETTING.enter_context(compiler.set_stance("force_eager"))
        _OPEN_BLOCKS.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _OPEN_BLOCKS.pop()
            if not _OPEN_BLOCKS:
                _EAGER_SETTING.close()


def _unfused(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """oneDNN would run a whole LSTM layer as one operator."""
    torch = require("torch")
    if function is not torch.lstm:
        return function(*args, **kwargs)
    with _LOCK:
        was_enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False
        try:
            return function(*args, **kwargs)
        finally:
            torch.backends.mkldnn.enabled = was_enabled


class _Emulator:
    def __init__(self, by_format: dict[str, Execution], for_all: Execution | None) -> None:
        self.by_format, self.for_all, self.torch = by_format, for_all, require("torch")
        self.mode = dispatching(self._run)

    def _run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """One call of an operator. PyTorch has switched the mode off for the duration."""
        core, name = self.torch._C, name_of(op).removesuffix("_")
        leaves = require("torch.utils._pytree").tree_leaves((args, kwargs))
        tensors = [it for it in leaves if isinstance(it, self.torch.Tensor)]
        if any(core._dispatch_keys(it).has(core.DispatchKey.Python) for it in tensors):
            # A subclass of tensor turns the call into others on plain tensors, which return here.
            return NotImplemented
        if any(it.is_meta for it in tensors):
            return op(*args, **kwargs)
        is_aten, is_plain = op.namespace == "aten", all(map(self._is_plain, tensors))
        # In inference mode, an operator such as `linear` arrives before it is decomposed.
        if (
            is_plain
            and is_built_from_others(op)
            and not (has_kernel(op, "CPU") or name.startswith("fbgemm"))
        ):
            with self.mode:
                return taken_apart(op, args, kwargs)
        if _has_products(name) and not (is_plain and name in _TRANSPARENT):
            try:
                if not is_plain:
                    raise InputError("its tensors are not all dense, unquantised and on the CPU")
                if not any(it.is_floating_point() or it.is_complex() for it in tensors):
                    return op(*args, **kwargs)  # Integers are added exactly, in any order.
                # An enclosing `emulate` must not apply here.
                with require("torch.utils._python_dispatch")._disable_current_modes():
                    return self._multiply(name if is_aten else "", op, args, kwargs)
            except InputError as error:
                raise type(error)(f"emulate cannot run {op.name()}: {error}") from None
        if is_plain and tensors and (name in _TRANSPARENT or not is_aten):
            # Another library's operator may call PyTorch's.
            with self.mode:
                return op.redispatch(core.DispatchKeySet(core.DispatchKey.CPU), *args, **kwargs)
        return op(*args, **kwargs)

    def _is_plain(self, tensor: Any) -> bool:
        is_dense = tensor.layout == self.torch.strided and not tensor.is_nested
        return bool(is_dense and tensor.is_cpu and not tensor.is_quantized)

    def _multiply(self, name: str, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """PyTorch's own kernel checks the arguments and lays out the results."""
        if name not in OPERATORS:
            raise InputError(_REASONS.get(name, "its matrix products are fused with other steps"))
        # The first argument may be a bias. The second is an operand in every operator.
        fmt = format_name(args[1].dtype)
        if (execution := self.by_format.get(fmt, self.for_all)) is None:
            raise InputError(f"its operands are {fmt}, for which no execution was given")
        operands = args
        if op._schema.is_mutable:
            operands = [it.clone() if isinstance(it, self.torch.Tensor) else it for it in args]
        returned = op(*args, **kwargs)
        results = returned if isinstance(returned, tuple) else (returned,)
        if results[0].numel():
            options = {key: it for key, it in kwargs.items() if key != "out"}
            ours = OPERATORS[name](Multiplier(execution, results[0].dtype), *operands, **options)
            for result, own in zip(results, ours if len(results) > 1 else [ours], strict=True):
                result.copy_(own)
        return returned


def _has_products(name: str) -> bool:
    return name in OPERATORS or bool(_PRODUCT.search(name) and not _LAYOUT.search(name))
