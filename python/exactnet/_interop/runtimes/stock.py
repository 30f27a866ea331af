"""Which of a runtime's own functions stands for an activation."""

from ..._activation.activation import Activation
from ..._base.errors import InputError
from ..._network.layer import Layer
from ..._network.network import Network
from ..._proof.claim import own_claim


def stock_name(activation: Activation | str) -> str:
    """The stock function that an export uses: the one named, or the nearest to a kernel."""
    if not isinstance(activation, Activation):
        activation = Activation(activation, "float32")
    if activation._core.is_filled():
        activation = activation.members[0]
    if activation.name and activation._core.named_call():
        return activation.name
    if not activation.name and (name := activation._core.nearest_function()):
        return name
    raise InputError(
        f"{activation} is like no stock activation; to_torch and to_onnx take the name of one as "
        "activation="
    )


def exported_name(net: Network, activation: str | None = None) -> str:
    """The stock function between the layers of an export, which has no other steps."""
    if not net._is_uniform:
        if net._is_chain and all(isinstance(step, Layer) for step in net.steps):
            return stock_name("identity" if activation is None else activation)
        raise InputError(
            "only a network with one activation between its layers can be exported or run in a "
            "runtime; this one has other steps, which Network.save keeps"
        )
    if activation is None and (claim := own_claim(net)):
        activation = claim.stock_activation
    return stock_name(net.activation if activation is None else activation)


def stock_call(name: str) -> tuple[str, dict[str, float]]:
    """The function and its parameters, for a result of `stock_name` such as `celu(x, alpha=2)`.

    An export is built from these alone, never from the text itself.
    """
    call = Activation(name, "float32")._core.named_call()
    assert call is not None
    function, parameters = call[0], dict(call[1])
    if function == "hardtanh" and parameters["min_val"] >= parameters["max_val"]:
        raise InputError(f"{name} cannot be exported, since min_val is not below max_val")
    return function, parameters
