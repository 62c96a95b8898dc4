"""`doi compare`."""

import argparse
from pathlib import Path

from doi_core.errors import InputError
from doi_train.commands.options import parser_for, positive, whole
from doi_train.training.methods import METHODS, default_folder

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
    args.swing_up = args.plant == "double-pendulum" and args.methods is None
    if (args.alpha or args.beta) and not args.swing_up:
        parser.error("--alpha and --beta are for the double pendulum's own comparison")
    if (args.cases or args.trajectories) and args.swing_up:
        parser.error("for the double pendulum, --cases and --trajectories need --methods")
    if args.methods == [] and not (args.policy or args.trajectories):
        parser.error("there is nothing to compare: name --methods, a --policy or --trajectories")
    return args


def main(argv: list[str]) -> int:
    args = _parse(argv)

    import numpy as np

    from doi_core.cases import Cases
    from doi_core.plants import load_plant
    from doi_core.policy import Policy
    from doi_core.report import publish
    from doi_core.variables import nominal
    from doi_train.comparison.contest import Contest
    from doi_train.comparison.entrants import Entrant, Trainings
    from doi_train.comparison.sections import sections
    from doi_train.evaluation.runs import checked_cases
    from doi_train.jobs import executor_for
    from doi_train.policies import guide_for, policy_for

    plant = load_plant(args.plant)
    kind = "swing-up" if args.swing_up else "comparison"
    folder = args.out or default_folder(plant.name, kind, args.quick, args.seed)
    others = [Entrant(source, policy_for(plant, source)) for source in args.policy]
    folder.mkdir(parents=True, exist_ok=True)  # a bad --out shows now, not after the training
    if args.swing_up:
        from doi_train.swing_up.comparison import compare

        with executor_for(args.scheduler) as executor:
            trainings = Trainings(plant, args.plant, args.quick, args.seed, executor)
            weights = {
                name: getattr(args, name) or value
                for name, value in plant.presets["swing-up"].items()
            }
            count = args.count or (20 if args.quick else 1000)
            compare(trainings, folder, count, others, **weights)
        return 0

    rng = np.random.default_rng([args.seed, *b"evaluate"])
    cases = (
        checked_cases(plant, args.cases)
        if args.cases
        else Cases.validation(plant, rng, args.count or 200)
    )
    if not np.array_equal(cases.knobs, nominal(plant.knobs, len(cases))):
        raise InputError(f"{args.cases} sets knobs. Methods are compared at their nominal values.")
    with executor_for(args.scheduler) as executor:
        trainings = Trainings(plant, args.plant, args.quick, args.seed, executor)
        entrants, absent = trainings.entrants(_ENTRANTS if args.methods is None else args.methods)
        entrants += others
        policies = [e.controller for e in entrants if isinstance(e.controller, Policy)]
        guide = guide_for(plant) or next(iter(policies), None)
        contest = Contest.on(plant, cases, guide, args.seed, executor)
        report = sections(contest, [contest.run(entrant) for entrant in entrants], absent)
        if args.trajectories:
            from doi_train.comparison.study import study

            report += study(trainings, contest, guide, args.trajectories)
    publish(f"Controllers for {plant.name}", report, folder, trainings.warnings)
    return 0
