"""How a network is run, and which ways of running it a proof covers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias

from .. import _native
from .._base.arguments import as_flag, expect, wrong_type
from .._base.errors import InputError
from .format import Format, FormatLike
from .order import Order, OrderLike


@dataclass(frozen=True, init=False)
class Execution:
    """One way to compute a neuron. The default is the paper's arithmetic, left to right.

    `accumulator` is the format of products and partial sums. `bias_position` is "first", "last"
    or "after-narrowing".
    """

    __module__ = "exactnet"
    order: Order
    fma: bool
    accumulator: Format | None
    bias_position: str
    flush_subnormals: bool

    def __init__(
        self,
        order: OrderLike = "left-to-right",
        fma: bool = False,
        accumulator: "FormatLike | None" = None,
        bias_position: str = "last",
        flush_subnormals: bool = False,
    ) -> None:
        vars(self).update(
            order=Order(order),
            fma=as_flag(fma, "fma"),
            accumulator=None if accumulator is None else Format(accumulator),
            bias_position=expect(bias_position, str, "bias_position", "a string"),
            flush_subnormals=as_flag(flush_subnormals, "flush_subnormals"),
        )
        # The core checks the position, and gives its usual spelling.
        vars(self).update(bias_position=self._core(()).bias_position)

    @classmethod
    def _wrap(cls, core: _native.Execution) -> Self:
        order, wider = Order._wrap(core.order), core.accumulator and Format._wrap(core.accumulator)
        return cls(order, core.fma, wider, core.bias_position, core.flush_subnormals)

    def _core(self, lengths: Iterable[int]) -> _native.Execution:
        order = self.order._core(lengths)
        wider = self.accumulator._core if self.accumulator else None
        return _native.Execution(order, self.fma, wider, self.bias_position, self.flush_subnormals)

    def __str__(self) -> str:
        return str(native_scope(self))


@dataclass(frozen=True)
class Scope:
    """Every summation order at once.

    "any-order" is the paper's arithmetic. "portable" also lets the bias join anywhere, and each
    product and partial sum stay exact or be rounded to float32 or float64. With
    `may_flush_subnormals`, any subnormal operand or result may become zero.
    """

    __module__ = "exactnet"
    kind: str = "portable"
    may_flush_subnormals: bool = False

    def __post_init__(self) -> None:
        as_flag(self.may_flush_subnormals, "may_flush_subnormals")
        if expect(self.kind, str, "kind", "a string") not in ("portable", "any-order"):
            raise InputError(
                f"unknown scope {self.kind!r}; use 'portable', 'any-order', "
                "or an Execution for a single order"
            )

    def __str__(self) -> str:
        return str(native_scope(self))


ScopeLike: TypeAlias = str | Scope | Execution


def as_scope(under: object) -> Scope | Execution:
    if isinstance(under, str):
        return Scope(under)
    if isinstance(under, Scope | Execution):
        return under
    raise wrong_type(under, "under", "'portable', 'any-order', a Scope or an Execution")


def native_scope(under: ScopeLike, lengths: Iterable[int] = ()) -> _native.Scope:
    """`lengths` are those of the sums for which an Execution's tree will be needed."""
    scope = as_scope(under)
    if isinstance(scope, Execution):
        return _native.Scope.one(scope._core(lengths))
    return _native.Scope.every_order(scope.kind == "portable", bool(scope.may_flush_subnormals))
