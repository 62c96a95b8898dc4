"""Every entrant on the same cases, against the optimum."""

import time
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.linear import integrable
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_core.simulation.closed_loop import Runs, act, run_closed_loop
from doi_train.comparison.entrants import Entrant
from doi_train.comparison.statistics import Estimate, ratio_interval
from doi_train.evaluation.optimum import cost_floor, optimal_costs
from doi_train.evaluation.runs import run_cases
from doi_train.progress import progress_bar

_TIMED_STEPS = 100


@dataclass(frozen=True)
class Result:
    entrant: Entrant
    runs: Runs
    step_seconds: np.ndarray  # processor time for one case at a time


@dataclass(frozen=True)
class Contest:
    """`best` holds each case's optimal cost, or NaN. `floor` is the cost of staying at the goal."""

    plant: Plant
    cases: Cases
    best: np.ndarray
    floor: float
    seed: int
    executor: Executor | None

    @classmethod
    def on(
        cls, plant: Plant, cases: Cases, guide: Policy | None, seed: int, executor: Executor | None
    ) -> "Contest":
        plant = integrable(plant, cases.parameters)
        best = optimal_costs(plant, cases, guide, executor)
        return cls(plant, cases, best, cost_floor(plant), seed, executor)

    def run(self, entrant: Entrant) -> Result:
        """An oracle runs on the ideal plant, the only one that it knows."""
        controller = entrant.controller
        plant = self.plant.ideal if entrant.is_oracle else self.plant
        executor = self.executor if isinstance(controller, Policy) else None
        with progress_bar(f"run {entrant.name}", len(self.cases)) as progress:
            runs = run_cases(
                plant, controller, self.cases, seed=self.seed, executor=executor, progress=progress
            )
        return Result(entrant, runs, self._step_seconds(entrant))

    def above_floor(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These costs and the optimal ones, less the floor, where the optimum is known."""
        known = np.isfinite(self.best)
        return costs[known] - self.floor, self.best[known] - self.floor

    def over_optimum(self, costs: np.ndarray) -> Estimate:
        """By what share these costs exceed the optimal ones, both above the floor."""
        costs, best = self.above_floor(costs)
        return ratio_interval(costs - best, best)

    def _step_seconds(self, entrant: Entrant) -> np.ndarray:
        """The time of each step of one run, whose states are replayed."""
        controller, case, seconds = entrant.controller, self.cases[:1], []
        steps, memory = min(_TIMED_STEPS, self.plant.steps), controller.initial_memory(1)
        for state in run_closed_loop(self.plant, controller, case, steps=steps, keep=1).states[0]:
            started = time.thread_time()
            _, memory = act(controller, state[None], memory, case)
            seconds.append(time.thread_time() - started)
        return np.array(seconds)
