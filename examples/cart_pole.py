"""Swing a pole up on a cart with a short track, then balance it: `doi train cart_pole.py`."""

import casadi as ca
import numpy as np

from doi_core import Command, Mirror, Parameter, Plant, State


def dynamics(x, u, p):
    """The states' time derivatives. The pole is a point mass, and its angle is 0 upright."""
    sin, cos = ca.sin(x.angle), ca.cos(x.angle)
    push = u.force + p.pole_mass * sin * (p.length * x.rate**2 - 9.81 * cos)
    acceleration = push / (p.cart_mass + p.pole_mass * sin**2)
    return [x.speed, x.rate, acceleration, (9.81 * sin - acceleration * cos) / p.length]


def cost(x, u, k):
    away = x.position**2 + 2 * (1 - ca.cos(x.angle))
    return away + 0.05 * x.speed**2 + 0.02 * x.rate**2 + k.thrift * 0.01 * u.force**2


def starts(rng, n):
    """Hanging down, give or take."""
    return np.array([0, np.pi, 0, 0]) + rng.uniform(-0.5, 0.5, (n, 4))


def sketch(x, p):
    tip = x.position + p.length * ca.sin(x.angle), p.length * ca.cos(x.angle)
    return [(x.position, 0), tip]


plant = Plant(
    name="cart-pole",
    dt=0.02,
    steps=250,
    substeps=1,
    states=(
        State("position", "m"),
        State("angle", "rad", angle=True),
        State("speed", "m/s", scale=2),
        State("rate", "rad/s", scale=4),
    ),
    commands=(Command("force", "N", -15, 15),),
    parameters=(
        Parameter.around("cart_mass", "kg", 1.0, 0.2),
        Parameter.around("pole_mass", "kg", 0.2, 0.3),
        Parameter.around("length", "m", 0.6, 0.2),
    ),
    knobs=(Parameter("thrift", "", nominal=1, low=0.5, high=3),),
    dynamics=dynamics,
    cost=cost,
    starts=starts,
    constraints=lambda x, u, p: [x.position - 1.2, -1.2 - x.position],
    failed=lambda x: ca.fabs(x.position) > 1.5,
    mirrors=(Mirror(("position", "angle", "speed", "rate", "force")),),
    sketch=sketch,
)
