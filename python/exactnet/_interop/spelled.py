"""The activation that one or more nodes spell out: a name where there is one, or else a formula."""

import numpy as np

from .. import _native
from .._base.arrays import Array
from .graph import SIGNS, Node, Unsupported, blaming, decimal

# As for any formula.
_MOST_CHARACTERS = 1000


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
    formats = [node.format._core for node in nodes if node.kind != "same"]
    return _native.spelled_name(formula(nodes), formats)


def _number(constant: Array) -> str:
    if constant.tobytes() != constant.ravel()[:1].tobytes() * constant.size:
        raise Unsupported("it is inside an activation, where all columns need the same constant")
    return decimal(np.asarray(constant.flat[0]))
