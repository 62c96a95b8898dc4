"""Make realaigym.png: the shipped policies' swing-ups.

./run python docs/media/make_realaigym.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.plant import named
from doi_core.plants.realaigym import DT, HANGING, UP
from doi_core.simulation.closed_loop import run_closed_loop

STEPS, EVERY = 1000, 50  # a pose every 0.1 s
SPACING = 2.2  # [m] between two poses for each second


def main() -> None:
    figure, rows = plt.subplots(4, figsize=(8, 6), height_ratios=[2, 1, 2, 1], layout="constrained")
    for name, (poses, torques) in zip(("acrobot", "pendubot"), rows.reshape(2, 2), strict=True):
        plant, times = load_plant(name), DT * np.arange(STEPS)
        case = Cases(HANGING[None], plant.nominal_parameters(), np.empty((1, 0)))
        run = run_closed_loop(plant, Policy.load(name), case, steps=STEPS, keep=1)
        for time, state in zip(times[::EVERY], run.states[0, :STEPS:EVERY], strict=True):
            across, height = np.array(plant.sketch(named(plant.states, state), None)).T
            across = time + across / SPACING
            poses.plot(across, height, "-o", color=plt.cm.viridis(0.45 * time), markersize=3)
            motor = 1 if name == "acrobot" else 0
            poses.plot(across[motor], height[motor], "o", color="tab:red", markersize=5)
        poses.axhline(UP, color="gray", linestyle=":")
        poses.set(title=f"{name} (the red joint has the motor)", ylabel="height [m]", xticks=[])
        poses.set(xlim=(-0.1, 2.0), ylim=(-0.55, 0.55))
        torques.plot(times, run.commands[0, :, 0], color="tab:red")
        torques.set(xlim=(-0.1, 2.0), ylabel="τ [N m]", xlabel="time [s]")
    figure.savefig(Path(__file__).with_name("realaigym.png"), dpi=90)


if __name__ == "__main__":
    main()
