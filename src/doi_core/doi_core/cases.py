"""Cases: a start, parameters and knobs for each run, drawn at random or read from a CSV file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from doi_core.csv_file import read_columns
from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.variables import nominal, sample, with_values

MAX_CASES = 1_000_000
_WRONG_UNIT = 30  # times the end of its range, beyond which a parameter is taken for a slip

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Cases:
    """Each array has one row for each case. `best_costs` are the lowest known, if any are."""

    starts: np.ndarray
    parameters: np.ndarray
    knobs: np.ndarray
    best_costs: np.ndarray | None = None

    @classmethod
    def training(cls, plant: Plant, rng: np.random.Generator, n: int) -> "Cases":
        starts, parameters = plant.sample_starts(rng, n), plant.sample_parameters(rng, n)
        return cls(starts, parameters, sample(plant.knobs, rng, n))

    @classmethod
    def validation(cls, plant: Plant, rng: np.random.Generator, n: int) -> "Cases":
        starts = plant.sample_starts(rng, n, validation=True)
        return cls(starts, plant.sample_parameters(rng, n), nominal(plant.knobs, n))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> "Cases":
        best = None if self.best_costs is None else self.best_costs[rows]
        return Cases(self.starts[rows], self.parameters[rows], self.knobs[rows], best)

    def chunks(self, size: int) -> Iterator["Cases"]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def with_values(self, plant: Plant, values: dict[str, Any]) -> "Cases":
        """With parameters and knobs set by name. A knob must stay within its range."""
        both = np.hstack([self.parameters, self.knobs])
        trained = tuple(replace(knob, limits=(knob.low, knob.high)) for knob in plant.knobs)
        both = with_values(plant.parameters + trained, both, values)
        parameters, knobs = np.hsplit(both, [len(plant.parameters)])
        return replace(self, parameters=parameters, knobs=knobs)

    def redrawn(self, plant: Plant, rng: np.random.Generator, ranges: Ranges) -> "Cases":
        """With some parameters and knobs drawn anew, each from its range (low, high)."""
        for ends in (0, 1):  # the ends must be valid, whatever is drawn between them
            self[:1].with_values(plant, {name: span[ends] for name, span in ranges.items()})
        return self.with_values(
            plant, {n: rng.uniform(*span, len(self)) for n, span in ranges.items()}
        )


def read_cases(plant: Plant, path: Path) -> Cases:
    """Columns are named as the plant's states, parameters and knobs, or `best_cost`.

    Every state is needed. Other values are nominal unless given, and unknown columns are ignored.
    """
    states = {state.name: state.unit for state in plant.states}
    optional = {parameter.name: parameter.unit for parameter in plant.parameters + plant.knobs}
    columns = read_columns(path, states, optional | {"best_cost": ""}, MAX_CASES, ["best_cost"])
    for p in plant.parameters:
        sizes, edge = np.abs(columns.get(p.name, np.zeros(1))), max(abs(p.low), abs(p.high))
        if 0 < _WRONG_UNIT * edge < sizes.max():
            raise InputError(
                f"{path}: {p.name} is {columns[p.name][sizes.argmax()]:g} in case"
                f" {sizes.argmax() + 1}, and its range is {p.low:g} to {p.high:g}."
                f" Give it in {p.unit or 'the same unit'}."
            )
    starts = np.column_stack([columns[name] for name in states])
    n = len(starts)
    cases = Cases(
        starts, plant.nominal_parameters(n), nominal(plant.knobs, n), columns.get("best_cost")
    )
    try:
        return cases.with_values(plant, {k: v for k, v in columns.items() if k in optional})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
