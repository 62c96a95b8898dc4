"""`doi evaluate`."""

from pathlib import Path

from doi_train.commands.options import (
    SOLVED_CASES,
    USUAL_CASES,
    assignment,
    parser_for,
    positive,
    whole,
)

_NOT_FOR_ROBUSTNESS = "cases", "count", "training_starts", "seconds", "all_optima", "scheduler"


def main(argv: list[str]) -> int:
    parser = parser_for("evaluate", "Run a policy in simulation. Print its measures and draw it.")
    add = parser.add_argument
    add("--policy", help="a name, a path or lqr (default: the shipped one, else runs/PLANT's)")
    cases = parser.add_mutually_exclusive_group().add_argument
    cases("--cases", type=Path, help="a CSV file of states, parameters, lambda and best_cost")
    cases("--count", type=whole(1, 1_000_000), help=f"random cases (default {USUAL_CASES})")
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
    optima("--all-optima", action="store_true", help=f"solve all, not the first {SOLVED_CASES}")
    add("--physics", choices=("model", "mujoco"), default="model")
    add("--robustness", action="store_true", help="sweep until failure, and say go or no-go")
    add("--out", type=Path, help="folder for the pictures (default runs/PLANT/evaluation)")
    add("--json", action="store_true", help="print JSON, and draw only if --out is given")
    args = parser.parse_args(argv)
    unused = [f"--{name.replace('_', '-')}" for name in _NOT_FOR_ROBUSTNESS if getattr(args, name)]
    if args.robustness and unused:
        parser.error(
            f"--robustness runs its own cases on this machine, so it takes no {', '.join(unused)}."
            " It takes --policy, --set, --physics, --seed, --out and --json"
        )
    if args.cases and args.training_starts:
        parser.error("--cases gives the starts, so it takes no --training-starts")

    from doi_train.commands.run_evaluate import run  # so that --help waits for no library

    return run(args)
