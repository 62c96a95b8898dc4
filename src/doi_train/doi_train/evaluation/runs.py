"""Closed-loop runs of a controller on many cases, and the thesis's measures of them."""

from concurrent.futures import Executor
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from doi_core.cases import Cases, read_cases
from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.metrics import arrivals, end_errors, goal_offsets, of_states, pose_columns
from doi_core.plant import Plant
from doi_core.simulation.closed_loop import Runs, run_closed_loop
from doi_train.evaluation.optimum import cost_floor
from doi_train.jobs import run_jobs
from doi_train.progress import Progress, silent

_JOB_CASES, _JOBS_A_SEED = 500, 2**20
GRAZE = 0.01  # of its margin: a constraint passed by less counts as kept


def run_cases(
    plant: Plant,
    controller: Controller,
    cases: Cases,
    *,
    keep: int = 0,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Runs:
    """`run_closed_loop` with its `options`, in jobs. The result does not depend on the executor."""
    size = min(_JOB_CASES, -(-len(cases) // 2))

    def run(job: tuple[int, Cases]) -> Runs:
        index, chunk = job
        kept, noise = max(0, keep - index * size), seed * _JOBS_A_SEED + index
        return run_closed_loop(plant, controller, chunk, keep=kept, seed=noise, **options)

    parts = []
    for part in run_jobs(run, list(enumerate(cases.chunks(size))), executor):
        parts.append(part)
        progress(len(part.costs))
    return Runs(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Runs)))


def checked_cases(plant: Plant, path: Path) -> Cases:
    """A file's cases, unless one is lost before it begins, whose cost would mean nothing."""
    cases = read_cases(plant, path)
    for row in np.flatnonzero(of_states(plant, plant.failed, cases.starts))[:1]:
        values = zip(plant.states, cases.starts[row], strict=True)
        start = ", ".join(f"{state.name} {value:g} {state.unit}".strip() for state, value in values)
        raise InputError(f"Case {row + 1} has failed at its start. Check the units: {start}.")
    return cases


def arrived(plant: Plant, runs: Runs) -> np.ndarray:
    """Whether each run ends at the goal, and has not failed on its way."""
    return arrivals(plant, runs.ends) & ~runs.failed


def summarise(plant: Plant, runs: Runs, best_costs: np.ndarray | None) -> dict[str, float]:
    """The four measures of thesis 5.4.1, with failures and arrivals."""
    errors = end_errors(plant, runs.ends)
    summary = {"cases": len(errors), "mean_cost": runs.costs.mean()}
    if best_costs is not None:
        summary["cases_with_optimum"] = (known := np.isfinite(best_costs)).sum()
    if best_costs is not None and known.any():
        summary["cost_ratio"] = runs.costs[known].sum() / best_costs[known].sum()
        if floor := cost_floor(plant):
            above = (runs.costs[known] - floor).sum() / (best_costs[known] - floor).sum()
            summary["cost_ratio_above_floor"] = above
        summary["worst_excess"] = (runs.costs - best_costs)[known].max()
    summary |= {"mean_end_error": errors.mean(), "worst_end_error": errors.max()}
    summary["arrived"] = arrived(plant, runs).mean()
    summary["falls"] = runs.failed.sum()
    if len(plant.margins):
        summary["violating"] = (runs.violations > GRAZE).mean()
        summary["worst_violation"] = runs.violations.max()
    offsets, (position, heading) = goal_offsets(plant, runs.ends), pose_columns(plant)
    if position:
        summary["distance_p95"] = np.quantile(np.linalg.norm(offsets[:, position], axis=1), 0.95)
    if position and heading:
        turns = np.abs(offsets[:, heading]).max(axis=1)
        summary["yaw_p95_degrees"] = np.degrees(np.quantile(turns, 0.95))
    return {name: np.asarray(value).item() for name, value in summary.items()}
