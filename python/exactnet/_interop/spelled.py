"""The activation that one or more nodes spell out: a name where there is one, or else a formula."""

import ast
from collections.abc import Callable
from functools import cache

import numpy as np

from .._arithmetic.format import Format
from .._base.arrays import Array
from .graph import SIGNS, Node, Unsupported, blaming, decimal

# As for any formula.
_MOST_CHARACTERS = 1000
# How exporters and people write them. Sums and products may come in any order.
_SPELLINGS = {
    "0.5 * x * (1 + erf(x / 1.4142135623730951))": "gelu",
    "0.5 * x * (1 + erf(x * 0.7071067811865476))": "gelu",
    "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x**3)))": "gelu_tanh",
    "x * sigmoid(1.702 * x)": "quick_gelu",
    "x * sigmoid(x)": "swish",
    "x * tanh(softplus(x))": "mish",
    "x * hardsigmoid(x)": "hardswish",
    "x - tanh(x)": "tanhshrink",
    "max(x, 0)": "relu",
    "max(0, x)": "relu",
    "elu(x, 1)": "elu",
    "celu(x, 1)": "celu",
    "softplus(x, 1)": "softplus",
}


def formula(nodes: list[Node]) -> str:
    """The last node as a function of `x`, which stands for the one node before them all."""
    texts: dict[Node, str] = {}
    for node in nodes:
        with blaming(node.where):
            parts = [
                texts.get(each, "x") if isinstance(each, Node) else _number(each)
                for each in node.operands
            ]
            if node.kind == "divide" and parts[1] in ("0", "-0"):
                raise Unsupported("it divides by zero")
            template = f"({{}} {SIGNS[node.kind]} {{}})" if node.kind in SIGNS else node.template
            texts[node] = (template or "{}").format(*parts)
            if len(texts[node]) > _MOST_CHARACTERS:
                raise Unsupported(f"it makes a formula of over {_MOST_CHARACTERS:,} characters")
    text = texts[nodes[-1]]
    return text[1:-1] if text.startswith("(") else text


def known_name(nodes: list[Node]) -> str | None:
    """The name of a spelling, whose constants may be rounded to a type that the nodes work in."""
    text = formula(nodes)
    name = text.removesuffix("(x)")
    if name.isidentifier() and name not in ("abs", "erfc", "x"):
        return name
    key = _key(ast.parse(text, mode="eval").body, float)
    formats = {node.format for node in nodes if node.kind != "same"}
    return next((_names(fmt)[key] for fmt in formats if key in _names(fmt)), None)


def _number(constant: Array) -> str:
    if constant.tobytes() != constant.ravel()[:1].tobytes() * constant.size:
        raise Unsupported("it is inside an activation, where all columns need the same constant")
    return decimal(np.asarray(constant.flat[0]))


@cache
def _names(fmt: Format) -> dict[str, str]:
    def rounded(value: float) -> float:
        return float(fmt.round(value))

    return {
        _key(ast.parse(text, mode="eval").body, rounded): name for text, name in _SPELLINGS.items()
    }


def _key(tree: ast.expr, number: Callable[[float], float]) -> str:
    """Text that two expressions share if they differ only in the order of sums and products."""
    for kind in (ast.Add, ast.Mult):
        if len(parts := _flat(tree, kind)) > 1:
            return f"{kind.__name__}({', '.join(sorted(_key(each, number) for each in parts))})"
    match tree:
        case ast.BinOp(left, op, right):
            return f"{type(op).__name__}({_key(left, number)}, {_key(right, number)})"
        case ast.Call(ast.Name(name), arguments):
            return f"{name}({', '.join(_key(each, number) for each in arguments)})"
        case ast.Constant(int() | float() as value):
            return repr(number(value))
    return ast.dump(tree)


def _flat(tree: ast.expr, kind: type[ast.operator]) -> list[ast.expr]:
    match tree:
        case ast.BinOp(left, op, right) if isinstance(op, kind):
            return _flat(left, kind) + _flat(right, kind)
        case ast.BinOp(ast.Name() as x, ast.Pow(), ast.Constant(3)) if kind is ast.Mult:
            return [x] * 3
    return [tree]
