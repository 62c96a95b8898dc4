"""What `doi compare` does, once its options are read."""

import argparse

import numpy as np

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_core.report import Section, publish
from doi_core.variables import nominal
from doi_train.commands.options import ENTRANTS, USUAL_CASES
from doi_train.comparison.contest import Contest
from doi_train.comparison.entrants import Entrant, Trainings
from doi_train.comparison.sections import sections
from doi_train.evaluation.misfits import warn_of_misfits
from doi_train.evaluation.runs import checked_cases
from doi_train.jobs import executor_for
from doi_train.policies import guide_for, policy_for
from doi_train.swing_up.scoring import nominal_cases
from doi_train.training.methods import default_folder

_SWING_UPS, _QUICK_SWING_UPS = 1000, 20


def run(args: argparse.Namespace) -> int:
    plant = load_plant(args.plant)
    swing_up = plant.presets.get("swing-up") if args.methods is None else None
    if (args.alpha or args.beta) and not swing_up:
        raise InputError("--alpha and --beta are for double-pendulum, without --methods.")
    if (args.cases or args.trajectories) and swing_up:
        raise InputError(f"For {plant.name}, --cases and --trajectories need --methods.")
    kind = "swing-up" if swing_up else "comparison"
    folder = args.out or default_folder(plant.name, kind, args.quick, args.seed)
    others = [Entrant(source, policy_for(plant, source)) for source in args.policy]
    starts = args.count or (_QUICK_SWING_UPS if args.quick else _SWING_UPS)
    cases = nominal_cases(plant, starts, args.seed) if swing_up else _cases(plant, args)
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
            methods = ENTRANTS if args.methods is None else args.methods
            entrants, absent = trainings.entrants(methods)
            if not (entrants or others or args.trajectories):
                raise InputError(" ".join(absent))
            title, warnings = f"Controllers for {plant.name}", warnings + absent
            report = _contest(trainings, cases, entrants + others, args.trajectories)
    publish(title, report, folder, trainings.warnings + warnings)
    return 0


def _cases(plant: Plant, args: argparse.Namespace) -> Cases:
    if args.cases is None:
        rng = np.random.default_rng([args.seed, *b"evaluate"])
        return Cases.validation(plant, rng, args.count or USUAL_CASES)
    cases = checked_cases(plant, args.cases)
    if not np.array_equal(cases.knobs, nominal(plant.knobs, len(cases))):
        raise InputError(f"{args.cases} sets knobs. Methods are compared at their nominal values.")
    return cases


def _contest(
    trainings: Trainings, cases: Cases, entrants: list[Entrant], trajectories: list[int]
) -> list[Section]:
    policies = [e.controller for e in entrants if isinstance(e.controller, Policy)]
    guide = guide_for(trainings.plant) or next(iter(policies), None)
    contest = Contest.on(trainings.plant, cases, guide, trainings.seed, trainings.executor)
    report = sections(contest, list(map(contest.run, entrants))) if entrants else []
    if trajectories:
        from doi_train.comparison.study import study  # only this waits for torch

        report += study(trainings, contest, guide, trajectories)
    return report
