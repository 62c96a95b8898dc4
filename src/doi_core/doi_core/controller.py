"""What a controller is, and whether it was made for a given plant."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from doi_core.variables import Parameter

RANGE_SLACK = 0.03  # by which a range may pass a trained one, as a share of that one's end


class Controller(Protocol):
    """A feedback law with memory, for many runs at once. `Policy` is one."""

    @property
    def dt(self) -> float:
        """The time between two steps [s]."""

    @property
    def reach(self) -> float:
        """The farthest goal that it may be shown [m]."""

    def initial_memory(self, count: int = 1) -> np.ndarray: ...

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Commands (n, commands) and the next memory, for `states` (n, states)."""


def range_misfits(trained: Iterable[Parameter], actual: Iterable[Parameter]) -> list[str]:
    """A line for each of the `actual` ranges that reaches beyond the `trained` one of its name.

    A parameter that training did not have counts as zero there.
    """
    ranges = {parameter.name: (parameter.low, parameter.high) for parameter in trained}
    lines = []
    for parameter in actual:
        low, high = ranges.get(parameter.name, (0.0, 0.0))
        too_low = parameter.low < low - RANGE_SLACK * abs(low)
        too_high = parameter.high > high + RANGE_SLACK * abs(high)
        if too_low or too_high:
            value = f"{_span(parameter.low, parameter.high)} {parameter.unit}".rstrip()
            lines.append(f"{parameter.name} is {value}, and training had {_span(low, high)}")
    return lines


def _span(low: float, high: float) -> str:
    return f"{low:.4g} to {high:.4g}" if high > low else f"{low:.4g}"
