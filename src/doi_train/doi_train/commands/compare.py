"""`doi compare`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from doi_core.errors import InputError
from doi_train.commands.options import parser_for, positive, whole
from doi_train.training.methods import METHODS, default_folder

if TYPE_CHECKING:
    from doi_core.cases import Cases
    from doi_core.plant import Plant
    from doi_core.report import Section
    from doi_train.comparison.entrants import Entrant, Trainings

_ENTRANTS = [*METHODS, "lqr", "mpc"]


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = parser_for(
        "compare",
        "Train each method as `doi train` does, or load its finished run, and run all on the same"
        " cases. Prints tables and writes an HTML report.",
    )
    add = parser.add_argument
    add(
        "--methods",
        nargs="*",
        choices=_ENTRANTS,
        metavar="METHOD",
        help=f"default all: {', '.join(_ENTRANTS)}",
    )
    add("--policy", nargs="+", action="extend", default=[], help="more policies, by name or path")
    cases = parser.add_mutually_exclusive_group().add_argument
    cases("--cases", type=Path, help="a CSV file of states, parameters and best_cost")
    cases(
        "--count", type=whole(2, 100_000), help="random cases (default 200; double-pendulum 1000)"
    )
    add(
        "--trajectories",
        type=whole(1, 100_000),
        nargs="+",
        metavar="N",
        help="also fit oracles to these numbers of trajectories, such as 20 100 1000",
    )
    add("--quick", action="store_true", help="rough policies in seconds, for tests")
    add("--out", type=Path, help="folder for the report (default runs/PLANT-comparison)")
    add("--alpha", type=positive(1e9), help="double-pendulum: the swing-up cost's alpha")
    add("--beta", type=positive(1e9), help="double-pendulum: the weight of its end state")
    args = parser.parse_args(argv)
    if args.methods == [] and not (args.policy or args.trajectories):
        parser.error("there is nothing to compare: name --methods, a --policy or --trajectories")
    return args


def main(argv: list[str]) -> int:
    args = _parse(argv)

    from doi_core.plants import load_plant
    from doi_core.report import publish
    from doi_train.comparison.entrants import Entrant, Trainings
    from doi_train.evaluation.misfits import warn_of_misfits
    from doi_train.jobs import executor_for
    from doi_train.policies import policy_for

    plant = load_plant(args.plant)
    swing_up = plant.presets.get("swing-up") if args.methods is None else None
    if (args.alpha or args.beta) and not swing_up:
        raise InputError("--alpha and --beta are for double-pendulum, without --methods.")
    if (args.cases or args.trajectories) and swing_up:
        raise InputError(f"For {plant.name}, --cases and --trajectories need --methods.")
    kind = "swing-up" if swing_up else "comparison"
    folder = args.out or default_folder(plant.name, kind, args.quick, args.seed)
    others = [Entrant(source, policy_for(plant, source)) for source in args.policy]
    cases = _swing_up_cases(plant, args) if swing_up else _cases(plant, args)
    warnings = [
        f"The policy {other.name} does not fit: {len(misfits)} of the plant's ranges reach beyond"
        " those of its training."
        for other in others
        if (misfits := warn_of_misfits(plant, other.controller, cases, f"The policy {other.name}"))
    ]
    folder.mkdir(parents=True, exist_ok=True)  # a bad --out shows now, not after the training
    with executor_for(args.scheduler) as executor:
        trainings = Trainings(plant, args.plant, args.quick, args.seed, executor)
        if swing_up:
            from doi_train.swing_up.comparison import compare

            alpha, beta = args.alpha or swing_up["alpha"], args.beta or swing_up["beta"]
            title = f"Swinging up the double pendulum (α = {alpha:g}, β = {beta:g})"
            report = compare(trainings, folder, cases, others, alpha, beta)
        else:
            methods = _ENTRANTS if args.methods is None else args.methods
            entrants, absent = trainings.entrants(methods)
            if not (entrants or others or args.trajectories):
                raise InputError(" ".join(absent))
            title, warnings = f"Controllers for {plant.name}", warnings + absent
            report = _contest(trainings, cases, entrants + others, args.trajectories)
    publish(title, report, folder, trainings.warnings + warnings)
    return 0


def _swing_up_cases(plant: "Plant", args: argparse.Namespace) -> "Cases":
    from doi_train.swing_up.scoring import nominal_cases

    return nominal_cases(plant, args.count or (20 if args.quick else 1000), args.seed)


def _cases(plant: "Plant", args: argparse.Namespace) -> "Cases":
    import numpy as np

    from doi_core.cases import Cases
    from doi_core.variables import nominal
    from doi_train.evaluation.runs import checked_cases

    if args.cases is None:
        rng = np.random.default_rng([args.seed, *b"evaluate"])
        return Cases.validation(plant, rng, args.count or 200)
    cases = checked_cases(plant, args.cases)
    if not np.array_equal(cases.knobs, nominal(plant.knobs, len(cases))):
        raise InputError(f"{args.cases} sets knobs. Methods are compared at their nominal values.")
    return cases


def _contest(
    trainings: "Trainings", cases: "Cases", entrants: list["Entrant"], trajectories: list[int]
) -> list["Section"]:
    from doi_core.policy import Policy
    from doi_train.comparison.contest import Contest
    from doi_train.comparison.sections import sections
    from doi_train.policies import guide_for

    policies = [e.controller for e in entrants if isinstance(e.controller, Policy)]
    guide = guide_for(trainings.plant) or next(iter(policies), None)
    contest = Contest.on(trainings.plant, cases, guide, trainings.seed, trainings.executor)
    report = sections(contest, list(map(contest.run, entrants))) if entrants else []
    if trajectories:
        from doi_train.comparison.study import study  # only this waits for torch

        report += study(trainings, contest, guide, trajectories)
    return report
