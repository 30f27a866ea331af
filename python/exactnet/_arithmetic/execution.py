"""How a network is run, and which ways of running it a proof covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeAlias

from .. import _native
from .._base.arguments import as_count, as_flag, expect, wrong_type
from .._base.errors import InputError
from .._base.text import counted
from .engine import EngineLike, native_engine, wrap_engine
from .format import Format, FormatLike
from .order import Order, OrderLike

SCOPES = ("portable", "hardware", "any-order")
NETWORK_SCOPES = ("deployed", *SCOPES)


@dataclass(frozen=True, init=False, repr=False)
class Execution:
    """One way to compute a neuron's sum of products, which fixes every bit of the result.

    By default the products are added from left to right, the bias comes last, and every operation
    is rounded to the format. That is the paper's arithmetic. NaN and infinity spread as in IEEE
    754, so a weight of zero times an infinity is NaN.

    No parameter affects the activation. Each is also a read-only attribute.

    Parameters
    ----------
    order : Order
        How the sum is bracketed. Anything that `Order` accepts, such as "pairwise". In a network,
        a single tree must fit every layer that has more than one input.
    fma : bool
        Whether to use fused multiply-adds, which add a product to the running sum without rounding
        it first. When two products are added, the second is fused.
    accumulator : Format, optional
        The format of products and partial sums, which must contain every value of the network's
        format. The result is then narrowed: rounded to the network's format. The default is the
        network's format, or float32 with an engine.
    bias_position : str
        "first": the sum starts from the bias. "last": it is added in the accumulator.
        "after-narrowing": it is added to the narrowed sum. "leaf": it is one more term of the
        order, the last.
    flush_subnormals : bool
        Whether operands and rounded results that are subnormal in their own format become zero.
    rounding : str
        The mode of every rounding, including the one to `operands`, as for `Format.round`.
    operands : Format, optional
        A narrower format, such as "tf32", to which weights and inputs, but not the bias, are
        rounded first. A network's weight that overflows it is an error.
    narrow_every : int, optional
        Sum each block of this many terms separately, in `order`, and add the blocks from left to
        right in the accumulator, as split-K kernels do.
    narrowed : str
        What `narrow_every` rounds to the format: the sums of the "blocks", their running "total",
        or "both".
    engine : str or Engine, optional
        A tensor core: "v100", "a100", "ada", "h100" (or "h200"), "b200" or an `Engine`. Matrix
        products also accept AMD's "mi100", "mi200" and "mi300x". It adds the products from left to
        right, or within each block of `Order.blocks`.

    Raises
    ------
    InputError
        If a name is unknown, or `narrowed` is passed without `narrow_every`. The other parameters
        are checked against a network or a sum when that is run.

    Examples
    --------
    float16 has no 2049, so each 1 is lost unless the accumulator is wider:

    >>> terms = [2048, 1, 1]
    >>> float(en.ordered_sum(terms, "float16", under=en.Execution()))
    2048.0
    >>> float(en.ordered_sum(terms, "float16", under=en.Execution(accumulator="float32")))
    2050.0
    """

    __module__ = "exactnet"
    order: Order
    fma: bool
    accumulator: Format | None
    bias_position: str
    flush_subnormals: bool
    # A pickle of the first release lacks these, and so gets the defaults.
    rounding: str = "nearest-even"
    operands: Format | None = None
    narrow_every: int | None = None
    narrowed: str = "blocks"
    engine: EngineLike | None = None

    def __init__(
        self,
        order: OrderLike = "left-to-right",
        fma: bool = False,
        accumulator: "FormatLike | None" = None,
        bias_position: str = "last",
        flush_subnormals: bool = False,
        rounding: str = "nearest-even",
        operands: "FormatLike | None" = None,
        narrow_every: int | None = None,
        narrowed: str = "blocks",
        engine: EngineLike | None = None,
    ) -> None:
        if accumulator is None and engine is not None:
            accumulator = "float32"
        vars(self).update(
            order=Order(order),
            fma=as_flag(fma, "fma"),
            accumulator=None if accumulator is None else Format(accumulator),
            bias_position=expect(bias_position, str, "bias_position", "a string"),
            flush_subnormals=as_flag(flush_subnormals, "flush_subnormals"),
            rounding=expect(rounding, str, "rounding", "a string"),
            operands=None if operands is None else Format(operands),
            narrow_every=None
            if narrow_every is None
            else as_count(narrow_every, "narrow_every", 1),
            narrowed=expect(narrowed, str, "narrowed", "a string"),
            engine=engine,
        )
        # The core checks the names, and returns their usual spelling.
        spelled = self._core(()).fields()
        vars(self).update({key: spelled[key] for key in ("bias_position", "rounding", "narrowed")})
        vars(self).update(engine=spelled["engine"] and wrap_engine(spelled["engine"]))
        if self.narrowed != "blocks" and not self.narrow_every:
            raise InputError(f"narrowed={narrowed!r} needs narrow_every, the size of a block")

    @classmethod
    def _wrap(cls, core: _native.Execution) -> Self:
        values = core.fields()
        for name in ("accumulator", "operands"):
            values[name] = values[name] and Format._wrap(values[name])
        values["order"] = Order._wrap(values["order"])
        values["engine"] = values["engine"] and wrap_engine(values["engine"])
        return cls(**values)

    def _core(self, widths: Iterable[int]) -> _native.Execution:
        """`widths` are the numbers of products for which the order's tree will be needed."""
        lengths = [width + (self.bias_position == "leaf") for width in widths]
        if size := self.narrow_every:
            lengths = [part for n in lengths for part in (min(size, n), (n - 1) % size + 1)]
        return _native.Execution(
            self.order._core(lengths),
            self.fma,
            self.accumulator._core if self.accumulator else None,
            self.bias_position,
            self.flush_subnormals,
            self.rounding,
            self.operands._core if self.operands else None,
            self.narrow_every,
            self.narrowed,
            None if self.engine is None else native_engine(self.engine),
        )

    def __str__(self) -> str:
        return str(native_scope(self))

    def __repr__(self) -> str:
        return _repr(self, always=5)


@dataclass(frozen=True, init=False, repr=False)
class Scope:
    """A set of executions that a proof or a bound covers all at once.

    Every scope contains every summation order, and each neuron may use a different one. A function
    that accepts a scope also accepts the name of its kind. Each parameter is also an attribute.

    Parameters
    ----------
    kind : str
        "any-order" rounds every operation to the format, and adds the bias last. "portable" covers
        ordinary CPU libraries: the bias may be added anywhere, and each product and partial sum may
        stay exact or be rounded to the format, to float32 or to float64. "hardware" also lets
        NVIDIA's tensor cores sum any groups of the terms. "deployed" is for networks only, and
        takes no other parameter. To "portable" it adds what PyTorch and ONNX Runtime do to a model
        on a CPU: their own kernels, folded shifts and scales, wider results and flushing.
    may_flush_subnormals : bool
        Whether any subnormal operand or result may also become zero.
    accumulator : Format, optional
        With "any-order", this describes a kernel that accumulates in the given format: each product
        is exact or rounded to it, each sum is rounded to it, and the bias is added anywhere, even
        after the result is rounded to the network's format. "hardware" then means that kernel plus
        the tensor cores.
    bias_in_sum : bool
        With an accumulator, whether the bias is always added in the accumulator, as in a fused
        linear layer. Each neuron then narrows once, and bounds are much tighter.
    splits : int
        For a matrix product with an accumulator, split-K: the terms may form up to this many runs.
        Each run's sum, and each sum of neighbouring runs, may be rounded to the result's format.

    Raises
    ------
    InputError
        If the kind is unknown, "portable" is given an accumulator, or `bias_in_sum` or `splits`
        lacks one.

    Examples
    --------
    >>> terms = [2048, 1, 1]
    >>> en.reachable_sums(terms, "float16", under="any-order").tolist()
    [2048.0, 2050.0]
    >>> wide = en.Scope("any-order", accumulator="float32")
    >>> en.reachable_sums(terms, "float16", under=wide).tolist()
    [2050.0]
    """

    __module__ = "exactnet"
    kind: str = "portable"
    may_flush_subnormals: bool = False
    accumulator: Format | None = None
    bias_in_sum: bool = False
    splits: int = 1

    def __init__(
        self,
        kind: str = "portable",
        may_flush_subnormals: bool = False,
        accumulator: "FormatLike | None" = None,
        bias_in_sum: bool = False,
        splits: int = 1,
    ) -> None:
        vars(self).update(
            bias_in_sum=as_flag(bias_in_sum, "bias_in_sum"),
            splits=as_count(splits, "splits", least=1),
            kind=expect(kind, str, "kind", "a string"),
            may_flush_subnormals=as_flag(may_flush_subnormals, "may_flush_subnormals"),
            accumulator=None if accumulator is None else Format(accumulator),
        )
        if kind not in NETWORK_SCOPES:
            raise InputError(
                f"unknown scope {kind!r}; use 'portable', 'hardware', 'any-order', 'deployed', "
                "or an Execution for a single order"
            )
        if kind == "deployed" and (self.accumulator or self.may_flush_subnormals):
            raise InputError(
                "the scope 'deployed' has its own accumulators and flushing, which cannot be set"
            )
        if self.accumulator and kind == "portable":
            raise InputError(
                "the scope 'portable' has its own accumulators; "
                "to choose one, use 'any-order' or 'hardware'"
            )
        if (self.bias_in_sum or self.splits > 1) and not self.accumulator:
            name = "bias_in_sum" if self.bias_in_sum else "splits"
            raise InputError(
                f"{name} needs the scope 'any-order' or 'hardware' with an accumulator"
            )

    def __str__(self) -> str:
        parts = f", in up to {self.splits} parts that are rounded to the result's format"
        whole = native_scope(replace(self, splits=1), network_format=Format("float32"))
        return f"{whole}{parts if self.splits > 1 else ''}"

    def __repr__(self) -> str:
        return _repr(self, always=2)


def _repr(value: Any, always: int) -> str:
    """The first fields, and then those that do not have their default."""
    every = [(field, getattr(value, field.name)) for field in fields(value)]
    shown = every[:always] + [(field, it) for field, it in every[always:] if it != field.default]
    return f"{type(value).__name__}({', '.join(f'{field.name}={it!r}' for field, it in shown)})"


# One execution for a whole network, or one for each of its layers.
Executions: TypeAlias = Execution | tuple[Execution, ...]
ScopeLike: TypeAlias = str | Scope | Execution | Sequence[Execution]


def as_executions(under: object, wanted: str) -> Executions:
    if isinstance(under, Execution):
        return under
    if isinstance(under, list | tuple) and under and all(isinstance(e, Execution) for e in under):
        return tuple(under)
    raise wrong_type(under, "under", f"{wanted}, or a list with an Execution for each layer")


def as_scope(under: object) -> Scope | Executions:
    if isinstance(under, str | Scope):
        return Scope(under) if isinstance(under, str) else under
    return as_executions(under, "'portable', 'hardware', 'any-order', a Scope or an Execution")


def found_in(under: ScopeLike, plan: list[_native.Execution]) -> Executions:
    """A plan that the core has picked from a scope, as it can be passed back in."""
    scope = as_scope(under)
    if not isinstance(scope, Scope):
        return scope
    layers = tuple(map(Execution._wrap, plan))
    return layers if len(layers) > 1 else layers[0]


def native_plan(executions: Executions, widths: Sequence[int]) -> list[_native.Execution]:
    """`widths` has each layer's number of inputs, if they are known."""
    if isinstance(executions, Execution):
        return [executions._core(widths)]
    if widths and len(executions) != len(widths):
        raise InputError(
            f"the network has {counted(len(widths), 'layer')}, "
            f"but the list has {counted(len(executions), 'execution')}"
        )
    return [each._core(widths[i : i + 1]) for i, each in enumerate(executions)]


def native_scope(
    under: ScopeLike, widths: Sequence[int] = (), network_format: Format | None = None
) -> _native.Scope:
    scope = as_scope(under)
    if not isinstance(scope, Scope):
        return _native.Scope.of_plan(native_plan(scope, widths))
    if scope.kind == "deployed":
        if network_format is None:
            raise InputError(
                "the scope 'deployed' is only for questions about a network that already exists; "
                "use 'portable' here"
            )
        return _native.Scope.deployed(network_format._core)
    if scope.splits > 1:
        raise InputError("splits is for matrix products; elsewhere 'hardware' covers split-K")
    wider = scope.accumulator._core if scope.accumulator else None
    may_flush = bool(scope.may_flush_subnormals)
    return _native.Scope.every_order(scope.kind, may_flush, wider, scope.bias_in_sum)
