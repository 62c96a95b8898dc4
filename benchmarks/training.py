"""`doi train` from nothing, as a process: time, peak memory, and how the policy does.

python benchmarks/training.py mip-thesis --seeds 0 1 2
python benchmarks/training.py examples/robots/{small,medium,large}.yaml
"""

import argparse
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_train.evaluation.runs import arrived, run_cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    args = parser.parse_args()
    for source in args.plants:
        plant = load_plant(source)
        cases = Cases.validation(plant, np.random.default_rng(99), 2000)
        for seed in args.seeds:
            folder, started = args.out / f"{plant.name}-{seed}", time.perf_counter()
            resumed = " (resumed, so not the whole time)" if folder.exists() else ""
            command = ["doi", "train", source, f"--seed={seed}", "--out", folder]
            with subprocess.Popen(command) as run:
                _, status, usage = os.wait4(run.pid, 0)
            minutes = (time.perf_counter() - started) / 60
            if (code := os.waitstatus_to_exitcode(status)) not in (0, 1):
                raise SystemExit(f"doi train {source} failed")
            runs = run_cases(plant, Policy.load(folder / "policy.onnx"), cases)
            print(
                f"{source}, seed {seed}: exit code {code}, {minutes:.1f} min{resumed},"
                f" {(usage.ru_utime + usage.ru_stime) / 60:.1f} min of processor,"
                f" {usage.ru_maxrss / 1024:.0f} MB; mean cost {runs.costs.mean():.2f},"
                f" {arrived(plant, runs).mean():.2%} arrive, {runs.failed.sum()} fail",
                flush=True,
            )


if __name__ == "__main__":
    main()
