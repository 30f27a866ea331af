"""What can be asked of a model whose argmax was left off at import."""

from .._base.errors import InputError
from .._network.network import Network


def require_outputs(net: Network, what: str) -> None:
    if net._core.lacks_argmax():
        raise InputError(
            f"the model ends in an argmax, which the network leaves off, so {what} would be about "
            "the scores and not the model's outputs; if the logits are meant, import it with "
            "logits=True or --logits"
        )
