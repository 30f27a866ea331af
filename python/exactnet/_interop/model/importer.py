"""From the graph of a model to a network."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

from ..._activation.activation import Activation
from ..._arithmetic.format import Format
from ..._base.arguments import as_flag, expect
from ..._base.errors import InputError
from ..._network.network import Network
from ..._network.replay import Model
from . import batches, flat, graph, heads
from .flat import Operation
from .graph import Node, Shape, Unsupported, blaming
from .heads import Label
from .spelled import spellings

Replacement: TypeAlias = Activation | Mapping[str, Activation] | None


@dataclass(frozen=True)
class Reading:
    """What a model does to an input of one shape."""

    operations: list[Operation]
    shape: Shape
    format: Format
    label: Label | None
    # Whether the operations compute the model's own outputs, or the scores behind its label.
    is_whole: bool
    # An operation whose constant `torch.compile` may change by more than "deployed" allows.
    changed_by_compiling: str | None = None

    def of_one_point(self, axis: int, in_turn: bool = False) -> "Reading":
        operations = batches.of_one_point(self.operations, self.shape, axis, in_turn)
        shape = (*self.shape[:axis], 1, *self.shape[axis + 1 :])
        return replace(self, operations=operations, shape=shape)

    def require_alike(self, batched: "Reading", axis: int) -> None:
        reason = "what it does to a point depends on the size of the batch"
        batches.require_alike(self.operations, batched.of_one_point(axis).operations, reason)
        if self.label and batched.label and len(self.label.labels) != len(batched.label.labels):
            with blaming(self.label.where):
                raise Unsupported(reason)


class Importer:
    """The arguments that `from_torch` and `from_onnx` share."""

    def __init__(self, activation: Replacement, logits: bool) -> None:
        if not isinstance(activation, Mapping | None):
            expect(
                activation, Activation, "activation", "an exactnet.Activation, or a mapping to them"
            )
        self._given, self._logits = activation, as_flag(logits, "logits")

    def read(self, outputs: list[Node | Label]) -> Reading:
        end, label = heads.end_of(outputs, self._logits)
        is_whole = end.unshaped is heads.end_of(outputs, False)[0].unshaped
        operations = flat.flattened(end, spellings(end, self._is_replaced))
        shape, fmt = graph.in_order(end)[0].shape, flat.narrowest_format(end)
        return Reading(operations, shape, fmt, label, is_whole)

    def _is_replaced(self, text: str) -> bool:
        return isinstance(self._given, Activation) or _matches(self._given or {}, text)

    def network(self, reading: Reading, model: Model) -> Network:
        reading = _without_copies(reading)
        operations, activations = self._with_activations(reading)
        inputs = math.prod(reading.shape)
        if label := reading.label:
            with blaming(label.where):
                label.require_index(operations[-1].width)
        core = flat.native_network(operations, inputs, activations, _point_shape(reading.shape))
        net = Network._wrap(
            core.as_imported(label is not None, False, reading.changed_by_compiling)
        )
        net._model = model if reading.is_whole and not self._given else None
        return net

    def _with_activations(self, reading: Reading) -> tuple[list[Operation], dict[str, Activation]]:
        operations, given = reading.operations, self._given
        steps = [it for it in operations if it.kind == "activation"]
        texts = list(dict.fromkeys(it.details["text"] for it in steps))
        if isinstance(given, Activation):
            if len(texts) > 1:
                raise InputError(
                    f"the model has the activations {sorted(texts)}; give a mapping from these to "
                    "replacements"
                )
            if not texts:
                operations, texts = _with_identities(operations), ["identity"]
            given = {texts[0]: given}
        chosen = _chosen(given or {}, sorted(texts))
        fmt = next((_replaced_format(reading.format, it) for it in chosen.values()), reading.format)
        own = {text: chosen.get(text) or Activation(text, fmt) for text in texts or ["identity"]}
        return operations, own


def _without_copies(reading: Reading) -> Reading:
    """Reduces a model with a fixed batch size to one point, if its points are independent."""
    shape = reading.shape
    if len(shape) > 1 and shape[0] > 1:
        with suppress(InputError):
            return reading.of_one_point(0, in_turn=True)
    return reading


def _point_shape(shape: Shape) -> Shape | None:
    """The shape of one point in the model's input, unless that is a batch of rows."""
    if shape[:1] == (1,):
        return shape[1:] if len(shape) > 2 else None
    return shape


def _with_identities(operations: list[Operation]) -> list[Operation]:
    """Inserts the identity between the layers of a model that has only layers."""
    if any(operation.kind != "layer" for operation in operations):
        raise InputError("the model has no activation to replace")
    steps = [it for layer in operations for it in (layer, flat.copy(layer.width, layer.where))]
    del steps[-1]
    return [replace(step, operands=(index,)) for index, step in enumerate(steps)]


def _replaced_format(fmt: Format, replacement: Activation) -> Format:
    if replacement.format.name == fmt.name and replacement.format != fmt:
        raise InputError(f"the model overflows as {fmt!r} does, but {replacement!r} does not")
    return replacement.format


def _matches(keys: Mapping[str, Activation], text: str) -> bool:
    return text in keys or text.partition("(")[0] in keys


def _chosen(given: Mapping[str, Activation], texts: list[str]) -> dict[str, Activation]:
    chosen: dict[str, Activation] = {}
    for key, activation in given.items():
        matches = [text for text in texts if _matches({key: activation}, text)]
        if key not in texts and len(matches) != 1:
            raise InputError(f"{key!r} does not name one of the model's activations, {texts}")
        chosen[key if key in texts else matches[0]] = expect(
            activation, Activation, f"activation[{key!r}]"
        )
    return chosen
