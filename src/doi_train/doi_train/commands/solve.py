"""`doi solve`."""

import time
from pathlib import Path

from doi_train.commands.options import add_smoothness, parser_for, whole

FORMAT_VERSION = 1
MAX_BYTES = 8 * 2**30


def main(argv: list[str]) -> int:
    parser = parser_for("solve", "Find an optimal trajectory for each case of a CSV file.")
    parser.add_argument(
        "--cases", type=Path, required=True, help="columns: states, parameters, lambda"
    )
    parser.add_argument("--out", type=Path, required=True, help="the .npz file to write")
    parser.add_argument(
        "--starts",
        type=whole(1, 256),
        help="solves for each case (default 1 from a policy, else 8)",
    )
    parser.add_argument(
        "--policy", help="guess by this policy, or 'none' (default: the shipped one)"
    )
    add_smoothness(parser)
    args = parser.parse_args(argv)
    if args.out.suffix != ".npz":
        parser.error(f"--out is {args.out}; give a name that ends in .npz")

    import numpy as np

    from doi_core.cases import read_cases
    from doi_core.errors import InputError
    from doi_core.files import replacing
    from doi_core.linear import integrable
    from doi_core.plants import load_plant
    from doi_train.jobs import executor_for
    from doi_train.policies import guide_for
    from doi_train.progress import progress_bar
    from doi_train.solver import Problem, solve

    plant = load_plant(args.plant)
    cases, guide = read_cases(plant, args.cases), guide_for(plant, args.policy)
    plant = integrable(plant, cases.parameters)
    nx, nu = len(plant.states), len(plant.commands)
    most = MAX_BYTES // (plant.steps * (8 * (nx + nu) + 4 * nx * nu))
    if len(cases) > most:
        raise InputError(f"{args.cases} has {len(cases):,} cases. Split it: the limit is {most:,}.")
    started = time.perf_counter()
    with replacing(args.out) as file, executor_for(args.scheduler) as executor:
        with progress_bar("solve", len(cases)) as progress:
            found = solve(
                Problem(plant, args.smoothness),
                cases,
                guide,
                starts=args.starts or (1 if guide else 8),
                seed=args.seed,
                executor=executor,
                progress=progress,
            )
        np.savez(file, version=FORMAT_VERSION, **found.arrays())
    good = found.converged
    print(f"{good.sum()} of {len(cases)} cases converged in {time.perf_counter() - started:.1f} s")
    if good.any():
        print(f"Their mean cost: {found.costs[good].mean():.2f}")
    if cases.best_costs is not None and (known := good & np.isfinite(cases.best_costs)).any():
        print(f"÷ best_cost: {found.costs[known].sum() / cases.best_costs[known].sum():.4f}")
    print(f"Wrote {args.out}")
    return 0
