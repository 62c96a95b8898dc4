"""The solver and `mip-thesis` policies on the 200 stored cases and on fresh ones.

A fresh case's best cost is the lowest of 16 solves guided by the shipped policy and 4 from a
linear regulator.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import Cases, read_cases
from doi_train.evaluation.runs import run_cases, summarise
from doi_train.solver import Problem, solve

CASES = Path(__file__).parents[1] / "examples" / "cases" / "mip-thesis.csv"


def with_best_costs(plant, cases, guide):
    found = [
        solve(Problem(plant), cases, g, starts=n, retries=0) for g, n in ((guide, 16), (None, 4))
    ]
    return replace(
        cases, best_costs=np.fmin(*(np.where(s.converged, s.costs, np.nan) for s in found))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=["mip-thesis"])
    args = parser.parse_args()
    plant, guide, rng = (
        load_plant("mip-thesis"),
        Policy.load("mip-thesis"),
        np.random.default_rng(777),
    )
    sets = {"stored": read_cases(plant, CASES)}
    for name, count, lam in (("fresh", 300, 0), ("λ = -1", 60, -1), ("λ = 1", 60, 1)):
        cases = Cases.validation(plant, rng, count).with_values(plant, {"lambda": lam})
        sets[name] = with_best_costs(plant, cases, guide)
    for name in ("stored", "fresh"):
        found = solve(Problem(plant), sets[name], guide)
        ratio = found.costs[found.converged].sum() / sets[name].best_costs[found.converged].sum()
        print(f"solver, {name}: {found.converged.mean():.1%} converged at {ratio:.4f} × best_cost")
    sets["training starts"] = Cases.training(plant, rng, 10_000)
    calm = sets["λ = -1"]
    for source in args.policies:
        policy = Policy.load(source)
        print(f"{source}: {policy.info.weights} weights, from `{policy.info.command_line}`")
        for name, cases in sets.items():
            summary = summarise(plant, run_cases(plant, policy, cases), cases.best_costs)
            print(f"  {name}:", ", ".join(f"{key} {value:.4g}" for key, value in summary.items()))
        late = summarise(plant, run_cases(plant, policy, calm, steps=1000), None)["arrived"]
        print(f"  λ = -1, arrived after 10 s: {late:.1%}")


if __name__ == "__main__":
    main()
