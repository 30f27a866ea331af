"""A model as the core takes it: a list of operations on flat rows of values."""

import json
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ... import _native
from ..._activation.activation import Activation
from ..._arithmetic.format import Format
from ..._base.arrays import Array, Doubles, as_doubles
from ..._base.errors import InputError
from ..._network.layer import native_layer
from . import graph, products
from .graph import SIGNS, Node, Shape, Unsupported, blaming
from .spelled import Spelling

# A step with more constants than this keeps only one period of them.
_FEW_CONSTANTS = 1024


@dataclass(frozen=True, eq=False)
class Operation:
    """One node of the core's graph.

    An operand is 0 for the input, and `i + 1` for operation `i`. `arrays` contains a layer's
    weights and bias, a step's constant for each value, or a selection's constants and sources.
    """

    kind: str
    operands: tuple[int, ...]
    width: int
    where: str
    details: dict[str, Any] = field(default_factory=dict)
    arrays: tuple[Array, ...] = ()


def narrowest_format(output: Node) -> Format:
    """The narrowest format that the model computes in or casts to."""
    nodes = graph.in_order(output)[1:]
    rounding = [it for it in nodes if it.kind != "same" or it.dtype != it.parents[0].dtype]
    formats = sorted(
        {it.format for it in rounding or [output]}, key=lambda it: (-it.bits, repr(it))
    )
    # A scope lets a sum pass through float32 and float64, and through no other format.
    if len(narrow := [each for each in formats if each.bits < 32][::-1]) > 1:
        raise InputError(f"through a Cast, the model uses both {narrow[0]} and {narrow[1]}")
    return formats[-1]


def flattened(output: Node, spellings: dict[Node, Spelling]) -> list[Operation]:
    """Each of the `spellings` becomes one activation."""
    flattener, needed = _Flattener(narrowest_format(output)), {output}
    nodes = graph.in_order(output)
    for node in reversed(nodes):
        if node in needed:
            needed.update([spellings[node].base] if node in spellings else node.parents)
    for node in filter(needed.__contains__, nodes):
        flattener.take(node, spellings.get(node))
    flattener.require_rounded([output], "the model's output")
    return flattener.operations or [copy(output.size, output.where)]


def copy(width: int, where: str) -> Operation:
    """The identity. A network needs an operation even if the model does nothing."""
    return Operation("activation", (0,), width, where, {"text": "identity"})


class _Flattener:
    def __init__(self, fmt: Format) -> None:
        self.operations: list[Operation] = []
        self._format = fmt
        self._numbers: dict[Node, int] = {}
        # The nodes whose values may be wider than the format.
        self._wide: set[Node] = set()

    def take(self, node: Node, spelling: Spelling | None) -> None:
        parents = [spelling.base] if spelling else node.parents
        is_copy = node.kind in ("same", "select", "greatest") and not spelling
        if not is_copy:
            self.require_rounded(parents, node.where)
        if node.dtype != self._format.dtype and not (is_copy and self._wide.isdisjoint(parents)):
            self._wide.add(node)
        with blaming(node.where):
            if spelling:
                details = {"text": spelling.text}
                self._numbers[node] = self._add("activation", node, parents, details)
            else:
                self._numbers[node] = self._number(node)

    def require_rounded(self, nodes: list[Node], reader: str) -> None:
        if not self._wide.isdisjoint(nodes):
            raise InputError(
                f"a Cast to {self._format.dtype} is not supported unless the input and every "
                f"result have one; {reader} has wider values"
            )

    def _add(self, kind: str, node: Node, operands: list[Any], details: Any, *arrays: Array) -> int:
        numbers = tuple(self._numbers[it] if isinstance(it, Node) else it for it in operands)
        self.operations.append(
            Operation(kind, numbers, node.size, node.where, dict(details), arrays)
        )
        return len(self.operations)

    def _number(self, node: Node) -> int:
        parents, details = node.parents, node.details
        match node.kind:
            case "input":
                return 0
            case "same":
                return self._numbers[parents[0]]
            case "select":
                constants = as_doubles(node.constants[0], "its constants")
                return self._add("select", node, parents, {}, constants, details["sources"])
            case "layer":
                weights, bias = [*node.constants, np.zeros(len(node.constants[0]))][:2]
                return self._add("layer", node, parents, details, weights, bias)
            case "greatest":
                return self._add("maximum", node, parents, details)
            case "product" | "softmax" | "normalise":
                return self._add(node.kind, node, parents, details)
        return self._with_constant(node) if node.constants else self._of_two(node, parents)

    def _of_two(self, node: Node, operands: list[Any]) -> int:
        if node.kind in SIGNS:
            return self._add("combine", node, operands, {"operator": node.kind})
        is_least = node.kind == "minimum"
        pairs = replace(node, shape=(node.size, 2))
        sources = np.arange(pairs.size).reshape(2, -1).T.ravel()
        number = self._add("select", pairs, operands, {}, np.zeros(0), sources)
        number = self._step("multiply", pairs, number, -1.0) if is_least else number
        number = self._add("maximum", node, [number], {"length": 2})
        return self._step("multiply", node, number, -1.0) if is_least else number

    def _with_constant(self, node: Node) -> int:
        (x,), is_reversed = node.parents, not isinstance(node.operands[0], Node)
        values = as_doubles(node.constants[0], "its constant")
        if np.isnan(values).any():
            raise Unsupported("it has the constant nan")
        is_held = np.array_equal(as_doubles(self._format.round(values), "values"), values)
        is_quotient = node.kind == "divide" and is_reversed
        if not is_held and (node.dtype != np.float32 or is_quotient):
            raise Unsupported(
                f"no step in {self._format} reproduces all its results; compute in that format"
            )
        if is_quotient and (values == 1).all():
            return self._add("activation", node, [x], {"text": "reciprocal"})
        if is_quotient or np.isinf(values).any():
            constants, which = np.unique(np.broadcast_to(values, node.shape), return_inverse=True)
            other = self._add("select", node, [x], {}, constants, which.ravel() + x.size)
            return self._of_two(node, [other, x] if is_reversed else [x, other])
        if node.kind == "subtract" and is_reversed:
            # Negation is exact, so this rounds once, as the model does.
            negated = self._step("multiply", node, x, -1.0)
            return self._step("add", node, negated, values, not is_held)
        if node.kind == "divide" and (abs(values) < float(node.format.least_normal)).any():
            raise Unsupported("a divisor may not be zero or subnormal")
        return self._step(node.kind, node, x, values, not is_held)

    def _step(
        self, operator: str, node: Node, x: Node | int, values: Any, in_float32: bool = False
    ) -> int:
        details = {"operator": operator, "in_float32": in_float32}
        constants = np.broadcast_to(values, node.shape).ravel()
        return self._add("elementwise", node, [x], details, constants)


def inputs_of_a_layer(operation: Operation) -> int:
    """The number of inputs in one image, or in one row."""
    details, terms = operation.details, operation.arrays[0].shape[1]
    channels = terms // math.prod(details["kernel"]) * details["groups"]
    return int(channels * math.prod(details["input"]))


def native_network(
    operations: list[Operation],
    inputs: int,
    activations: dict[str, Activation],
    shape: Shape | None,
) -> _native.Network:
    """`activations` has an entry for each activation's text, and may not be empty."""
    cores = {id(each): each._core for each in activations.values()}
    indices = {text: list(cores).index(id(each)) for text, each in activations.items()}
    nodes: list[Any] = []
    parts = []
    for operation in operations:
        layer, constants, sources, details = None, np.zeros(0), np.zeros(0), operation.details
        kind: Any = {operation.kind: details}
        match operation.kind:
            case "layer":
                layer = native_layer(operation.arrays, len(nodes))
                kind = {"layer": _layer(operation)}
            case "activation":
                kind = {"activation": indices[details["text"]]}
            case "elementwise":
                constants, run = _one_period(operation.arrays[0])
                kind = {"elementwise": {**details, "run": run}}
            case "select":
                kind, (constants, sources) = "select", operation.arrays
            case "combine":
                kind = {"combine": details["operator"]}
            case "product":
                matrices = operation.width // (details["rows"] * details["columns"])
                kind = {"product": {**details, "matrices": matrices}}
            case "normalise":
                constants = np.array([details["epsilon"]])
                kind = {"normalise": {key: details[key] for key in ("length", "is_centred")}}
        nodes.append([kind, operation.operands])
        parts.append((layer, np.array(constants, np.float64), sources.astype(np.uint32)))
    description = json.dumps(nodes, default=int)
    return _native.Network.of_graph(inputs, description, parts, list(cores.values()), shape)


def _layer(operation: Operation) -> dict[str, Any]:
    (outputs, inputs), windows = operation.arrays[0].shape, operation.details
    images = operation.width // (outputs * math.prod(windows["output"]))
    # Some exporters write a plain layer as a convolution that covers its whole input.
    covers = windows["kernel"] == windows["input"] and operation.width == outputs
    is_plain = covers and all(
        windows[it] == products.ROW_WINDOWS[it] for it in ("groups", "dilation", "padding")
    )
    return {
        "inputs": inputs,
        "outputs": outputs,
        "windows": None if is_plain else {**windows, "images": images},
    }


def _one_period(values: Doubles) -> tuple[Doubles, int]:
    """The constants of a step, and how many consecutive values each serves."""
    if len(values) <= _FEW_CONSTANTS:
        return values, 1
    run = int(np.gcd.reduce([len(values), *np.flatnonzero(values[1:] != values[:-1]) + 1]))
    values = values[::run]
    for period in np.flatnonzero(values == values[0])[1:]:
        if len(values) % period == 0 and np.array_equal(values[period:], values[:-period]):
            return values[:period], run
    return values, run
