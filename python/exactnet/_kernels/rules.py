"""The base class of the rounding rules."""

import math
from dataclasses import dataclass
from typing import Any

from .._arithmetic.format import Format
from .._base.extras import require
from .._native import Traced
from .memory import Memory, narrowed

# The unit roundoff of float32.
UNIT = 2.0**-24


@dataclass(frozen=True)
class Rules:
    """The rules for one call of an operator, whose first `result` PyTorch has already computed.

    A method `on_name` has the parameters of the operator `name`, and returns that result's values.
    """

    memory: Memory
    name: str
    result: Any
    # The narrowest dtype that the operator may round to.
    dtype: Any
    # The 16-bit format whose engines a kernel may multiply on, or else float32.
    engines: Format

    @property
    def unit(self) -> float:
        """The unit roundoff of the dtype."""
        return float(require("torch").finfo(self.dtype).eps / 2)

    def read(self, value: Any) -> Traced:
        values = self.memory.operand(value, self.dtype)
        # PyTorch's kernel may group the steps unlike its decomposition, and so round other values.
        is_step = self.dtype != self.result.dtype and self.memory.is_traced(value)
        return values.blurred(values, self.unit, self.unit / 2) if is_step else values

    def narrowed(self, values: Traced) -> Traced:
        return narrowed(values, self.dtype)

    def with_term(self, total: Traced, term: Traced, count: int) -> Traced:
        """Allows a kernel to start a sum of `count` products from the `term` that is added later.

        The plain kernel does not do that, so its errors are no guide. Each rounding counts in full.
        """
        if self.engines.bits == 32:
            return total.blurred(term, 1.01 * count * UNIT, math.sqrt(count) * UNIT)
        return total.blurred(term, 4 * count * UNIT, max(count / 4, math.sqrt(count)) * UNIT)
