"""Checking a kernel's result against a reference."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _native
from .._arithmetic.format import Format
from .._base.arguments import wrong_type
from .._base.arrays import as_doubles, place, with_dtype
from .._base.errors import InputError, UndecidedError
from .._base.extras import require
from .._interop.dispatch.operators import dtype_of
from .._interop.dispatch.state import on_loan
from .._interop.model.graph import blaming
from .._matmul.claim import MAX_EXCESS, result_format
from .._matmul.failure import Result, excess_limit
from .._proof.verdict import Verdict
from .follower import Follower
from .memory import Memory

_SCOPE = (
    "float32 or better inside, sums in any order, library functions within a few ulps, and a "
    "rounding to a narrower dtype wherever the reference has one"
)


def check_kernel(reference: Callable[..., Any], inputs: Sequence[Any], result: Any) -> Verdict:
    """Decide whether rounding can explain a kernel's `result` as that of `reference(*inputs)`.

    The reference states the mathematics and, by its dtypes, where a kernel may round to 16 bits.
    Otherwise a kernel computes in float32 or better, adds in any order, and has library functions
    that are accurate to a few ulps. Only the kernel's result is needed, not the kernel.

    Parameters
    ----------
    reference : callable
        A PyTorch function or module. It returns a tensor, or a tuple, list or dict of them.
    inputs : tuple
        Its arguments. They are not changed.
    result : tensor or array, or several
        What the kernel returned, arranged like the reference's outputs. Each is judged in its own
        dtype, which has at most 32 bits.

    Returns
    -------
    Verdict
        *Refuted* if an element lies outside its bounds: `input` is its index, `expected` its legal
        range and `got` its value. *Proved* if a plain kernel reproduces the whole result, and
        otherwise *unknown*, which is usual for a correct kernel. `excess` is the result's worst
        error divided by that of ordinary kernels. A value above 4 is evidence of a bug.

    Raises
    ------
    UndecidedError
        If the test is too weak: a wrong result of all zeros would pass, or an element is unbounded.
    InputError
        If the reference uses an unsupported operator, or the result does not match its outputs.

    Examples
    --------
    >>> import torch
    >>> x = torch.linspace(-8, 8, 1000).half()
    >>> gelu = torch.nn.functional.gelu
    >>> en.check_kernel(gelu, (x,), gelu(x)).excess < 4
    True
    >>> en.check_kernel(gelu, (x,), gelu(x, approximate="tanh")).status
    'refuted'
    """
    return judge_kernel(reference, inputs, result, MAX_EXCESS)[0]


def judge_kernel(
    reference: Callable[..., Any], inputs: Sequence[Any], result: Any, max_excess: float | None
) -> tuple[Verdict, bool]:
    """The verdict, and whether it fails a test."""
    torch, limit = require("torch"), excess_limit(max_excess)
    if not callable(reference):
        raise wrong_type(reference, "reference", "a PyTorch function or module")
    if not isinstance(inputs, tuple | list):
        raise wrong_type(inputs, "inputs", "a tuple of tensors, such as (x,)")
    copies = require("torch.utils._pytree").tree_map(_copy, tuple(inputs))
    follower = Follower()
    with on_loan(reference) if isinstance(reference, torch.nn.Module) else nullcontext():
        outputs = _named(follower.run(reference, copies))
    results = _named(result)
    if len(outputs) == len(results) == 1:
        outputs = dict(zip(results, outputs.values(), strict=True))
    if not outputs or outputs.keys() != results.keys():
        expected, given = (", ".join(it) or "nothing" for it in (outputs, results))
        raise InputError(f"the reference returns {expected}, but the kernel returned {given}")
    found = [_Output(follower.memory, it, outputs[it], results[it], limit) for it in outputs]
    return _verdict(found, limit)


def _copy(value: Any) -> Any:
    """The reference may change its arguments in place."""
    torch = require("torch")
    if torch.is_tensor(value):
        return value.detach().clone()
    if hasattr(value, "dtype") and np.ndim(value):
        raise wrong_type(value, "an input", "a PyTorch tensor")
    return value


def _named(value: Any, name: str = "result") -> dict[str, Any]:
    """The tensors in some tuples, lists and dicts, each named by its path."""
    if not isinstance(value, Mapping | tuple | list):
        return {} if value is None else {name: value}
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    return {it: leaf for key, own in items for it, leaf in _named(own, f"{name}[{key!r}]").items()}


class _Output:
    """One output of the kernel, judged against that of the reference."""

    def __init__(self, memory: Memory, name: str, output: Any, result: Any, limit: float) -> None:
        if not (require("torch").is_tensor(output) and output.is_floating_point()):
            raise InputError(f"the reference's {name} is not a floating-point tensor; leave it out")
        array, dtype = with_dtype(result, name)
        if dtype is None:
            raise wrong_type(result, name, "a tensor or an array")
        self.name, self.shape, self.values = name, np.shape(array), as_doubles(array, name).ravel()
        if self.shape != output.shape or not output.numel():
            shape = tuple(output.shape)
            raise InputError(f"{name} has shape {self.shape}, and the reference's has {shape}")
        fmt = Format(result_format(array, None) or dtype)
        if fmt.fraction_bits > 23:
            raise InputError(f"{name} is {fmt}; only results of up to 32 bits can be judged")
        with blaming(f"the reference's {name}"):
            is_last = dtype == dtype_of(output)
            traced = memory.stored(output) if is_last else memory.operand(output, output.dtype)
        self.judgement: _native.KernelJudgement = traced.judge(self.values, fmt._core, limit)

    def failure(self, fault: _native.Fault, limit: float) -> Verdict:
        axes = ("row", "column") if len(self.shape) > 1 else ("element",)
        result = Result(self.name, self.values.reshape(self.shape), axes)
        return result.failure(fault, self.judgement.excess, limit, f"The bounds cover {_SCOPE}")

    def allowance(self) -> str:
        (usual, greatest), size = self.judgement.allowed, self.judgement.size
        typical = f"a typical element of {self.name}, whose size is {size:.2g}"
        return f"{usual:.2g} in {typical}, and at most {greatest:.2g} in others"


def _verdict(outputs: list[_Output], limit: float) -> tuple[Verdict, bool]:
    excess = max(it.judgement.excess for it in outputs)
    faults = [(it, fault) for it in outputs if (fault := it.judgement.fault)]
    if faults:
        worst, fault = max(faults, key=lambda it: (it[1].outside > 0, it[0].judgement.excess))
        verdict = worst.failure(fault, limit)
        others = ", ".join(it.name for it, _ in faults if it is not worst)
        reason = verdict.reason + f". These fail too: {others}" * bool(others)
        return replace(verdict, reason=reason, excess=excess), True
    for output in outputs:
        if (element := output.judgement.unbounded) is not None:
            raise UndecidedError(
                f"{place(output.name, output.shape, element)} cannot be judged: any number would "
                "pass, since the reference may overflow or divide by zero in computing it. Leave "
                "such inputs out, or use a reference that stays in float32 for longer"
            )
        if output.judgement.is_blind:
            raise UndecidedError(
                f"{output.name} cannot be judged: zeros would pass too, since rounding can change "
                f"it by as much as its size. It may err by {output.allowance()}. Use inputs "
                "that cancel less, or a reference that stays in float32 for longer"
            )
    allowed = "Before the last rounding the test would have allowed an error of "
    allowed += "; of ".join(it.allowance() for it in outputs)
    if all(it.judgement.is_ordinary for it in outputs):
        reason = f"every element is reproduced by a plain kernel with running sums. {allowed}"
        return Verdict("proved", reason, excess=excess), False
    reason = (
        f"every element lies within its bounds, and the excess is {excess:.2g}, so nothing shows "
        f"the result to be wrong. {allowed}"
    )
    return Verdict("unknown", reason, excess=excess), False
