"""Train the crane's policies and the examples, and hold each against its target.

    ./run python benchmarks/rivals.py [NAME...]

Runs go to runs/, so a second call only evaluates. Times are those stored with the runs.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import doi_train
from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_train.comparison.contest import Contest
from doi_train.evaluation.runs import run_cases
from doi_train.training.methods import default_folder

EXAMPLES = Path(__file__).parents[1] / "examples"
CASES, SEED = 2000, 2718
MOST_COST = {"es": 1.03, "cma-es": 1.04, "epopt": 1.19}  # over the optimum, as in the thesis
NAMES = ["doi", *MOST_COST, "cart_pole", "quadrotor"]


def measures(name: str) -> list[tuple[str, float, float]]:
    """Each is a label, a value and the most that the value may be."""
    example = (EXAMPLES / f"{name}.py").exists()
    plant = load_plant(EXAMPLES / f"{name}.py" if example else "crane")
    method = "doi" if example else name
    policy = doi_train.train(plant, method=method)
    stages = json.loads((default_folder(plant.name, method) / "summary.json").read_text())["stages"]
    minutes = 10 if example else 5 if name == "doi" else 15
    found = [
        (f"{clock} minutes", sum(stage[key] for stage in stages) / 60, cores * minutes)
        for clock, key, cores in (("clock", "seconds", 1), ("processor", "processor_seconds", 2))
    ]
    if example:
        missed = 1 - doi_train.evaluate(plant, policy, CASES, SEED)["arrived"]
        return [("share that misses the goal", missed, 0.05), *found]
    cases = Cases.validation(plant, np.random.default_rng(SEED), CASES)
    contest = Contest.on(plant, cases, Policy.load("crane"), SEED, None)
    costs, best = contest.above_floor(run_cases(plant, policy, cases).costs)
    if name != "doi":
        ratio = (costs + contest.floor).sum() / (best + contest.floor).sum()
        return [("cost ÷ optimum", ratio, MOST_COST[name]), *found]
    ratio, excess = costs.sum() / best.sum(), (costs - best).max()
    return [("cost above the floor ÷ optimum", ratio, 1.02), ("worst excess", excess, 38), *found]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no '{unknown.pop()}'. Use: {', '.join(NAMES)}")
    met = True
    for name in names:
        for label, value, most in measures(name):
            print(f"{name}: {label} {value:.4f}, at most {most:g}{' MISSED' * (not value <= most)}")
            met &= bool(value <= most)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
