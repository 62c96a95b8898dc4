"""Optimal trajectories."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from doi_train.solver.problem import Problem


@dataclass(frozen=True)
class Solutions:
    """Where `converged` is false, a trajectory is the solver's last attempt, and may be infeasible.

    Near trajectory n at step t, the optimal command is about
    commands[n, t] + gains[n, t] @ (x - states[n, t]).
    If the cost reads the last command, that is taken to be off by as much as this one.
    """

    states: np.ndarray  # (n, T + 1, states)
    commands: np.ndarray  # (n, T, commands)
    gains: np.ndarray  # (n, T, commands, states), single precision
    costs: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray

    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: Any) -> "Solutions":
        return Solutions(**{name: array[rows] for name, array in self.arrays().items()})

    def __setitem__(self, rows: Any, other: "Solutions") -> None:
        for name, array in self.arrays().items():
            array[rows] = getattr(other, name)

    @classmethod
    def empty(cls, problem: Problem, n: int, steps: int | None = None) -> "Solutions":
        plant = problem.plant
        steps, nx, nu = steps or plant.steps, len(plant.states), len(plant.commands)
        return cls(
            states=np.empty((n, steps + 1, nx)),
            commands=np.empty((n, steps, nu)),
            gains=np.empty((n, steps, nu, nx), np.float32),
            costs=np.full(n, np.inf),
            converged=np.zeros(n, bool),
            iterations=np.zeros(n, int),
        )
