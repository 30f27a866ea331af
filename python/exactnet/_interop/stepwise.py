"""What several elementwise nodes return when each of them rounds, as a model's do."""

import numpy as np

from .. import _native
from .._activation.activation import Activation
from .._arithmetic.format import Format
from .._base.arrays import Array, Doubles, as_doubles
from .graph import SIGNS, Node, Unsupported

# A format of up to this many bits has few enough values to try them all.
MOST_BITS = 16
# How the templates begin of the functions that every runtime rounds correctly.
_BASIC = ("relu", "max(", "min(", "abs(", "hardtanh({}", "({} ** 2)", "reciprocal(", "sqrt(")


def inputs(fmt: Format) -> Array:
    """Each bit pattern in turn, or in a wide format a sample of them."""
    if fmt.bits <= MOST_BITS:
        return fmt.from_bits(np.arange(2**fmt.bits))
    return fmt.from_bits(np.random.default_rng(0).integers(2**fmt.bits, size=2**12, dtype="u8"))


def agree(ours: Array, theirs: Array) -> bool:
    """As in a network, the two zeros are one value, and so are all NaNs."""
    doubles = as_doubles(ours, "results"), as_doubles(theirs, "results")
    return np.array_equal(*doubles, equal_nan=True)


def results(nodes: list[Node], x: Array) -> Array:
    """The last node's, where `x` stands for the one node before them all."""
    found: dict[Node, Array] = {}
    for node in nodes:
        operands = [
            as_doubles(found.get(each, x) if isinstance(each, Node) else each.flat[0], "values")
            for each in node.operands
        ]
        found[node] = _result(node, *operands)
    return found[nodes[-1]]


def activation(nodes: list[Node], text: str, fmt: Format) -> Activation:
    """Their formula, `text`, if rounding that once gives the same, and otherwise a table.

    A wide format has no tables. There a formula with a function such as `sin` stands for the nodes
    as a name stands for a kernel, but mere arithmetic must round as the model's does.
    """
    once, has_tables = Activation(text, fmt), fmt.bits <= MOST_BITS
    functions = [node.template for node in nodes if node.kind == "function"]
    if not has_tables and not all(each.startswith(_BASIC) for each in functions):
        return once
    x = inputs(fmt)
    if agree(once(x), y := results(nodes, x)):
        return once
    if has_tables:
        return Activation.from_table(fmt.to_bits(y), fmt)
    raise Unsupported(
        f"it ends the formula {text!r}, and in {fmt} no step rounds after each operation as the "
        "model does; map that formula to a replacement in `activation`"
    )


def _result(node: Node, *operands: Doubles) -> Array:
    fmt = node.format
    match node.kind, operands:
        case kind, (a, b) if kind in SIGNS:
            a, b = (each.flatten() for each in np.broadcast_arrays(a, b))
            return fmt._result(_native.operate(kind, a, b, fmt._core))
        case "function", (a, b):
            return fmt.round((np.maximum if node.template.startswith("max") else np.minimum)(a, b))
        case "function", (a,):
            return Activation(node.template.format("x"), fmt)(a)
    return fmt.round(operands[0])
