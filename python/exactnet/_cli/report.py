"""What a command found, as text for people and as JSON for programs."""

import json
import math
import sys
from dataclasses import dataclass, fields, is_dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from .._base.arrays import as_doubles
from .._base.text import counted, labelled
from .._network.network import Network
from .._proof.verdict import Verdict
from .streams import write_output


class Exit(IntEnum):
    DONE = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERNAL = 4
    UNWRITTEN = 5
    INTERRUPTED = 130


@dataclass
class Report:
    exit: Exit
    text: str
    facts: dict[str, Any]

    @classmethod
    def failure(cls, exit: Exit, message: str, **facts: Any) -> Self:
        return cls(exit, "", {"status": "error", "error": message, **facts})

    @classmethod
    def of(cls, verdict: Verdict, lines: dict[str, str], **facts: Any) -> Self:
        """Labelled lines that end with the verdict."""
        exits = {"proved": Exit.DONE, "refuted": Exit.REFUTED, "unknown": Exit.UNKNOWN}
        known = {name: value for name, value in vars(verdict).items() if value is not None}
        text = labelled({**lines, verdict.status: verdict.reason})
        return cls(exits[verdict.status], text, known | facts)

    def write(self, as_json: bool) -> bool:
        """Print the report, and return whether standard output accepted all of it."""
        for warning in self.facts.get("warnings", ()):
            print(f"exactnet: warning: {warning}", file=sys.stderr)
        if "error" in self.facts:
            print(f"exactnet: {self.facts['error']}", file=sys.stderr)
        text = json.dumps(_plain(self.facts), allow_nan=False) if as_json else self.text
        return not text or write_output(text)


def describe(net: Network, points: int | None = None) -> tuple[str, dict[str, Any]]:
    """A network's size, as a line and as facts. `points` is the length of its table."""
    line = (
        f"{counted(net.depth, 'layer')}, {counted(sum(net.widths[1:]), 'neuron')}, "
        f"{counted(net.weight_count, 'non-zero weight')}"
    )
    if points:
        line += f" ({net.weight_count / points:.1f} per point)"
    facts = {
        "format": str(net.format),
        "activation": " and ".join(each.name or str(each) for each in net._activations),
        **({"points": points} if points else {}),
        "layers": net.depth,
        "widths": net.widths,
        "weights": net.weight_count,
        "parameters": net.parameter_count,
    }
    return line, facts


def _plain(value: Any) -> Any:
    """JSON has no infinities and no NaN, so they become strings."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(as_doubles(value, "value").tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return value if isinstance(value, int | str | None) else str(value)
