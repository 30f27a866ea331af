"""From ranges of real numbers to the inputs that a network is given for them."""

import numpy as np

from .._base.arrays import Doubles, as_doubles
from .._base.errors import InputError
from .._base.text import show
from .._network.network import Network


def rounded_boxes(net: Network, low: Doubles, high: Doubles) -> list[list[tuple[float, float]]]:
    """For each row of ends, the least and the greatest value that each input rounds to."""
    fmt, inputs = net.format, net.widths[0]
    if low.shape[1] != inputs:
        raise InputError(f"the network has {inputs} inputs, but the box has {low.shape[1]}")
    ends = np.stack([low, high], axis=-1)
    rounded = as_doubles(fmt.round(ends), "the ends")
    for box, column, end in np.argwhere(~np.isfinite(rounded))[:1]:
        raise InputError(
            f"input {column} may be {show(ends[box, column, end])}, which overflows {fmt}; "
            f"keep its range within {show(float(fmt.greatest))} of zero"
        )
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
