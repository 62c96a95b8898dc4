"""How well `doi identify` recovers robots drawn from a file's range, from 60 s of noisy log."""

import argparse
import time
from pathlib import Path

import numpy as np

from doi_core.plants import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from doi_train.identify.fit import fit
from doi_train.identify.logs import make_log
from doi_train.identify.predictor import Predictor
from doi_train.identify.unknowns import UNKNOWNS
from doi_train.identify.validation import split
from mip_robot.control.lqr import RobotLqr

FOLDER = Path(__file__).parents[1] / "examples/robots"
EXAMPLES = [str(FOLDER / f"{name}.yaml") for name in ("large", "medium", "small")]
STEPS = 6000
MASSES = "body_mass", "wheel_mass", "wheel_inertia_spin"


def record(plant, robots, simulator, excitation, seed):
    controller = RobotLqr(plant, excitation)
    world = simulator(plant, np.zeros((len(robots), 7)), robots, seed)
    memory, rows = controller.initial_memory(len(robots)), []
    for _ in range(STEPS):
        measured = world.measured
        commands, memory = controller.step(measured, memory)
        world.step(commands)
        rows.append(np.hstack([measured[:, 3:], commands]))
    return np.stack(rows, axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", default=["mip", *EXAMPLES])
    parser.add_argument("--count", type=int, default=5, help="robots drawn from each file")
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--excitation", type=float, default=1.0)
    parser.add_argument("--mujoco", action="store_true", help="record the logs in MuJoCo")
    parser.add_argument(
        "--hidden-masses", action="store_true", help="draw the masses too, which no log determines"
    )
    args = parser.parse_args()
    unknowns = [unknown for unknown in UNKNOWNS if unknown.key]
    scales = [1000 if unknown.unit in ("s", "rad") else 100 for unknown in unknowns]
    print("Errors in %, ms or mrad. ! is outside the stated range, and - is undetermined.")
    print(" " * 8 + "".join(f"{unknown.name[-9:]:>10}" for unknown in unknowns))
    errors, covered, rng = [], [], np.random.default_rng(args.seed)
    for source in args.robots:
        plant = load_plant(source)
        predictor = Predictor(plant)
        robots = plant.with_values(plant.sample_parameters(rng, args.count), {"payload": 0.0})
        if not args.hidden_masses:
            weighed = {p.name: p.nominal for p in plant.parameters if p.name in MASSES}
            robots = plant.with_values(robots, weighed)
        simulator = MujocoSimulator if args.mujoco else Simulator
        logs = record(plant, robots, simulator, args.excitation, args.seed)
        for robot, rows in zip(robots, logs, strict=True):
            truth = {p.name: value for p, value in zip(plant.parameters, robot, strict=True)}
            for name in ("stall_torque", "no_load_speed"):  # a log shows them at its own voltage
                truth[name] *= 1 - truth["battery_sag"]
            upright = np.logical_and.accumulate(np.abs(rows[:, 0]) < 1.3)
            if not upright.all():
                print(f"{plant.name:8} fell after {upright.sum() * plant.dt:.0f} s")
                continue
            started = time.perf_counter()
            log, _ = make_log(np.arange(STEPS) * plant.dt, rows[:, :4], rows[:, 4:], upright)
            estimates = fit(plant, predictor, split(log)[0]).estimates
            line = f"{plant.name:8}"
            errors.append(np.full(len(unknowns), np.nan))
            for k, (unknown, found) in enumerate(zip(unknowns, estimates, strict=False)):
                error = found.value - truth[unknown.name]
                if found.determined:
                    covered.append(abs(error) <= found.width)
                    errors[-1][k] = scales[k] * error / (truth[unknown.name] ** unknown.relative)
                mark = " " if not found.determined or covered[-1] else "!"
                line += f"{errors[-1][k]:9.1f}{mark}".replace("nan", "  -")
            print(f"{line} {time.perf_counter() - started:4.1f} s", flush=True)
    print("worst   " + "".join(f"{worst:9.1f} " for worst in np.fmax.reduce(np.abs(errors))))
    print(f"{sum(covered)} of {len(covered)} stated ranges hold the true value")


if __name__ == "__main__":
    main()
