"""The model that an imported network came from, as something that can be run."""

from collections.abc import Callable
from typing import NamedTuple

from .._base.arrays import Doubles


class Model(NamedTuple):
    runtime: str
    # From the inputs of one point to its outputs, which are None if the runtime fails.
    run: Callable[[Doubles], Doubles | None]
