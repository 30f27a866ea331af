"""The variables that a VNN-LIB property declares, in either version of the standard."""

import math
import re
from dataclasses import dataclass

from .._arithmetic.format import Format
from .._base.arguments import brief
from .._base.errors import InputError
from .._base.text import counted

_SCALAR = re.compile(r"([XY])_(0|[1-9]\d{0,17})", re.ASCII)
_INDEXED = re.compile(r"([A-Za-z]\w*)(?:\[((?:\d{1,18},){0,63}\d{1,18})?\])?", re.ASCII)
_FLOAT_TYPES = ("float16", "bfloat16", "float32", "float64")


@dataclass(frozen=True)
class Signature:
    """The network's sizes and format, which a property must match."""

    inputs: int
    outputs: int
    format: Format


class Declarations:
    """The network's inputs are numbered first, and then its outputs.

    Its errors name no line, which the parser adds.
    """

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        # The format in which the property computes. `None` stands for the real numbers.
        self.format: Format | None = None
        # The name, type and shape of each tensor, as VNN-LIB 2.0 writes them above its values.
        self.headings: list[str] = []
        self._scalars: dict[str, int] = {}
        # The first variable and the shape of each tensor.
        self._tensors: dict[str, tuple[int, tuple[int, ...]]] = {}

    def add_scalar(self, name: str) -> None:
        if self._tensors:
            raise InputError("a query that declares a network cannot declare other variables")
        if not (match := _SCALAR.fullmatch(name)):
            raise InputError(f"a variable is named like X_0 or Y_0, not {brief(name)}")
        letter, index = match[1], int(match[2])
        role, first, count = self._role(is_output=letter == "Y")
        if index >= count:
            raise InputError(f"the network has no {name}; its last {role} is {letter}_{count - 1}")
        self._scalars[name] = first + index

    def add_network(self, given_input: tuple[str, str], given_output: tuple[str, str]) -> None:
        """Each argument is a name and a type with its shape, such as ("X", "real[1,5]")."""
        if self._tensors or self._scalars:
            raise InputError("only a query on one network, with no other variables, is supported")
        kind, other = self._add_tensor(*given_input, False), self._add_tensor(*given_output, True)
        if kind != other:
            raise InputError(f"the input is {kind} and the output {other}; they need one type")
        if kind != "real":
            self.format = self.signature.format

    def _add_tensor(self, name: str, declared: str, is_output: bool) -> str:
        role, first, count = self._role(is_output)
        match = _INDEXED.fullmatch(declared)
        if not (match and "[" in declared and name.isidentifier()) or name in self._tensors:
            raise InputError(f"the {role} needs its own name, a type and a shape, as X real [1,5]")
        kind, shape, own = match[1].lower(), _numbers(match[2]), self.signature.format
        if kind != "real" and (kind not in _FLOAT_TYPES or Format(kind) != own):
            raise InputError(
                f"the {role} is declared as {brief(kind)}, but the network computes in {own}; "
                "declare it as real to ask about any format"
            )
        if math.prod(shape) != count:
            raise InputError(
                f"{name} has the shape {list(shape)}, but the network has {counted(count, role)}"
            )
        self._tensors[name] = first, shape
        self.headings.append(f"{name} {match[1]} [{match[2] or ''}]")
        return kind

    def _role(self, is_output: bool) -> tuple[str, int, int]:
        inputs, outputs = self.signature.inputs, self.signature.outputs
        return ("output", inputs, outputs) if is_output else ("input", 0, inputs)

    def variable(self, text: str) -> int | None:
        """The variable's number, or `None` if the text does not begin with a declared name."""
        if (tensor := self._tensors.get(name := text.partition("[")[0])) is None:
            return self._scalars.get(text)
        (first, shape), match, place = tensor, _INDEXED.fullmatch(text), 0
        indices = _numbers(match[2]) if match else None
        if indices is None or len(indices) != len(shape) or any(map(int.__ge__, indices, shape)):
            raise InputError(f"{brief(text)} is not in {name}, whose shape is {list(shape)}")
        for index, size in zip(indices, shape, strict=True):
            place = place * size + index
        return first + place

    def input_name(self, variable: int) -> str:
        if not self._tensors:
            return f"X_{variable}"
        name, (_, shape) = next(iter(self._tensors.items()))
        indices = (variable // math.prod(shape[at + 1 :]) % it for at, it in enumerate(shape))
        return f"{name}[{','.join(map(str, indices))}]"


def _numbers(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, text.split(","))) if text else ()
