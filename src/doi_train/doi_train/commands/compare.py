"""`doi compare`."""

from pathlib import Path

from doi_train.commands.options import ENTRANTS, parser_for, positive, whole


def main(argv: list[str]) -> int:
    parser = parser_for(
        "compare",
        "Train each method as `doi train` does, or load its finished run, and run all on the same"
        " cases. Prints tables and writes an HTML report.",
    )
    add = parser.add_argument
    add(
        "--methods",
        nargs="*",
        choices=ENTRANTS,
        metavar="METHOD",
        help=f"default all: {', '.join(ENTRANTS)}",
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

    from doi_train.commands.run_compare import run  # so that --help waits for no library

    return run(args)
