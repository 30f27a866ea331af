"""PyTorch's operators that multiply matrices, each written in terms of one emulated product."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._arithmetic.execution import Execution
from ..._base.errors import InputError
from ..._base.extras import require
from ..._matmul.product import Product
from ..dispatch.operators import windows_of

# A wider `b` is multiplied some columns at a time, which bounds the memory.
_MOST_WEIGHTS = 2**22


def format_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


@dataclass(frozen=True)
class Multiplier:
    """The arithmetic of one call of an operator. Its methods take ATen's arguments."""

    execution: Execution
    # The dtype of the operator's result.
    dtype: Any

    @property
    def wide(self) -> Any:
        """The dtype that a kernel computes in between a product and its result."""
        torch = require("torch")
        return torch.float64 if self.dtype == torch.float64 else torch.float32

    def product(self, a: Any, b: Any, bias: Any = None, dtype: Any = None, **scales: Any) -> Any:
        torch, dtype = require("torch"), dtype or self.dtype
        if b.numel() > _MOST_WEIGHTS and b.ndim > 1 and b.shape[-1] > 1 and not scales:
            halves = b.chunk(2, -1)
            biases = [None] * 2
            if bias is not None:
                biases = bias.expand(*bias.shape[:-1], b.shape[-1]).chunk(2, -1)
            parts = [self.product(a, *it, dtype) for it in zip(halves, biases, strict=True)]
            return torch.cat(parts, -1)
        product = Product.of(a, b, bias, None, format_name(dtype), **scales)
        return torch.from_numpy(product.evaluate(self.execution)).to(dtype)

    def mm(self, a: Any, b: Any) -> Any:
        return self.product(a, b)

    def addmm(self, c: Any, a: Any, b: Any, beta: float = 1, alpha: float = 1) -> Any:
        if alpha == 1 and beta in (0, 1):
            return self.product(a, b, c if beta else None)
        scaled = alpha * self.product(a, b, dtype=self.wide)
        return scaled + beta * c.to(self.wide) if beta else scaled

    def addbmm(self, c: Any, a: Any, b: Any, **factors: float) -> Any:
        return self.addmm(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)

    def addr(self, c: Any, a: Any, b: Any, **factors: float) -> Any:
        return self.addmm(c, a[:, None], b[None], **factors)

    def scaled_mm(
        self, a: Any, b: Any, of_a: Any, of_b: Any, bias: Any = None, of_c: Any = None, *_: Any
    ) -> Any:
        if of_c is not None:
            raise InputError("it has a scale_result")
        return self.product(a, b, bias, scale_a=of_a, scale_b=of_b)

    def convolution(self, x: Any, weight: Any, bias: Any, *options: Any) -> Any:
        """An element's terms are ordered by input channel, and then by position in the window."""
        window, (is_transposed, _, groups) = weight.shape[2:], options[3:6]
        if is_transposed:
            raise InputError("it is transposed")
        rank, x = len(window), windows_of(x, window, *options[:3])
        places = x.shape[0], *x.shape[2 : 2 + rank]
        patches = x.movedim(1, 1 + rank).reshape(math.prod(places), groups, -1).transpose(0, 1)
        filters = weight.reshape(groups, len(weight) // groups, -1).mT
        y = self.product(patches, filters, None if bias is None else bias.reshape(groups, 1, -1))
        return y.transpose(0, 1).reshape(*places, -1).movedim(-1, 1)

    def attention(
        self, q: Any, k: Any, v: Any, _: float = 0, is_causal: bool = False, **options: Any
    ) -> tuple[Any, Any]:
        """As in FlashAttention on one tile, the weights are narrowed before they are normalised."""
        scores = self._scores(q, k, is_causal, **options)
        # A fully masked row results in zeros.
        greatest = scores.amax(-1, keepdim=True).nan_to_num(math.nan, math.inf, 0)
        weights = (scores - greatest).exp()
        total = weights.sum(-1, keepdim=True).clamp(min=1)
        sums = self.product(weights.to(v.dtype), _for_each_head(v, q), dtype=self.wide)
        return sums / total, (greatest + total.log()).squeeze(-1)

    def attention_backward(self, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        of_result, q, k, v, result, log_total, _, is_causal = arguments
        weights = (self._scores(q, k, is_causal, **options) - log_total[..., None]).exp()
        of_weights = self.product(of_result, _for_each_head(v, q).mT, dtype=self.wide)
        mean = (of_result.to(self.wide) * result).sum(-1, keepdim=True)
        of_scores, scale = (weights * (of_weights - mean)).to(q.dtype), _scale(q, **options)

        def over_queries(a: Any, b: Any) -> Any:
            """The heads that share a key add to one sum."""
            a, b = (it.reshape(*k.shape[:2], -1, it.shape[-1]) for it in (a, b))
            return self.product(a.mT, b, dtype=self.wide)

        return (
            scale * self.product(of_scores, _for_each_head(k, q), dtype=self.wide),
            scale * over_queries(of_scores, q),
            over_queries(weights.to(q.dtype), of_result),
        )

    def _scores(self, q: Any, k: Any, is_causal: bool, **options: Any) -> Any:
        scores = _scale(q, **options) * self.product(q, _for_each_head(k, q).mT, dtype=self.wide)
        if (mask := options.get("attn_mask")) is not None:
            scores += mask
        if is_causal:
            scores.masked_fill_(scores.new_ones(scores.shape[-2:]).triu(1).bool(), -math.inf)
        return scores


def _scale(q: Any, scale: float | None = None, **_: Any) -> float:
    return 1 / math.sqrt(q.shape[-1]) if scale is None else scale


def _for_each_head(shared: Any, q: Any) -> Any:
    return shared.repeat_interleave(q.shape[1] // shared.shape[1], 1)


# By ATen's name, without the underscore that ends an in-place form.
OPERATORS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["mm", "bmm", "mv", "dot", "vdot"], Multiplier.mm),
    **dict.fromkeys(["addmm", "baddbmm", "addmv"], Multiplier.addmm),
    **dict.fromkeys(["convolution", "_convolution"], Multiplier.convolution),
    "addbmm": Multiplier.addbmm,
    "addr": Multiplier.addr,
    "_scaled_mm": Multiplier.scaled_mm,
    "_scaled_dot_product_flash_attention_for_cpu": Multiplier.attention,
    "_scaled_dot_product_flash_attention_for_cpu_backward": Multiplier.attention_backward,
}
