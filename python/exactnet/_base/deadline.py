"""A time limit on work in Python."""

import math
import time

# Short work is always finished, so that its errors are reported whatever the limit.
_STEPS_BETWEEN_LOOKS = 4096


class OutOfTime(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._end, self._steps = time.monotonic() + seconds, 0

    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def tick(self, steps: int = 1) -> None:
        """Count small steps of work. Raises `OutOfTime` soon after the limit."""
        self._steps += steps
        if self._steps >= _STEPS_BETWEEN_LOOKS:
            self._steps = 0
            if self.seconds_left() < 0:
                raise OutOfTime
