"""Which of a runtime's stock functions an export uses."""

from .._activation.activation import Activation
from .._base.errors import InputError


def stock_name(activation: Activation | str) -> str:
    """The usual spelling of a name, or the function that an implementation is nearest to."""
    if not isinstance(activation, Activation):
        activation = Activation(activation, "float32")
    if name := activation.name or activation._core.nearest_function():
        return name
    raise InputError(f"{activation} is like no stock activation; name one with activation=")
