"""How often LQR keeps each example robot up, and how close to the goal it ends.

python benchmarks/example_robots.py [ROBOT.yaml ...] [--runs 1000] [--physics mujoco]

Each run draws a robot from its file's whole range and a start within 1 m of the goal, leaning as
`doi evaluate` has it, and lasts 10 s with pushes. LQR's own trials use other robots and starts.
"""

import argparse
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.plants import load_plant
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from doi_core.variables import nominal
from mip_robot.control.lqr import RobotLqr
from mip_robot.model.parameters import motor_kind
from mip_robot.state import columns

EXAMPLES = sorted((Path(__file__).parents[1] / "examples/robots").glob("*.yaml"))
PHYSICS = {"model": Simulator, "mujoco": MujocoSimulator}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", default=EXAMPLES)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--physics", choices=PHYSICS, default="model")
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    print("| Robot | Motors | Substeps | Steepest start | Stays up | Median distance at the end |")
    print("|---|---|---|---|---|---|")
    for source in args.robots:
        plant, rng = load_plant(source), np.random.default_rng(args.seed)
        starts = plant.sample_starts(rng, args.runs, validation=True)
        robots = plant.sample_parameters(rng, args.runs)
        cases = Cases(starts, robots, nominal(plant.knobs, args.runs))
        runs = run_closed_loop(
            plant, RobotLqr(plant), cases, steps=1000, seed=args.seed, physics=PHYSICS[args.physics]
        )
        ends = columns(runs.ends[~runs.failed])
        print(
            f"| {plant.name} | {motor_kind(plant.parameters)} | {plant.substeps}"
            f" | {np.degrees(columns(starts).tilt.max()):.0f}° | {1 - runs.failed.mean():.1%}"
            f" | {100 * np.median(np.hypot(ends.x, ends.y)):.0f} cm |",
            flush=True,
        )


if __name__ == "__main__":
    main()
