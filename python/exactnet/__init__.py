"""Floating-point neural networks, to the bit."""

from . import paper
from ._activation import Activation
from ._audit import audit
from ._audit.result import Audit
from ._backend import available_backends, get_backend, set_backend
from ._construct import construct
from ._distinguish import check_distinguishable, separating_neuron
from ._domain import Interval
from ._enumeration import AllOrders, AllTrees
from ._errors import (
    CaptureError,
    ConstructionError,
    ExactnetError,
    ExportError,
    ExportWarning,
    LimitError,
    NotRepresentable,
    UnexplainedError,
)
from ._execution import Execution, Scope
from ._format import Format
from ._layer import Layer
from ._native import __version__
from ._network import Network, load
from ._order import Order
from ._output_bounds import output_bounds
from ._reveal import reveal_order
from ._runtime import Runtime
from ._separating import count_separating_points, find_separating_point, separating_points
from ._sums import estimate_sum_bounds, find_order, ordered_sum, reachable_sums, sum_bounds
from ._tables import read_table
from ._targets import Piecewise
from ._tolerance import check_tolerance, greatest_tolerance
from ._universal import check_universal, widest_interval
from ._verdict import Verdict
from ._verify import verify

__all__ = [
    "Activation",
    "AllOrders",
    "AllTrees",
    "Audit",
    "CaptureError",
    "ConstructionError",
    "ExactnetError",
    "Execution",
    "ExportError",
    "ExportWarning",
    "Format",
    "Interval",
    "Layer",
    "LimitError",
    "Network",
    "NotRepresentable",
    "Order",
    "Piecewise",
    "Runtime",
    "Scope",
    "UnexplainedError",
    "Verdict",
    "__version__",
    "audit",
    "available_backends",
    "check_distinguishable",
    "check_tolerance",
    "check_universal",
    "construct",
    "count_separating_points",
    "estimate_sum_bounds",
    "find_order",
    "find_separating_point",
    "get_backend",
    "greatest_tolerance",
    "load",
    "ordered_sum",
    "output_bounds",
    "paper",
    "reachable_sums",
    "read_table",
    "reveal_order",
    "separating_neuron",
    "separating_points",
    "set_backend",
    "sum_bounds",
    "verify",
    "widest_interval",
]
