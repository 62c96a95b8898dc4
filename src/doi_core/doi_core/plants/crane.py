"""The bridge crane of thesis chapter 4: bring the cart to the origin, and the load to rest."""

import math
from typing import Any

import casadi as ca
import numpy as np

from doi_core.constants import GRAVITY
from doi_core.plant import Mirror, Named, Plant
from doi_core.variables import Command, Parameter, State

CART_MASS, LOAD_MASS = 30.0, 3.0  # [kg]
FRICTION = 0.001  # [N s/m]
GEAR_RATIO = 3.0
VOLTAGE = 40.0  # [V] at a command of 1
RESISTANCE = 1.35  # [Ω]
TORQUE_CONSTANT = 0.268  # [N m/A]
BACK_EMF_CONSTANT = 0.263  # [V s/rad]


def dynamics(x: Named, u: Named, p: Named) -> list[Any]:
    """Thesis (4.6) and (4.7). The angle is from hanging down, positive towards +position."""
    gearing = GEAR_RATIO / p.wheel_radius
    current = (VOLTAGE * u.voltage - BACK_EMF_CONSTANT * gearing * x.speed) / RESISTANCE
    force = gearing * TORQUE_CONSTANT * current - FRICTION * x.speed
    sin, cos = ca.sin(x.angle), ca.cos(x.angle)
    pull = LOAD_MASS * sin * (p.cable_length * x.angle_rate**2 + GRAVITY * cos)
    acceleration = (pull + force) / (CART_MASS + LOAD_MASS * sin**2)
    swing = -(GRAVITY * sin + acceleration * cos) * (1 / p.cable_length)
    return [x.speed, acceleration, x.angle_rate, swing]


def cost(x: Named, u: Named, k: Named) -> Any:
    """Thesis (4.8). At the goal it is 4 ln 2, not zero."""
    outside = 1 - ca.exp(-25 * (x.position**2 + x.angle**2) ** 2)
    leaving = 4 * ca.log(1 + ca.exp(x.position * x.speed))
    return x.position**2 + 1 - ca.cos(x.angle) + outside + leaving + 4 * u.voltage**2


def sketch(x: Named, p: Named) -> list[tuple[Any, Any]]:
    load = x.position + p.cable_length * ca.sin(x.angle), -p.cable_length * ca.cos(x.angle)
    return [(x.position, 0.0), load]


def _starts(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.uniform(-1, 1, (n, 4)) * [1.0, 0.5, math.pi, 0.3]


def _training_starts(rng: np.random.Generator, n: int) -> np.ndarray:
    """A third lie close to the top, where it is hard to tell which way the load will fall."""
    starts = _starts(rng, n)
    high = rng.random(n) < 1 / 3
    starts[high, 2] = np.sign(starts[high, 2]) * math.pi - 0.05 * starts[high, 2]
    return starts


def crane() -> Plant:
    return Plant(
        name="crane",
        dt=0.05,
        steps=300,
        substeps=4,
        states=(
            State("position", "m", 0.5),
            State("speed", "m/s", 0.5),
            # Not one that wraps: the cost charges for a load that has gone over the top.
            State("angle", "rad", 1.0),
            State("angle_rate", "rad/s", 2.0),
        ),
        commands=(Command("voltage", ""),),
        parameters=(
            Parameter.around("cable_length", "m", 1.2, 0.25),
            Parameter.around("wheel_radius", "m", 0.0239, 0.25),
        ),
        dynamics=dynamics,
        cost=cost,
        starts=_training_starts,
        validation_starts=_starts,
        sketch=sketch,
        mirrors=(Mirror(("position", "speed", "angle", "angle_rate", "voltage")),),
        pose=("position",),
        reach=1.0,
    )
