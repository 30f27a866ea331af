"""What the PyTorch and ONNX readers collect from a model."""

from dataclasses import dataclass, field

import numpy as np

from .._activation.activation import Activation
from .._base.arrays import Array
from .._base.errors import InputError


@dataclass
class Chain:
    """Affine layers, each with the name of the activation that follows it, if one does."""

    layers: list[tuple[Array, Array]] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def affine(self, weights: Array, bias: Array | None) -> None:
        bias = np.zeros(len(weights), weights.dtype) if bias is None else bias
        self.layers.append((weights, bias))
        self.after.append("identity")

    def activate(self, name: str, where: str) -> None:
        if self.after[-1:] != ["identity"]:
            raise InputError(f"{where} is an activation that does not follow an affine layer")
        self.after[-1] = name

    def activation(self) -> str:
        if not self.layers:
            raise InputError("the model has no affine layer")
        if len(types := sorted({weights.dtype.name for weights, _ in self.layers})) > 1:
            raise InputError(f"the model has weights in both {' and '.join(types)}")
        *hidden, last = self.after
        if last != "identity":
            raise InputError(f"the model ends in {last}; a network ends in an affine layer")
        if len(names := sorted(set(hidden))) > 1:
            raise InputError(
                f"the model has {' and '.join(names)} between its layers, not just one"
            )
        return names[0] if names else "identity"


# The arguments of `Network`.
Parts = tuple[list[tuple[Array, Array]], Activation]
