"""Rounding boxes of real inputs to a network's format."""

import numpy as np

from .._base.arrays import Doubles
from .._base.errors import InputError
from .._base.text import counted, show
from .._network.domain import rounded_ends
from .._network.network import Network


def rounded_boxes(net: Network, low: Doubles, high: Doubles) -> list[list[tuple[float, float]]]:
    """For each row of ends, the least and the greatest value that each input rounds to."""
    fmt, inputs = net.format, net.widths[0]
    if low.shape[1] != inputs:
        raise InputError(
            f"the network has {counted(inputs, 'input')}, but the box has {low.shape[1]}"
        )
    rounded = rounded_ends(low, high, fmt)
    if limits := net._core.input_limits():
        is_outside = (rounded[..., 0] < limits[0]) | (rounded[..., 1] > limits[1])
        for box, column in np.argwhere(is_outside)[:1]:
            least, greatest = (show(each[column]) for each in limits)
            raise InputError(
                f"input {column} ranges from {show(low[box, column])} to "
                f"{show(high[box, column])}, but the NNet file limits it to [{least}, {greatest}]; "
                "if the box is in normalised units, pass --no-normalize or normalize=False"
            )
    return [list(map(tuple, box)) for box in rounded.tolist()]
