"""Finding what a black-box matrix product computes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .. import _native
from .._arithmetic.execution import Execution
from .._arithmetic.format import Format, FormatLike
from .._arithmetic.frameworks import Adapter, adapter_for
from .._base.arguments import as_count, as_flag, wrong_type
from .._base.arrays import Array, Doubles, as_array, as_doubles
from .._base.errors import CaptureError, ExactnetError, InputError, LimitError, UnexplainedError
from .._base.text import show
from .model import RevealedMatmul, Tile
from .product import format_of, holds_all

# The function is called hundreds of times, and the probes for a tree grow with its terms.
_MOST_ELEMENTS = 2**24
_MOST_TERMS = 2**15
# Fresh operands are drawn until this many elements have been compared, within these limits.
_FRESH_ELEMENTS = 4096
_FRESH_ROUNDS = range(4, 65)

_Operands = tuple[Doubles, Doubles, Doubles | None]


def reveal_matmul(
    fn: Callable[..., Any],
    shape: Sequence[int],
    fmt: FormatLike,
    bias: bool = False,
    framework: str | None = None,
    device: Any = None,
) -> RevealedMatmul:
    """Find out what a matrix kernel computes, to the bit, by calling it on chosen operands.

    The model is then replayed on fresh random operands, which is strong evidence and not a proof.
    Those operands are finite and not subnormal.

    Parameters
    ----------
    fn : callable
        `fn(a, b)`, which returns the product. It is called some hundreds of times or more. It may
        take `b` transposed, as `torch.nn.functional.linear` does, and the model then says so.
    shape : tuple of int
        (m, k, n): `a` is (m, k) and `b` is (k, n). Kernels differ from shape to shape.
    fmt : Format
        The format of the operands.
    bias : bool
        Whether the call is `fn(a, b, bias)`, with a bias for each column.
    framework : str, optional
        The kind of array that `fn` takes: "numpy", "torch" or "jax". The functions of PyTorch and
        JAX are recognised, and any other receives numpy arrays.
    device : optional
        The framework's device for those arrays, such as "cuda".

    Returns
    -------
    RevealedMatmul
        The model. Print it to see the order and the arithmetic of each part of the result.

    Raises
    ------
    UnexplainedError
        If no model fits: the function varies from call to call, compensates, mixes precisions or
        never loses a bit.
    CaptureError
        If it raises, or returns the wrong shape.
    LimitError
        If `k` is more than `2**15`, or a matrix has more than `2**24` elements.

    Examples
    --------
    >>> def kernel(a, b):
    ...     return en.matmul(a, b, en.Execution("pairwise"))
    >>> en.reveal_matmul(kernel, (2, 8, 2), "float32")
    <RevealedMatmul: 2 x 8 x 2 in float32, from ... calls
      every element: pairwise, float32>
    """
    if not callable(fn):
        raise wrong_type(fn, "fn", "a function")
    fmt, size = Format(fmt), _as_shape(shape)
    has_bias, adapter = as_flag(bias, "bias"), adapter_for(fn, fmt, framework, device)
    signature = _native.MatmulSignature(size, has_bias, fmt._core)
    rounds = min(max(_FRESH_ELEMENTS // (size[0] * size[2]), _FRESH_ROUNDS[0]), _FRESH_ROUNDS[-1])

    def flat(*operands: Any) -> Doubles:
        return as_doubles(kernel(*operands), "the function's result").ravel()

    with adapter.inference(may_delegate=True):
        kernel, probes = _Kernel(fn, adapter).oriented(size, has_bias)
        first = [kernel(*signature.fresh(seed)) for seed in range(rounds // 2)]
        own = format_of(first[0].dtype, "the function's result", "cast it to one")
        result = _before_widening(np.stack(first), own, fmt)
        found, tile_of, calls = signature.reveal(flat, result._core)
        tile_of = tile_of.reshape(size[0], size[2])
        tiles = tuple(
            Tile(tile_of == index, Execution._wrap(execution), padding, description)
            for index, (execution, padding, description) in enumerate(found)
        )
        calls += probes + len(first) + rounds
        model = RevealedMatmul(
            size, fmt, result, first[0].dtype, has_bias, tiles, calls, kernel.is_transposed
        )
        for operands in map(signature.fresh, range(rounds, 2 * rounds)):
            if differences := _differences(model, flat(*operands).reshape(tile_of.shape), operands):
                raise UnexplainedError(
                    f"a model fits the probes but not fresh operands: {differences}. The function "
                    "may mix the rows or columns, or vary from call to call"
                )
    return model


@dataclass(frozen=True)
class _Kernel:
    fn: Callable[..., Any]
    adapter: Adapter
    is_transposed: bool = False

    def __call__(self, a: Doubles, b: Doubles, bias: Doubles | None) -> Array:
        given = a, np.ascontiguousarray(b.T) if self.is_transposed else b, bias
        operands = [self.adapter.give(each) for each in given if each is not None]
        try:
            result = self.fn(*operands)
        except ExactnetError:
            raise
        except (Exception, SystemExit) as error:
            kind = type(operands[0]).__module__.partition(".")[0]
            raise CaptureError(
                f"the function raised {type(error).__name__} on {len(operands)} {kind} arrays in "
                f"{self.adapter.format}: {error}. If it needs another kind of array, pass "
                "framework='numpy', 'torch' or 'jax'"
            ) from error
        values = np.array(as_array(result, "the function's result"))
        if values.shape != (wanted := (len(a), b.shape[1])):
            raise CaptureError(f"the function returned shape {values.shape}, not {wanted}")
        return values

    def oriented(self, shape: tuple[int, int, int], has_bias: bool) -> tuple[Self, int]:
        """Finds whether `b` is transposed, and counts the calls. A failure is reported later."""
        m, k, n = shape
        a, b = np.zeros((m, k)), np.zeros((k, n))
        a[:, 0] = b[0, -1] = 1
        for calls, kernel in enumerate([self, replace(self, is_transposed=True)], start=1):
            with suppress(CaptureError, InputError):
                got = kernel(a, b, np.zeros(n) if has_bias else None)
                if (as_doubles(got, "the function's result") == b[0]).all():
                    return kernel, calls
        return self, 2


def _before_widening(results: Array, own: Format, fmt: Format) -> Format:
    """`fmt` if the results are only widened values of it, and otherwise their `own` format."""
    values = as_doubles(results, "the results")
    is_wider = own._core.contains(fmt._core) and (fmt.bits > 8 or np.isfinite(values).all())
    return fmt if is_wider and holds_all(fmt, values) else own


def _as_shape(shape: Sequence[int]) -> tuple[int, int, int]:
    if isinstance(shape, str) or not hasattr(shape, "__len__") or len(shape) != 3:
        raise wrong_type(shape, "shape", "three integers, (m, k, n)")
    m, k, n = (as_count(size, name, least=1) for size, name in zip(shape, "mkn", strict=True))
    if k > _MOST_TERMS or max(m * k, k * n, m * n) > _MOST_ELEMENTS:
        raise LimitError(
            f"a product can be revealed with up to {_MOST_TERMS:,} terms and {_MOST_ELEMENTS:,} "
            f"elements in each matrix, not at {m} x {k} x {n}"
        )
    return m, k, n


def _differences(model: RevealedMatmul, got: Doubles, operands: _Operands) -> str | None:
    ours = model._computed(*operands, is_transposed=False)
    wrong = np.argwhere((ours != got) & ~(np.isnan(ours) & np.isnan(got)))
    if not len(wrong):
        return None
    row, column = wrong[0]
    tile = next(tile for tile in model.tiles if tile.mask[row, column])
    return (
        f"{len(wrong):,} of {got.size:,} elements differ. At ({row}, {column}) the function "
        f"returns {show(got[row, column])}, and the model ({tile.description}) returns "
        f"{show(ours[row, column])}"
    )
