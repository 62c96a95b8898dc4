"""Closed-loop runs of a controller on many cases, and the thesis's measures of them."""

from concurrent.futures import Executor
from dataclasses import dataclass, fields

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import compile_function, evaluate
from doi_core.controllers import Controller
from doi_core.errors import InputError
from doi_core.metrics import arrivals, end_errors, goal_offsets, judge, of_states
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_core.simulation.simulator import Simulator
from doi_train.evaluation.optimum import cost_floor
from doi_train.jobs import run_jobs
from doi_train.progress import Progress, silent

_JOB_CASES, _WINDOW = 500, 50
_GRAZE = 0.01  # of its margin: a constraint passed by less counts as kept


@dataclass(frozen=True)
class Outcomes:
    """One row for each case. `states` and `commands` hold the first few cases in full."""

    costs: np.ndarray
    ends: np.ndarray
    failed: np.ndarray
    violations: np.ndarray  # the most by which a constraint was passed, as a share of its margin
    states: np.ndarray
    commands: np.ndarray


@dataclass(frozen=True)
class _Job:
    plant: Plant
    controller: Controller
    cases: Cases
    steps: int
    cost_steps: int
    keep: int
    seed: int
    physics: type[Simulator]

    def run(self) -> Outcomes:
        plant, cases, n = self.plant, self.cases, len(self.cases)
        kernel, nx, nu = judge(plant), len(plant.states), len(plant.commands)
        simulator = self.physics(plant, cases.starts, cases.parameters, self.seed)
        memory, costs, failed = self.controller.initial_memory(n), np.zeros(n), np.zeros(n, bool)
        violations, kept_states, kept_commands = np.zeros(n), [], []
        for first in range(0, self.steps, _WINDOW):
            length = min(_WINDOW, self.steps - first)
            states, commands = np.empty((length, n, nx)), np.empty((length, n, nu))
            for t in range(length):
                states[t] = simulator.state
                commands[t], memory = self._act(simulator.measured, memory)
                simulator.step(commands[t])
            rows = states.reshape(length * n, -1), commands.reshape(length * n, -1)
            cost, lost = (
                a.reshape(length, n)
                for a in evaluate(kernel, *rows, np.tile(cases.knobs, (length, 1)))
            )
            costs += cost[: max(0, self.cost_steps - first)].sum(axis=0)
            failed |= (lost != 0).any(axis=0) | ~np.isfinite(cost).all(axis=0)
            if len(plant.margins):
                limits, values = compile_function(plant.stage_constraints), cases.parameters
                [beyond] = evaluate(limits, *rows, np.tile(values, (length, 1)))
                worst = (beyond / plant.margins).reshape(length, n, -1).max(axis=(0, 2))
                violations = np.fmax(violations, worst)
            kept_states.append(states[:, : self.keep].copy())
            kept_commands.append(commands[:, : self.keep].copy())
        kept_states.append(simulator.state[None, : self.keep])
        kept = (np.concatenate(part).swapaxes(0, 1) for part in (kept_states, kept_commands))
        return Outcomes(costs, simulator.state, failed, violations, *kept)

    def _act(self, measured: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.controller, Policy):
            return self.controller.run(measured, memory, self.cases.knobs, self.cases.parameters)
        return self.controller.step(measured, memory)


def run_cases(
    plant: Plant,
    controller: Controller,
    cases: Cases,
    *,
    steps: int | None = None,
    keep: int = 0,
    seed: int = 0,
    physics: type[Simulator] = Simulator,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Outcomes:
    """Run each case for `steps`. Costs count the plant's own horizon, which is also the default.

    The result does not depend on the executor.
    """
    size = min(_JOB_CASES, -(-len(cases) // 2))
    jobs = [
        _Job(
            plant,
            controller,
            chunk,
            steps or plant.steps,
            plant.steps,
            max(0, keep - k * size),
            seed * 2**20 + k,
            physics,
        )
        for k, chunk in enumerate(cases.chunks(size))
    ]
    parts = []
    for part in run_jobs(_Job.run, jobs, executor):
        parts.append(part)
        progress(len(part.costs))
    return Outcomes(
        *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Outcomes))
    )


def check_starts(plant: Plant, cases: Cases) -> None:
    """Refuse a case that is lost before it begins, whose cost would mean nothing."""
    for row in np.flatnonzero(of_states(plant, plant.failed, cases.starts))[:1]:
        values = zip(plant.states, cases.starts[row], strict=True)
        start = ", ".join(f"{state.name} {value:g} {state.unit}".strip() for state, value in values)
        raise InputError(f"Case {row + 1} has failed at its start. Check the units: {start}.")


def summarise(plant: Plant, outcomes: Outcomes, best_costs: np.ndarray | None) -> dict[str, float]:
    """The four measures of thesis 5.4.1, with failures and arrivals."""
    errors = end_errors(plant, outcomes.ends)
    summary = {"cases": len(errors), "mean_cost": outcomes.costs.mean()}
    if best_costs is not None:
        summary["cases_with_optimum"] = (known := np.isfinite(best_costs)).sum()
    if best_costs is not None and known.any():
        summary["cost_ratio"] = outcomes.costs[known].sum() / best_costs[known].sum()
        if floor := cost_floor(plant):
            above = (outcomes.costs[known] - floor).sum() / (best_costs[known] - floor).sum()
            summary["cost_ratio_above_floor"] = above
        summary["worst_excess"] = (outcomes.costs - best_costs)[known].max()
    summary |= {"mean_end_error": errors.mean(), "worst_end_error": errors.max()}
    summary["arrived"] = (arrivals(plant, outcomes.ends) & ~outcomes.failed).mean()
    summary["falls"] = outcomes.failed.sum()
    if len(plant.margins):
        summary["violating"] = (outcomes.violations > _GRAZE).mean()
        summary["worst_violation"] = outcomes.violations.max()
    if plant.pose == ("x", "y", "yaw"):
        x, y, yaw = goal_offsets(plant, outcomes.ends)[:, :3].T
        summary["distance_p95"] = np.quantile(np.hypot(x, y), 0.95)
        summary["yaw_p95_degrees"] = np.degrees(np.quantile(np.abs(yaw), 0.95))
    return {name: np.asarray(value).item() for name, value in summary.items()}
