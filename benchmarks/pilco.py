"""PILCO's learning curve: after each trial, how many of 100 new trials succeed.

A success has every rod within 0.2 rad of upright for the trial's last second, and never fails.
Finished trials are reused from --out.
"""

import argparse
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.plants import load_plant
from doi_train import pilco
from doi_train.evaluation.runs import run_cases
from doi_train.pilco.export import export
from doi_train.training.run_folder import open_run

COUNT, UPRIGHT = 100, 0.2


def successes(plant, policy, seed):
    starts = plant.sample_starts(np.random.default_rng([seed, *b"unseen"]), COUNT, validation=True)
    cases = Cases(starts, plant.nominal_parameters(COUNT), np.zeros((COUNT, 0)))
    outcomes = run_cases(plant, policy, cases, keep=COUNT, seed=seed)
    angles = outcomes.states[:, -round(1 / plant.dt) - 1 :, [s.angle for s in plant.states]]
    return ((np.cos(angles) >= np.cos(UPRIGHT)).all(axis=(1, 2)) & ~outcomes.failed).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plant", help="pilco-cart-pole, pilco-double-pendulum or double-pendulum")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--trials", type=int)
    parser.add_argument("--variant", default="fast")
    parser.add_argument("--out", type=Path, default=Path("runs/pilco-benchmark"))
    args = parser.parse_args()
    plant = load_plant(args.plant)
    print(f"seed  experience [s]  processor [s]  successes of {COUNT}")
    for seed in args.seeds:
        folder = args.out / f"{plant.name}-{args.variant}-{seed}"
        with open_run(folder, plant.fingerprint, seed) as run:
            for done in pilco.learn(plant, run, args.trials, args.variant):
                won = successes(plant, export(plant, done.policy), seed)
                line = f"{seed:4}{done.experience:16.1f}{done.processor_time:15.0f}{won:11}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
