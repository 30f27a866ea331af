"""Layers as an export stores them: dense, or with their rows padded to one length."""

from dataclasses import dataclass

import numpy as np

from ..._base.arguments import as_count
from ..._base.arrays import Array
from ..._base.errors import LimitError
from ..._network.layer import Layer
from ..._network.network import Network

_MOST_ENTRIES = 2**28


@dataclass(frozen=True)
class ExportedLayer:
    """`weights` is dense if there are no `columns`. Otherwise both are (outputs, longest row)."""

    weights: Array
    bias: Array
    columns: Array | None = None


def dense_entries(net: Network) -> int:
    """The entries of all its matrices, which is what `dense_limit` counts."""
    return net.parameter_count - sum(net.widths[1:])


def exported_layers(net: Network, dense_limit: int) -> list[ExportedLayer]:
    sizes = [layer.shape[0] * layer.shape[1] for layer in net.layers]
    is_small = dense_entries(net) <= as_count(dense_limit, "dense_limit", most=_MOST_ENTRIES)
    slots = [layer.shape[0] * max(1, int(np.diff(layer.indptr).max())) for layer in net.layers]
    # A layer that is narrow on one side gains little from being sparse.
    are_dense = [is_small or size <= 4 * count for size, count in zip(sizes, slots, strict=True)]
    if (entries := int(np.where(are_dense, sizes, slots).sum())) > _MOST_ENTRIES:
        raise LimitError(
            f"an export would have {entries:,} weights; the limit is {_MOST_ENTRIES:,}"
        )
    return [
        ExportedLayer(layer.to_dense(), layer.bias) if is_dense else _padded(layer)
        for layer, is_dense in zip(net.layers, are_dense, strict=True)
    ]


def _padded(layer: Layer) -> ExportedLayer:
    counts = np.diff(layer.indptr)
    is_used = np.arange(max(1, counts.max())) < counts[:, None]
    weights, columns = np.zeros(is_used.shape, layer.data.dtype), np.zeros(is_used.shape, np.int64)
    weights[is_used], columns[is_used] = layer.data, layer.indices
    return ExportedLayer(weights, layer.bias, columns)
