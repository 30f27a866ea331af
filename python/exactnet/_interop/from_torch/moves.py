"""PyTorch's operators that copy values. Each is run on the positions of those values."""

from typing import Any

import numpy as np

from ..._arithmetic.frameworks import to_tensor
from ..._base.arrays import Array
from ..._base.extras import require
from ..model import graph
from ..model.graph import Node, Unsupported
from . import scalars

# These also copy a number, which is the argument at this place.
_FILLS = {"constant_pad_nd": 2, "masked_fill": 2, "fill": 1}
# The others take values from their first argument only, and perhaps zeros.
_OF_SEVERAL = ("cat", "stack", "where")
MOVES = (
    *_FILLS,
    *_OF_SEVERAL,
    *("index", "index_select", "gather", "flip", "roll", "repeat", "tril", "triu", "im2col"),
    *("pixel_shuffle", "pixel_unshuffle", "channel_shuffle"),
    *(f"{kind}{rank}d" for kind in ("reflection_pad", "replication_pad") for rank in (1, 2)),
    *("upsample_nearest1d", "upsample_nearest2d", "zero"),
)


def moved(name: str, where: str, *args: Any, **kwargs: Any) -> Node:
    torch, tree = require("torch"), require("torch.utils._pytree")
    fill = 0.0
    if place := _FILLS.get(name):
        fill, args = scalars.number([*args, 0][place]), (*args[:place], 0)
    leaves, structure = tree.tree_flatten((args, kwargs))
    tensors = [at for at, it in enumerate(leaves) if isinstance(it, Node | np.ndarray)]
    # The first tensor of `where` is its condition.
    places = tensors[name == "where" :] if name in _OF_SEVERAL else tensors[:1]
    if any(isinstance(leaves[at], Node) for at in tensors if at not in places):
        raise Unsupported(graph.NEEDS_A_CONSTANT)

    def move(filler: Array, *positions: Array) -> Array:
        # Position 0 stands for the operator's own zeros, or for the number that it fills in.
        given = [to_tensor(it) if isinstance(it, np.ndarray) else it for it in leaves]
        for at, each in zip(places, positions, strict=True):
            given[at] = torch.tensor(each - filler, dtype=torch.float64)
        own, named = tree.tree_unflatten(given, structure)
        return np.asarray(getattr(torch.ops.aten, name)(*own, **named).long().numpy() + filler)

    copied = [leaves[at] for at in places]
    x = next(each for each in copied if isinstance(each, Node))
    return graph.moved([scalars.narrowed(fill, x), *copied], move, where)
