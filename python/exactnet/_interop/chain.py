"""What both readers collect from a model."""

from dataclasses import dataclass, field

import numpy as np

from .._activation.activation import Activation
from .._base.arrays import Array
from .._base.errors import InputError


@dataclass
class Chain:
    """Affine layers, each with the name of the activation that follows it, if one does."""

    layers: list[tuple[Array, Array]] = field(default_factory=list)
    _after: list[str] = field(default_factory=list)

    def affine(self, weights: Array, bias: Array | None) -> None:
        self.layers.append(
            (weights, np.zeros(len(weights), weights.dtype) if bias is None else bias)
        )
        self._after.append("identity")

    def activate(self, name: str, where: str) -> None:
        if self._after[-1:] != ["identity"]:
            raise InputError(f"{where} is an activation that does not follow an affine layer")
        self._after[-1] = name

    def rename_activation(self, name: str) -> None:
        self._after[-1] = name

    def activation(self) -> str:
        if not self.layers:
            raise InputError("the model has no affine layer")
        if len(types := sorted({weights.dtype.name for weights, _ in self.layers})) > 1:
            raise InputError(f"the model has weights in both {' and '.join(types)}")
        *hidden, last = self._after
        if last != "identity":
            raise InputError(f"the model ends in {last}; a network ends in an affine layer")
        if len(names := sorted(set(hidden))) > 1:
            raise InputError(
                f"the model has {' and '.join(names)} between its layers, not just one"
            )
        return names[0] if names else "identity"


# The arguments of `Network`.
Parts = tuple[list[tuple[Array, Array]], Activation]
