"""Named quantities of a plant. Plain data, which policy files also store."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from doi_core.errors import InputError


@dataclass(frozen=True)
class State:
    """A state whose goal value is zero. `scale` is a typical size, and an `angle` wraps.

    A policy never reads a state that is not `observed`. The oracle does.
    """

    name: str
    unit: str
    scale: float = 1.0
    angle: bool = False
    observed: bool = True


@dataclass(frozen=True)
class Command:
    name: str
    unit: str
    low: float = -1.0
    high: float = 1.0


@dataclass(frozen=True)
class Parameter:
    """A constant of the model or a knob of the cost, drawn uniformly from [low, high].

    `limits` bound the values for which the model means anything.
    """

    name: str
    unit: str
    nominal: float
    low: float
    high: float
    limits: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def around(cls, name: str, unit: str, nominal: float, spread: float = 0.0) -> "Parameter":
        """A positive parameter within ± `spread` (a fraction) of its nominal value."""
        low, high = nominal * (1 - spread), nominal * (1 + spread)
        return cls(name, unit, nominal, low, high, (0.0, math.inf))


LAMBDA = Parameter("lambda", "", 0.0, -1.0, 1.0, (-1.0, 1.0))


def nominal(parameters: Sequence[Parameter], n: int) -> np.ndarray:
    """(n, parameters)."""
    return np.tile([float(parameter.nominal) for parameter in parameters], (n, 1))


def sample(parameters: Sequence[Parameter], rng: np.random.Generator, n: int) -> np.ndarray:
    """(n, parameters)."""
    low, high = [p.low for p in parameters], [p.high for p in parameters]
    return rng.uniform(low, high, (n, len(parameters)))


def with_values(
    parameters: Sequence[Parameter], table: np.ndarray, values: Mapping[str, Any]
) -> np.ndarray:
    """A copy of `table` (n, parameters) with some columns set by name."""
    names, table = [parameter.name for parameter in parameters], table.copy()
    for name, value in values.items():
        if name not in names:
            raise InputError(f"There is no parameter '{name}'. Use: {', '.join(names) or 'none'}.")
        index = names.index(name)
        table[:, index] = value
        (low, high), given = parameters[index].limits, table[:, index]
        bad = given[~(np.isfinite(given) & (given >= low) & (given <= high))]
        if len(bad):
            unit = f" {parameters[index].unit}".rstrip()
            raise InputError(f"{name} is {bad[0]:g}. Use a number from {low:g} to {high:g}{unit}.")
    return table
