"""Floating-point neural networks, to the bit."""

from ._activation import Activation
from ._backend import available_backends, get_backend, set_backend
from ._construct import construct
from ._enumeration import AllOrders, AllTrees
from ._errors import ConstructionError, ExactnetError, LimitError, UnexplainedError
from ._execution import Execution, Scope
from ._format import Format
from ._layer import Layer
from ._native import __version__
from ._network import Network, load
from ._order import Order
from ._output_bounds import output_bounds
from ._reveal import reveal_order
from ._sums import estimate_sum_bounds, find_order, ordered_sum, reachable_sums, sum_bounds
from ._verdict import Verdict
from ._verify import verify

__all__ = [
    "Activation",
    "AllOrders",
    "AllTrees",
    "ConstructionError",
    "ExactnetError",
    "Execution",
    "Format",
    "Layer",
    "LimitError",
    "Network",
    "Order",
    "Scope",
    "UnexplainedError",
    "Verdict",
    "__version__",
    "available_backends",
    "construct",
    "estimate_sum_bounds",
    "find_order",
    "get_backend",
    "load",
    "ordered_sum",
    "output_bounds",
    "reachable_sums",
    "reveal_order",
    "set_backend",
    "sum_bounds",
    "verify",
]
