"""Draws jumps.png: why refinement needs a critic.

A pendulum is pumped up with a fixed torque, and caught once it is near the top.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DT, STEPS, CAUGHT = 0.01, 6000, 0.8  # [s], and [rad] from the top


def costs(torques, damping):
    angle, rate = np.full(np.broadcast(torques, damping).shape, np.pi - 0.2), 0.0
    total, swinging = 0.0, True
    for _ in range(STEPS):
        rate = rate + DT * (np.sin(angle) + torques * np.sign(rate) - damping * rate)
        angle = angle + DT * rate
        swinging = swinging & (np.cos(angle) < np.cos(CAUGHT))
        total = total + DT * swinging * (1 + 8 * torques**2)
    return total


torques = np.linspace(0.14, 0.36, 900)
figure = Figure((6, 3), layout="constrained")
axes = figure.subplots()
axes.plot(torques, costs(torques, 0.06), ".", markersize=2, label="one pendulum")
family = costs(torques[::10], np.linspace(0, 0.12, 200)[:, None])
axes.plot(torques[::10], family.mean(axis=0), label="the mean of many, as the critic learns it")
axes.set(xlabel="pumping torque", ylabel="cost of swinging up", yticks=[])
axes.legend(frameon=False, markerscale=5)
figure.savefig(Path(__file__).with_name("jumps.png"), dpi=100)
