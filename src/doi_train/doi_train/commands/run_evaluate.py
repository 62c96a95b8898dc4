"""What `doi evaluate` does, once its options are read."""

import json
import math
import sys
from argparse import Namespace
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.linear import integrable
from doi_core.metrics import pose_columns
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_core.simulation.closed_loop import Physics
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from doi_train.commands.options import SOLVED_CASES, USUAL_CASES
from doi_train.evaluation.misfits import warn_of_misfits
from doi_train.evaluation.optimum import optimal_costs
from doi_train.evaluation.runs import checked_cases, run_cases, summarise
from doi_train.jobs import executor_for
from doi_train.policies import chosen_policy, guide_for
from doi_train.progress import progress_bar
from doi_train.training.methods import default_folder

_DRAWN = 10
_LINES = {
    "cases": "Cases: {}",
    "mean_cost": "Mean cost: {:.2f}",
    "cases_with_optimum": "Cases with a known optimum: {}",
    "cost_ratio": "  Mean cost ÷ optimum: {:.3f}",
    "cost_ratio_above_floor": "  The same, above the cost of resting at the goal: {:.3f}",
    "worst_excess": "  Worst excess cost: {:.1f}",
    "mean_end_error": "Mean end error (the sum of squared states): {:.2g}",
    "worst_end_error": "Worst end error: {:.2g}",
    "arrived": "At the goal in the end: {:.1%}",
    "distance_p95": "Distance that 95% end within: {:.3f} {unit}",
    "yaw_p95_degrees": "Heading that 95% end within: {:.2f}°",
    "falls": "Falls: {}",
    "violating": "Runs that pass a constraint: {:.1%}",
    "worst_violation": "  The worst, as a share of its margin at the goal: {:.1%}",
}


def run(args: Namespace) -> int:
    plant = load_plant(args.plant)
    if args.policy == "lqr":
        from doi_core.lqr import lqr_for

        controller: Controller = lqr_for(plant)
    else:
        controller = chosen_policy(plant, args.plant, args.policy)
    cases, physics = _cases(plant, args), MujocoSimulator if args.physics == "mujoco" else Simulator
    physics(plant, cases.starts[:1], cases.parameters[:1])  # a missing model shows before any work
    misfits = warn_of_misfits(plant, controller, cases)
    folder = args.out or default_folder(plant.name) / "evaluation"
    if args.robustness:
        return _robustness(plant, controller, physics, folder, args)

    plant, steps = integrable(plant, cases.parameters), _steps(plant, args.seconds)
    with executor_for(args.scheduler) as executor:
        with progress_bar("simulate", len(cases)) as progress:
            run = partial(run_cases, steps=steps, keep=_DRAWN, seed=args.seed, physics=physics)
            runs = run(plant, controller, cases, executor=executor, progress=progress)
        best = None if args.no_optimum else _optima(plant, controller, cases, executor, args)
    summary = summarise(plant, runs, best)
    if args.json:
        finite = {key: value if math.isfinite(value) else None for key, value in summary.items()}
        print(json.dumps({"version": 1, **finite, **({"misfits": misfits} if misfits else {})}))
    else:
        _print(plant, summary, cases, args)
    sys.stdout.flush()
    if args.out or not args.json:
        from doi_train.evaluation.plots import draw

        paths = draw(plant, runs, cases.parameters[0], folder)
        if not args.json:
            print("Drew", ", ".join(map(str, paths)))
    return 0


def _optima(
    plant: Plant, controller: Controller, cases: Cases, executor: Executor, args: Namespace
) -> np.ndarray:
    guide = guide_for(plant) or (controller if isinstance(controller, Policy) else None)
    most = len(cases) if args.all_optima else SOLVED_CASES
    best = optimal_costs(plant, cases, guide, executor, most).copy()
    if args.all_optima and cases.best_costs is not None and (gaps := np.isnan(best)).any():
        best[gaps] = optimal_costs(plant, replace(cases[gaps], best_costs=None), guide, executor)
    return best


def _print(plant: Plant, summary: dict[str, float], cases: Cases, args: Namespace) -> None:
    unit = next((plant.states[column].unit for column in pose_columns(plant)[0]), "")
    for key, line in _LINES.items():
        if key in summary and math.isfinite(summary[key]):
            print(line.format(summary[key], unit=unit))
        elif key in summary:
            print(f"{line.partition('{')[0]}not a finite number")
    if args.no_optimum:
        return
    if cases.best_costs is not None and args.set:
        print("The optimum is the file's best_cost, which knows nothing of --set.")
    if cases.best_costs is None and len(cases) > SOLVED_CASES and not args.all_optima:
        print(f"Only the first {SOLVED_CASES} cases were solved. --all-optima solves all.")


def _steps(plant: Plant, seconds: float | None) -> int:
    steps = round(seconds / plant.dt) if seconds else plant.steps
    if steps < plant.steps - 1:
        horizon = plant.steps * plant.dt
        raise InputError(f"--seconds is {seconds:g}. Use at least the plant's {horizon:g}.")
    return max(steps, plant.steps)


def _cases(plant: Plant, args: Namespace) -> Cases:
    rng = np.random.default_rng([args.seed, *b"evaluate"])
    draw = Cases.training if args.training_starts else Cases.validation
    count = args.count or USUAL_CASES
    cases = checked_cases(plant, args.cases) if args.cases else draw(plant, rng, count)
    changed = cases.redrawn(plant, rng, dict(args.set))
    same_cost = np.array_equal(changed.knobs, cases.knobs)  # else best_cost is for another cost
    return changed if same_cost else replace(changed, best_costs=None)


def _robustness(
    plant: Plant, controller: Controller, physics: Physics, folder: Path, args: Namespace
) -> int:
    from doi_core.lqr import lqr_for
    from doi_train.api import train
    from doi_train.robustness.report import report_robustness

    ranges = dict(args.set)
    if plant.push and plant.push.rate in ranges:
        raise InputError(f"--robustness times its own pushes. Set {plant.push.size}, their size.")
    folder.mkdir(parents=True, exist_ok=True)  # a bad --out shows now, not after the training
    rivals: dict[str, Controller] = {}
    for name, make in (("LQR", lqr_for), ("cloning", partial(train, method="cloning"))):
        print(f"== {name}, to compare with", file=sys.stderr)
        try:
            rivals[name] = make(plant)
        except InputError as error:  # a rival that does not exist says nothing against the policy
            print(error, file=sys.stderr)
    go = report_robustness(
        plant, controller, folder, rivals, physics, args.seed, ranges=ranges, as_json=args.json
    )
    return 0 if go else 1
