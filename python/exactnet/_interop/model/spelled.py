"""Finding what several nodes spell out: an activation, or a norm.

Runtimes fuse such nodes into one kernel, so the bounds must also treat them as one operation.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from ... import _native
from ..._base.arrays import Array, as_doubles
from . import graph, reductions
from .graph import SIGNS, Node

# The limit on the length of any formula.
_MOST_CHARACTERS = 1000
# No spelling has more nodes, those that change a shape or a type included.
_MOST_NODES = 32
# How an export spells the functions that ONNX lacks.
_EXPORTED = {
    "(softplus((x * -1)) * -1)": "logsigmoid",
    "(exp(x) - 1)": "expm1",
    "log((x + 1))": "log1p",
    "reciprocal(sqrt(x))": "rsqrt",
    "((x * x) + 1)": "one_plus_square",
    "exp(((x * x) * -1))": "gaussian",
}
_SCALED_SOFTPLUS = re.compile(r"\(softplus\(\(x \* ([^()]+)\)\) / \1\)")


@dataclass(frozen=True)
class Spelling:
    """A node as a function of one earlier node, its `base`."""

    base: Node
    formula: str
    # The nodes that compute, and the casts that round.
    operations: tuple[Node, ...] = ()

    @cached_property
    def name(self) -> str | None:
        """The activation that it spells, if any. Its constants may be rounded to a node's type."""
        if self.operations[-1].is_narrowing:
            if self.formula in _EXPORTED:
                return _EXPORTED[self.formula]
            if softplus := _SCALED_SOFTPLUS.fullmatch(self.formula):
                return f"softplus(x, beta={softplus[1]})"
        formats = [node.format._core for node in self.operations]
        return _native.spelled_name(self.formula, formats)

    @property
    def text(self) -> str:
        return self.name or (self.formula[1:-1] if self.formula.startswith("(") else self.formula)

    @property
    def is_whole(self) -> bool:
        """Whether it ends in a function or joins two branches, and not in a shift or a scale."""
        last = next(node for node in reversed(self.operations) if node.kind != "same")
        return last.kind == "function" or len(last.parents) > 1

    @property
    def is_one_kernel(self) -> bool:
        """Whether nodes and activation differ by no more than a kernel's own error.

        In 16 bits that is so only if the nodes work in float32, as those of an export do.
        """
        *before, last = self.operations
        computing = before if last.kind == "same" else self.operations
        if len(computing) == 1:
            return computing[0].kind == "function" or self.formula == "(x * x)"
        return bool(self.name) and all(node.format.bits >= 32 for node in computing)


def spellings(output: Node, is_wanted: Callable[[str], bool]) -> dict[Node, Spelling]:
    """The activations that lead to the output: each one kernel, or else wanted by its text."""
    nodes, found = graph.in_order(output), {}
    every: dict[Node, dict[Node, Spelling]] = {}
    for node in nodes:
        every[node] = {node: Spelling(node, "x"), **_extended(node, every)}
    needed = {output}
    for node in reversed(nodes):
        if node not in needed:
            continue
        candidates = [
            it
            for it in every[node].values()
            if it.operations[-1:] == (node,) and it.base.dtype == node.dtype
            if (it.name or it.is_whole) and (it.is_one_kernel or is_wanted(it.text))
        ]
        candidates.sort(key=lambda it: len(it.operations))
        # The longest that has a name, or else the shortest.
        for best in [it for it in candidates if it.name][-1:] or candidates[:1]:
            found[node] = best
        needed.update([found[node].base] if node in found else node.parents)
    return found


def _extended(node: Node, every: dict[Node, dict[Node, Spelling]]) -> dict[Node, Spelling]:
    """The node's spellings, from each base through which all its parents lead."""
    if node.is_narrowing:
        return {
            base: replace(it, operations=(*it.operations, node))
            for base, it in every[node.parents[0]].items()
            if it.operations and base.dtype == node.dtype
        }
    if node.kind == "same":
        return dict(list(every[node.parents[0]].items())[:_MOST_NODES])
    if not (node.kind in SIGNS or node.kind == "function"):
        return {}
    if None in (numbers := [_number(each) for each in node.constants]):
        return {}
    template = f"({{}} {SIGNS[node.kind]} {{}})" if node.kind in SIGNS else node.template
    found = {}
    for base in list(every[node.parents[0]])[:_MOST_NODES]:
        if all(base in every[parent] for parent in node.parents):
            parts = [
                every[it][base].formula if isinstance(it, Node) else numbers[0]
                for it in node.operands
            ]
            before = dict.fromkeys(
                it for parent in node.parents for it in every[parent][base].operations
            )
            if len(formula := template.format(*parts)) <= _MOST_CHARACTERS:
                found[base] = Spelling(base, formula, (*before, node))
    return found


def _number(constant: Array) -> str | None:
    values = as_doubles(constant, "its constant").ravel()
    is_one_number = np.isfinite(values[0]) and (values == values[0]).all()
    return graph.decimal(values[0]) if is_one_number else None


def as_norm(node: Node) -> Node:
    """The norm that ends in this product or quotient, if there is one, and otherwise the node."""
    if node.kind not in ("multiply", "divide") or len(node.parents) != 2:
        return node
    for z, other in (node.parents, node.parents[::-1])[: 1 + (node.kind == "multiply")]:
        deviation = _repeated(other)
        if deviation is None or not (square := _under_the_root(deviation, node.kind)):
            continue
        if square.kind != "add" or len(square.parents) != 1 or _number(square.constants[0]) is None:
            continue
        squares, length = _averaged(square.parents[0]), node.size // deviation.size
        if not (squares and _is_square(squares.unshaped, z.unshaped)):
            continue
        x, centred = z, z.unshaped
        if centred.kind == "subtract" and len(centred.parents) == 2:
            mean = _repeated(centred.parents[1])
            averaged = mean and mean.size == deviation.size and _averaged(mean)
            x = averaged if averaged and averaged.unshaped is centred.parents[0].unshaped else z
        if (epsilon := float(square.constants[0].flat[0])) >= 0:
            norm = reductions.normalised(x, length, x is not z, epsilon, node.where)
            return replace(norm, shape=node.shape)
    return node


def resembles_a_norm(node: Node) -> bool:
    """Whether this quotient is not a norm, but has the nodes by which ONNX Runtime recognises one.

    That runtime ignores the order of their operands, the exponent, and how a mean is broadcast.
    """
    if node.kind != "divide" or len(node.parents) != 2:
        return False
    norm = as_norm(node)
    for z, other in permutations(each.unshaped for each in node.parents):
        square = _under_the_root(_origin(other), "divide")
        if not (square and square.kind == "add" and len(square.parents) == 1):
            continue
        powers = (_averaged(square.parents[0]) or square).unshaped
        if not (powers.template.startswith("({} ** ") and powers.parents[0].unshaped is z):
            continue
        if z.kind == "subtract" and len(z.parents) == 2:
            for x, mean in permutations(z.parents):
                if (averaged := _averaged(_origin(mean))) and averaged.unshaped is x.unshaped:
                    return not norm.details.get("is_centred")
        is_plain = _is_square(powers, z) and z is node.parents[0].unshaped
        return is_plain and _repeated(other) is None and other.kind == "select"
    return False


def _origin(node: Node) -> Node:
    """The node that this is a broadcast of, or else itself."""
    node = node.unshaped
    return node.parents[0].unshaped if node.kind == "select" else node


def _under_the_root(node: Node, kind: str) -> Node | None:
    """The `v` for which multiplying or dividing by `node`, as `kind` says, divides by `sqrt(v)`."""
    if kind == "multiply" and node.template == "reciprocal({})":
        return _under_the_root(node.parents[0].unshaped, "divide")
    root = "rsqrt({})" if kind == "multiply" else "sqrt({})"
    return node.parents[0].unshaped if node.template == root else None


def _repeated(node: Node) -> Node | None:
    """The node whose values this repeats, each for one row."""
    select = node.unshaped
    if select.kind != "select" or len(select.parents) != 1 or select.size % select.parents[0].size:
        return None
    (origin,) = select.parents
    each = np.arange(select.size) // (select.size // origin.size)
    return origin if np.array_equal(select.details["sources"], each) else None


def _averaged(node: Node) -> Node | None:
    """If this is the mean of each row of a node, that node."""
    mean_of: Node | None = node.unshaped.details.get("mean_of")
    return mean_of


def _is_square(node: Node, z: Node) -> bool:
    is_power = node.template == "({} ** 2)" or (node.kind == "multiply" and not node.constants)
    return is_power and all(each.unshaped is z for each in node.parents)
