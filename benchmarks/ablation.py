"""What each stage of training adds on `mip-thesis`, with about the same processor time for each.

Each method's amounts of work are set so that it uses about the same time; the table shows what
it really used. Cloning is the nominal robot's, and the oracle is told the true parameters.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from doi_core import load_plant
from doi_core.cases import read_cases
from doi_train.evaluation.runs import run_cases, summarise
from doi_train.network.model import Architecture
from doi_train.training.pipeline import Candidate, Trainer, train
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings

CASES = Path(__file__).parents[1] / "examples" / "cases" / "mip-thesis.csv"
ROUNDS = (96, 4), (192, 4)
BASE = Settings(
    ROUNDS,
    fit_updates=1000,
    oracle_refinements=200,
    epochs=50,
    refinements=900,
    refine_rate=1e-3,
    extra_rounds=0,
)
FITTED = replace(BASE, oracle_refinements=0)


def refinement_alone(trainer):
    network = trainer.random(Architecture.student(trainer.plant))
    return trainer.refined(Candidate(network, Record("random", score=float("inf")))).network


METHODS = {
    "cloning": (Trainer.cloning, replace(BASE, rounds=(*ROUNDS, (128, 4)))),
    "oracle": (
        lambda trainer: trainer.oracle().network,
        replace(FITTED, rounds=(*ROUNDS, (448, 4)), fit_updates=1500),
    ),
    "DOI as published": (
        Trainer.unrefined,
        replace(FITTED, rounds=(*ROUNDS, (256, 4)), epochs=110),
    ),
    "DOI with refinement": (Trainer.doi, BASE),
    "refinement alone": (refinement_alone, replace(BASE, refinements=2900, refine_rate=3e-3)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/ablation"))
    folder, plant = parser.parse_args().out, load_plant("mip-thesis")
    cases = read_cases(plant, CASES)
    for name, (method, settings) in METHODS.items():
        policy, records = train(plant, folder / name.replace(" ", "-"), settings, method=method)
        summary = summarise(plant, run_cases(plant, policy, cases), cases.best_costs)
        figures = ", ".join(f"{key} {value:.4g}" for key, value in summary.items())
        print(f"{name}: {sum(r.processor_seconds for r in records):.0f} s, {figures}", flush=True)


if __name__ == "__main__":
    main()
