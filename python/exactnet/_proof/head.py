"""What can be asked of a model that returns only an argmax."""

from .._base.errors import InputError
from .._network.network import Network


def require_outputs(net: Network, what: str) -> None:
    if net._core.lacks_argmax():
        raise InputError(
            f"the model ends in an argmax, so {what} would be about the scores and not the class "
            "that it returns; use verify_classes, or import it with logits=True or --logits"
        )
