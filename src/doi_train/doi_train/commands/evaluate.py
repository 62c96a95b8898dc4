"""`doi evaluate`."""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from doi_core.errors import InputError
from doi_train.commands.options import assignment, parser_for, positive, whole
from doi_train.training.methods import default_folder

if TYPE_CHECKING:
    from doi_core.cases import Cases
    from doi_core.controller import Controller
    from doi_core.plant import Plant

_DRAWN, _USUAL_CASES = 10, 200
_SOLVED_CASES = 40  # they take as long as running and drawing 2,000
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
    "distance_p95": "Distance that 95% end within: {:.3f} m",
    "yaw_p95_degrees": "Yaw that 95% end within: {:.2f}°",
    "falls": "Falls: {}",
    "violating": "Runs that pass a constraint: {:.1%}",
    "worst_violation": "  The worst, as a share of its margin at the goal: {:.1%}",
}


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = parser_for("evaluate", "Run a policy in simulation. Print its measures and draw it.")
    add = parser.add_argument
    add("--policy", help="a name, a path or lqr (default: the shipped one, else runs/PLANT's)")
    cases = parser.add_mutually_exclusive_group().add_argument
    cases("--cases", type=Path, help="a CSV file of states, parameters, lambda and best_cost")
    cases(
        "--count",
        type=whole(1, 1_000_000),
        default=_USUAL_CASES,
        help="random cases (default %(default)s)",
    )
    add("--training-starts", action="store_true", help="draw starts and knobs as training does")
    add(
        "--set",
        type=assignment,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="fix a parameter or knob such as lambda, or draw it from LOW:HIGH",
    )
    add("--seconds", type=positive(7200), help="run on past the horizon, where the cost still ends")
    optima = parser.add_mutually_exclusive_group().add_argument
    optima("--no-optimum", action="store_true", help="do not solve the cases for comparison")
    optima("--all-optima", action="store_true", help=f"solve all, not the first {_SOLVED_CASES}")
    add("--physics", choices=("model", "mujoco"), default="model")
    add("--robustness", action="store_true", help="sweep until failure, and say go or no-go")
    add("--out", type=Path, help="folder for the pictures (default runs/PLANT/evaluation)")
    add("--json", action="store_true", help="print JSON, and draw only if --out is given")
    return parser.parse_args(argv)


def main(argv: list[str]) -> int:
    args = _parse(argv)

    from doi_core.linear import integrable
    from doi_core.plants import load_plant
    from doi_core.policy import Policy
    from doi_core.simulation.simulator import Simulator
    from doi_train.evaluation.optimum import optimal_costs
    from doi_train.evaluation.runs import run_cases, summarise
    from doi_train.jobs import executor_for
    from doi_train.policies import chosen_policy, guide_for
    from doi_train.progress import progress_bar

    plant, physics = load_plant(args.plant), Simulator
    if args.policy == "lqr":
        from doi_core.lqr import lqr_for

        controller: Controller = lqr_for(plant)
    else:
        controller = chosen_policy(plant, args.plant, args.policy)
    folder = args.out or default_folder(plant.name) / "evaluation"
    if args.physics == "mujoco":
        from doi_core.simulation.mujoco_simulator import MujocoSimulator

        physics = MujocoSimulator
    if args.robustness:
        return _robustness(plant, controller, folder, physics, args.seed)

    cases = _cases(plant, args)
    plant, steps = integrable(plant, cases.parameters), _steps(plant, args.seconds)
    with executor_for(args.scheduler) as executor:
        with progress_bar("simulate", len(cases)) as progress:
            outcomes = run_cases(
                *(plant, controller, cases),
                steps=steps,
                keep=_DRAWN,
                seed=args.seed,
                physics=physics,
                executor=executor,
                progress=progress,
            )
        guide = guide_for(plant) or (controller if isinstance(controller, Policy) else None)
        most = len(cases) if args.all_optima else _SOLVED_CASES
        best = None if args.no_optimum else optimal_costs(plant, cases, guide, executor, most)
    summary = summarise(plant, outcomes, best)
    text = "\n".join(line.format(summary[key]) for key, line in _LINES.items() if key in summary)
    finite = {key: value if math.isfinite(value) else None for key, value in summary.items()}
    print(json.dumps({"version": 1, **finite}) if args.json else text, flush=True)
    if most < len(cases) and cases.best_costs is None and not (args.no_optimum or args.json):
        print(f"Only the first {most} cases were solved. --all-optima solves all.")
    if args.out or not args.json:
        from doi_train.evaluation.plots import draw

        paths = draw(plant, outcomes, cases.parameters[0], folder)
        if not args.json:
            print("Drew", ", ".join(map(str, paths)))
    return 0


def _steps(plant: "Plant", seconds: float | None) -> int:
    steps = round(seconds / plant.dt) if seconds else plant.steps
    if steps < plant.steps - 1:
        horizon = plant.steps * plant.dt
        raise InputError(f"--seconds is {seconds:g}. Use at least the plant's {horizon:g}.")
    return max(steps, plant.steps)


def _cases(plant: "Plant", args: argparse.Namespace) -> "Cases":
    import numpy as np

    from doi_core.cases import Cases
    from doi_train.evaluation.runs import checked_cases

    rng = np.random.default_rng([args.seed, *b"evaluate"])
    draw = Cases.training if args.training_starts else Cases.validation
    cases = checked_cases(plant, args.cases) if args.cases else draw(plant, rng, args.count)
    values = {name: rng.uniform(low, high, len(cases)) for name, low, high in args.set}
    changed = cases.with_values(plant, values)
    same_cost = np.array_equal(changed.knobs, cases.knobs)  # else best_cost is for another cost
    return changed if same_cost else Cases(changed.starts, changed.parameters, changed.knobs)


def _robustness(
    plant: "Plant", controller: "Controller", folder: Path, physics: type, seed: int
) -> int:
    from doi_core.lqr import lqr_for
    from doi_train.api import train
    from doi_train.robustness import report_robustness

    rivals: dict[str, Controller] = {}
    try:
        rivals["LQR"] = lqr_for(plant)
    except InputError as error:  # a rival that does not exist says nothing against the policy
        print(error, file=sys.stderr)
    print("== cloning, to compare with. It is trained once.", file=sys.stderr)
    rivals["cloning"] = train(plant, method="cloning")
    return 0 if report_robustness(plant, controller, folder, rivals, physics, seed) else 1
