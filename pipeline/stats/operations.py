"""The ways in which one number is set against another."""

from typing import Any, Literal

import numpy as np

Operation = Literal["minus", "over", "relative"]


def combined(operation: Operation, *sides: Any) -> Any:
    """One side as it is, or two set against each other. It is NaN where a divisor is 0."""
    if len(sides) == 1:
        return sides[0]
    first, second = sides
    with np.errstate(invalid="ignore"):
        if operation == "minus":
            return first - second
        divisor = np.where(second == 0, np.nan, second)
        # A gain stays a gain over a score below zero.
        return first / divisor if operation == "over" else (first - second) / abs(divisor)
