"""Floating-point neural networks, to the bit."""

from ._activation import Activation
from ._backend import available_backends, get_backend, set_backend
from ._construct import construct
from ._errors import ConstructionError, ExactnetError
from ._execution import Execution, Scope
from ._format import Format
from ._layer import Layer
from ._native import __version__
from ._network import Network, load
from ._verdict import Verdict
from ._verify import verify

__all__ = [
    "Activation",
    "ConstructionError",
    "ExactnetError",
    "Execution",
    "Format",
    "Layer",
    "Network",
    "Scope",
    "Verdict",
    "__version__",
    "available_backends",
    "construct",
    "get_backend",
    "load",
    "set_backend",
    "verify",
]
