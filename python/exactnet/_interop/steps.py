"""From the graph of a model to the steps of a network."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._activation.activation import Activation
from .._arithmetic.format import Format
from .._base.arguments import expect
from .._base.arrays import Array, as_doubles
from .._base.errors import InputError
from .._network.layer import Elementwise
from . import stepwise
from .graph import SIGNS, Node, Shape, Unsupported, blaming, columns, in_order
from .heads import Head
from .spelled import formula, known_name

Replacement: TypeAlias = Activation | Mapping[str, Activation] | None
# An activation may still be its name or formula.
Step: TypeAlias = tuple[Array, Array] | Elementwise | Activation | str


class Parts(NamedTuple):
    """The arguments of `Network.from_steps`, and what the network is to remember of its model."""

    steps: list[Step]
    fmt: Format
    input_shape: Shape | None
    head: str | None = None
    head_place: str = ""
    has_input_limits: bool = False


@dataclass(frozen=True)
class _Spelled:
    """Nodes that are one function of one value. `text` is its name or formula."""

    text: str
    nodes: list[Node]

    @property
    def is_scale(self) -> bool:
        """Whether it is only arithmetic with a number that the format lacks."""
        first, *more = _operations(self.nodes)
        return not more and first.kind in SIGNS and len(first.parents) == 1

    def step(self, fmt: Format) -> Activation | str:
        *before, last = operations = _operations(self.nodes)
        # An export spells a function out in float32, and rounds to the format only at the end.
        is_widened = all(node.dtype != fmt.dtype for node in operations)
        is_stock = self.text.isidentifier() and (not before or is_widened)
        is_one_call = not before and last.kind == "function"
        if is_stock or is_one_call or fmt.dtype != self.nodes[-1].dtype:
            return self.text
        with blaming(last.where):
            if self.is_scale and fmt.bits > stepwise.MOST_BITS:
                # The formula would round once where the model rounds twice, or be NaN at zero.
                raise Unsupported(
                    f"no step in {fmt} gives all its results; work in {fmt}, and write a constant "
                    "over a value as a product with the reciprocal"
                )
            return stepwise.activation(self.nodes, self.text, fmt)


def parts_of(outputs: list[Node | Head], activation: Replacement) -> Parts:
    """The network that gives the model's outputs, or the logits behind them."""
    ends = {each.logits if isinstance(each, Head) else each for each in outputs}
    if len(ends) != 1:
        raise InputError(f"the model has {len(ends)} outputs; a network has one")
    source, *nodes = in_order(*ends)
    layers = [node for node in nodes if node.kind == "affine"]
    if not layers:
        raise InputError("the model has no affine layer")
    if len(types := sorted({node.dtype.name for node in layers})) > 1:
        raise InputError(f"the model has weights in both {' and '.join(types)}")
    fmt, inputs = _narrowest_format(nodes), layers[0].operands[1].shape[1]
    found = list(_steps(list(_groups(source, nodes, fmt.dtype)), inputs, fmt))
    steps, fmt = _replaced(found, fmt, activation)
    heads = [each for each in outputs if isinstance(each, Head)]
    # Beside scores, a label adds nothing.
    head = max(heads, key=lambda each: not each.is_label, default=None)
    described = (head.kind, head.where) if head else ()
    return Parts(steps, fmt, _point_shape(source.shape, inputs), *described)


def _narrowest_format(nodes: list[Node]) -> Format:
    """Of those that the model computes in or casts to."""
    rounding = [it for it in nodes if it.kind != "same" or it.dtype != it.parents[0].dtype]
    formats = sorted({it.format for it in rounding}, key=lambda each: (-each.bits, repr(each)))
    # A scope lets a sum pass through float32 and float64, and through no other format.
    if len(narrow := [each for each in formats if each.bits < 32][::-1]) > 1:
        raise InputError(f"through a Cast, the model uses both {narrow[0]} and {narrow[1]}")
    return formats[-1]


def _groups(source: Node, nodes: list[Node], dtype: np.dtype[Any]) -> Iterator[list[Node]]:
    """The nodes of each step. One ends at a value in `dtype` through which all paths lead."""
    last_use = {parent: index for index, node in enumerate(nodes) for parent in node.parents}
    group: list[Node] = []
    reach, is_rounded = last_use[source], source.dtype == dtype
    for index, node in enumerate(nodes):
        if node.kind != "same" and not is_rounded:
            raise _unrounded(node, dtype)
        group.append(node)
        if reach <= index and node.dtype == dtype:
            if _operations(group):
                yield group
            group, is_rounded = [], True
        reach = max(reach, last_use.get(node, 0))
    if left := _operations(group):
        raise _unrounded(left[-1], dtype)


def _operations(group: list[Node]) -> list[Node]:
    return [node for node in group if node.kind != "same"]


def _unrounded(node: Node, dtype: np.dtype[Any]) -> InputError:
    return InputError(
        f"a Cast to {dtype} is not supported unless the input and every result have one; "
        f"{node.where} works on wider values"
    )


def _steps(groups: list[list[Node]], width: int, fmt: Format) -> Iterator[Step | _Spelled]:
    groups = groups[::-1]
    while groups:
        group = groups.pop()
        *before, last = operations = _operations(group)
        if layers := [node for node in operations if node.kind == "affine"]:
            _require_alone(layers[0], operations, fmt)
            with blaming(last.where):
                layer = _layer(last, width)
            width = len(layer[1])
            yield layer
        elif not before and (simple := _elementwise(last, width, fmt)):
            yield from simple
        elif groups and (name := _name_with_factor(group, groups[-1])):
            yield _Spelled(name, group + groups.pop())
        elif not before and _is_reciprocal(last):
            yield _Spelled("reciprocal", group)
        else:
            yield _Spelled(known_name(group) or formula(group), group)


def _is_reciprocal(node: Node) -> bool:
    one = node.operands[0]
    return node.kind == "divide" and not isinstance(one, Node) and bool((one == 1).all())


def _require_alone(layer: Node, operations: list[Node], fmt: Format) -> None:
    if joins := [node for node in operations if len(set(node.parents)) > 1]:
        raise InputError(
            f"{joins[-1].where} is not supported: it joins two branches, and one of them goes "
            f"through {layer.where}; a network is a chain"
        )
    if len(operations) > 1:
        raise _unrounded(operations[1], fmt.dtype)


def _layer(node: Node, width: int) -> tuple[Array, Array]:
    weights, *bias = (each for each in node.operands if not isinstance(each, Node))
    if weights.shape[1] != width:
        raise Unsupported(f"it takes {weights.shape[1]} values, but each point has {width}")
    return weights, bias[0] if bias else np.zeros(len(weights))


def _elementwise(node: Node, width: int, fmt: Format) -> list[Step]:
    """The steps for arithmetic with a constant of the format. There are none for anything else."""
    constants = [each for each in node.operands if not isinstance(each, Node)]
    is_reversed = not isinstance(node.operands[0], Node)
    if node.kind not in SIGNS or not constants or (node.kind, is_reversed) == ("divide", True):
        return []
    with blaming(node.where):
        values = as_doubles(columns(constants[0], node.shape, width), "its constant")
    if not np.array_equal(as_doubles(fmt.round(values), "values"), values, equal_nan=True):
        return []
    if node.kind == "subtract" and is_reversed:
        # Negation is exact, so this rounds once, as the model does.
        return [Elementwise("multiply", -1), Elementwise("add", values)]
    return [Elementwise(node.kind, values)]


def _name_with_factor(group: list[Node], following: list[Node]) -> str | None:
    """GELU's factor of one half may come last, where it looks like a step of its own."""
    factor, *more = following
    constants = [each for each in factor.operands if not isinstance(each, Node)]
    is_half = factor.kind == "multiply" and constants and (constants[0] == 0.5).all()
    if more or not is_half or factor.parents != group[-1:]:
        return None
    return known_name(group + following)


def _replaced(
    steps: list[Step | _Spelled], fmt: Format, given: Replacement
) -> tuple[list[Step], Format]:
    """The steps with `given` in place of their activations, and the format that this has."""
    spelled = [step for step in steps if isinstance(step, _Spelled)]
    if not isinstance(given, Mapping | None):
        expect(given, Activation, "activation", "an exactnet.Activation, or a mapping to them")
        if len(texts := sorted({each.text for each in spelled if not each.is_scale})) > 1:
            raise InputError(
                f"the model has the activations {texts}; give a mapping from these to replacements"
            )
        if not texts:
            if len(layers := [step for step in steps if isinstance(step, tuple)]) < len(steps):
                raise InputError("the model has no activation to replace")
            # A model that is only layers has the identity between them.
            return between_layers(layers, given), _replaced_format(fmt, given)
        given = {texts[0]: given}

    chosen = _chosen(given or {}, sorted({each.text for each in spelled}))
    fmt = next((_replaced_format(fmt, each) for each in chosen.values()), fmt)
    return [
        chosen.get(step.text) or step.step(fmt) if isinstance(step, _Spelled) else step
        for step in steps
    ], fmt


def _replaced_format(fmt: Format, replacement: Activation) -> Format:
    if replacement.format.name == fmt.name and replacement.format != fmt:
        raise InputError(f"the model overflows as {fmt!r} does, but {replacement!r} does not")
    return replacement.format


def _chosen(given: Mapping[str, Activation], texts: list[str]) -> dict[str, Activation]:
    chosen: dict[str, Activation] = {}
    for key, activation in given.items():
        matches = [text for text in texts if key in (text, text.partition("(")[0])]
        if key not in texts and len(matches) != 1:
            raise InputError(f"{key!r} does not name one of the model's activations, {texts}")
        chosen[key if key in texts else matches[0]] = expect(
            activation, Activation, f"activation[{key!r}]"
        )
    return chosen


def between_layers(layers: Iterable[Step], activation: Activation | str) -> list[Step]:
    return [each for layer in layers for each in (layer, activation)][:-1]


def _point_shape(shape: Shape, inputs: int) -> Shape | None:
    """The shape of one point in the model's input, unless that is a batch of rows."""
    if math.prod(shape[1:]) == inputs:
        return shape[1:] if len(shape) > 2 else None
    return shape if math.prod(shape) == inputs else None
