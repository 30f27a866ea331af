"""Floating-point neural networks, to the bit."""

import importlib as _importlib
import typing as _typing

from ._activation import Activation
from ._backend import available_backends, get_backend, set_backend
from ._construct import construct
from ._domain import Interval
from ._errors import (
    ArgumentTypeError,
    CaptureError,
    ConflictError,
    ConstructionError,
    ExactnetError,
    ExportError,
    ExportWarning,
    InputError,
    InternalError,
    LimitError,
    MissingExtraError,
    NotRepresentable,
    RankError,
    UndecidedError,
    UnexplainedError,
)
from ._execution import Execution, Scope
from ._format import Format
from ._layer import Layer
from ._native import __version__
from ._network import Network, load
from ._order import Order
from ._targets import Piecewise
from ._verdict import Verdict
from ._verify import verify

# Only the main job is imported at once, which keeps `import exactnet` quick.
_ON_DEMAND = {
    "._audit": ["audit"],
    "._audit.result": ["Audit", "Case", "Defect", "Region"],
    "._distinguish": ["Separation", "check_distinguishable", "separating_neuron"],
    "._enumeration": ["AllOrders", "AllTrees"],
    "._output_bounds": ["Difference", "OutputBounds", "output_bounds"],
    "._reveal": ["RevealedOrder", "reveal_order"],
    "._runtime": ["Runtime"],
    "._separating": [
        "SeparatingCount",
        "count_separating_points",
        "find_separating_point",
        "separating_points",
    ],
    "._sums": [
        "SumBounds",
        "SumEstimate",
        "estimate_sum_bounds",
        "find_order",
        "ordered_sum",
        "reachable_sums",
        "sum_bounds",
    ],
    "._tables": ["Table", "read_table"],
    "._tolerance": ["check_tolerance", "greatest_tolerance"],
    "._universal": ["WidestInterval", "check_universal", "widest_interval"],
}

if _typing.TYPE_CHECKING:
    from . import paper
    from ._audit import audit
    from ._audit.result import Audit, Case, Defect, Region
    from ._distinguish import Separation, check_distinguishable, separating_neuron
    from ._enumeration import AllOrders, AllTrees
    from ._output_bounds import Difference, OutputBounds, output_bounds
    from ._reveal import RevealedOrder, reveal_order
    from ._runtime import Runtime
    from ._separating import (
        SeparatingCount,
        count_separating_points,
        find_separating_point,
        separating_points,
    )
    from ._sums import (
        SumBounds,
        SumEstimate,
        estimate_sum_bounds,
        find_order,
        ordered_sum,
        reachable_sums,
        sum_bounds,
    )
    from ._tables import Table, read_table
    from ._tolerance import check_tolerance, greatest_tolerance
    from ._universal import WidestInterval, check_universal, widest_interval
else:

    def __getattr__(name: str) -> object:
        if name == "paper":
            return _importlib.import_module(".paper", __name__)
        for module, names in _ON_DEMAND.items():
            if name in names:
                return getattr(_importlib.import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Activation",
    "AllOrders",
    "AllTrees",
    "ArgumentTypeError",
    "Audit",
    "CaptureError",
    "Case",
    "ConflictError",
    "ConstructionError",
    "Defect",
    "Difference",
    "ExactnetError",
    "Execution",
    "ExportError",
    "ExportWarning",
    "Format",
    "InputError",
    "InternalError",
    "Interval",
    "Layer",
    "LimitError",
    "MissingExtraError",
    "Network",
    "NotRepresentable",
    "Order",
    "OutputBounds",
    "Piecewise",
    "RankError",
    "Region",
    "RevealedOrder",
    "Runtime",
    "Scope",
    "SeparatingCount",
    "Separation",
    "SumBounds",
    "SumEstimate",
    "Table",
    "UndecidedError",
    "UnexplainedError",
    "Verdict",
    "WidestInterval",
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
