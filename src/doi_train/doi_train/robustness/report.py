"""The sweeps of a policy and its rivals, as a table, a plot, a JSON file and a verdict."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import default_rng

from doi_core.cases import Cases, Ranges
from doi_core.controller import Controller
from doi_core.files import replacing
from doi_core.linear import integrable
from doi_core.plant import Plant
from doi_core.report import Table
from doi_core.simulation.closed_loop import Physics
from doi_core.simulation.simulator import Simulator
from doi_core.variables import Parameter
from doi_train.evaluation.runs import arrived
from doi_train.evaluation.words import heading
from doi_train.progress import progress_bar
from doi_train.robustness.plots import plot_sweeps
from doi_train.robustness.sweeps import LEVELS, MOST_COST, MOST_LOST, Ray, sweep
from doi_train.robustness.testbed import Testbed

FORMAT_VERSION = 1
LEAST_ARRIVED = 0.9
_RUNS, _RUNS_ELSEWHERE = 20, 3  # at each value; another engine is far slower than our own
_DRAWS_PER_RUN = 50


@dataclass(frozen=True)
class Examination:
    rays: list[Ray]
    lost: np.ndarray  # for each run of a plant drawn from the whole range
    arrived: np.ndarray

    @property
    def objections(self) -> list[str]:
        """The reasons for a no-go."""
        lost, arrived = self.lost, self.arrived.mean()
        reasons = []
        if lost.any():
            reasons.append(f"it loses {lost.sum()} of {len(lost)} runs within the range")
        if arrived < LEAST_ARRIVED:
            reasons.append(f"{arrived:.1%} of the runs arrive, and {LEAST_ARRIVED:.0%} must")
        if names := dict.fromkeys(ray.parameter.name for ray in self.rays if ray.fails_in_range):
            reasons.append(f"it fails within the range of {', '.join(names)}")
        return reasons


def report_robustness(
    plant: Plant,
    policy: Controller,
    folder: Path,
    rivals: Mapping[str, Controller],
    physics: Physics = Simulator,
    seed: int = 0,
    runs: int | None = None,
    ranges: Ranges | None = None,
    as_json: bool = False,
) -> bool:
    """Print the report, and write robustness.png and robustness.json. True means go.

    `ranges` replace those of some parameters, and set knobs.
    """
    runs, ranges = runs or (_RUNS if physics is Simulator else _RUNS_ELSEWHERE), ranges or {}
    parameters = tuple(_within(p, *ranges.get(p.name, (p.low, p.high))) for p in plant.parameters)
    original, plant = plant, replace(plant, parameters=parameters)

    def draw(rng: np.random.Generator, count: int) -> Cases:
        return Cases.validation(plant, rng, count).redrawn(plant, rng, ranges)

    swept, drawn = draw(default_rng(seed), runs), draw(default_rng(seed + 1), runs * _DRAWS_PER_RUN)
    # Parameters out of range make it stiffer.
    plant = replace(plant, substeps=2 * integrable(original, drawn.parameters).substeps)
    results = {}
    for name, controller in {"policy": policy, **rivals}.items():
        testbed = Testbed(plant, controller, physics, seed)
        with progress_bar(f"sweep {name}", LEVELS) as progress:
            rays, in_range = sweep(testbed, swept, progress), testbed.run(drawn)
        results[name] = Examination(rays, in_range.failed, arrived(plant, in_range))

    objections = results["policy"].objections
    verdict = f"NO-GO: {'; '.join(objections)}." if objections else "GO."
    plot, data = folder / "robustness.png", folder / "robustness.json"
    document = {"version": FORMAT_VERSION, "plant": plant.name, "seed": seed, "runs": runs}
    document |= {"set": ranges, "controllers": {n: _summary(r) for n, r in results.items()}}
    with replacing(data) as file:
        file.write((text := json.dumps(document, indent=1)).encode())
    plot_sweeps(plot, {name: result.rays for name, result in results.items()}, verdict)
    if as_json:
        print(text)
    else:
        _table(plant, results, runs).show()
        print(f"Wrote {plot} and {data}.\n\n{verdict}")
    return not objections


def _within(parameter: Parameter, low: float, high: float) -> Parameter:
    return replace(parameter, nominal=min(max(parameter.nominal, low), high), low=low, high=high)


def _table(plant: Plant, results: Mapping[str, Examination], runs: int) -> Table:
    rows = []
    for p in plant.parameters:
        rays = [[ray for ray in result.rays if ray.parameter == p] for result in results.values()]
        if rays[0]:
            rows.append([heading(p), f"{p.low:.3g} to {p.high:.3g}", *map(_span, rays)])
    wholes = results.values()
    rows.append(["runs lost", "all", *(f"{r.lost.sum()} of {len(r.lost)}" for r in wholes)])
    rows.append(["runs arrived", "all", *(f"{r.arrived.mean():.1%}" for r in wholes)])
    note = (
        f"At * the next step loses over {MOST_LOST:.0%} of {runs} runs or costs over"
        f" {MOST_COST:g} times the nominal; elsewhere the sweep ended first."
    )
    if "LQR" in results and not all(state.observed for state in plant.states):
        note += " LQR also reads the states that are not observed."
    return Table("Where each controller holds", ["", "range", *results], rows, note)


def _span(rays: list[Ray]) -> str:
    if any(ray.limit is None for ray in rays):
        return "fails"
    ends = {ray.direction: f"{ray.limit:.3g}{'*' if ray.failed else ''}" for ray in rays}
    return " to ".join(ends.get(side, f"{rays[0].parameter.nominal:.3g}") for side in (-1, 1))


def _summary(result: Examination) -> dict[str, Any]:
    return {
        "go": not result.objections,
        "objections": result.objections,
        "runs": len(result.lost),
        "lost": int(result.lost.sum()),
        "arrived": int(result.arrived.sum()),
        "sweeps": [
            {
                "parameter": ray.parameter.name,
                "direction": ray.direction,
                "limit": ray.limit,
                "failed": ray.failed,
                "values": ray.values[: len(ray.lost)],
                "lost": ray.lost,
                "costs": [None if np.isnan(cost) else cost for cost in ray.costs],
            }
            for ray in result.rays
        ],
    }
