"""Fly a planar quadrotor of uncertain mass to a point, in a gust that no sensor reports."""

import casadi as ca

from doi_core import Command, Mirror, Parameter, Plant, State

ARM = 0.15  # [m] from the centre to each rotor
HOVER = 0.6 * 9.81 / 2  # [N] for each rotor, at the nominal mass


def dynamics(x, u, p):
    """A positive roll tips the thrust towards +x. The gust dies away in a few seconds."""
    lift = (u.left + u.right) / p.mass
    ax = lift * ca.sin(x.roll) + p.drag / p.mass * (x.gust - x.vx)
    az = lift * ca.cos(x.roll) - p.drag / p.mass * x.vz - 9.81
    return [x.vx, x.vz, x.roll_rate, ax, az, ARM * (u.left - u.right) / p.inertia, -x.gust]


def cost(x, u, k):
    away = x.x**2 + x.z**2 + 1 - ca.cos(x.roll)
    moving = 0.1 * (x.vx**2 + x.vz**2) + 0.01 * x.roll_rate**2
    return away + moving + 0.05 * ((u.left - HOVER) ** 2 + (u.right - HOVER) ** 2)


plant = Plant(
    name="quadrotor",
    dt=0.02,
    steps=250,
    substeps=1,
    states=(
        State("x", "m"),
        State("z", "m"),
        State("roll", "rad", angle=True),
        State("vx", "m/s", scale=2),
        State("vz", "m/s", scale=2),
        State("roll_rate", "rad/s", scale=4),
        State("gust", "m/s", scale=3, observed=False),
    ),
    commands=(Command("left", "N", 0, 7), Command("right", "N", 0, 7)),
    parameters=(
        Parameter.around("mass", "kg", 0.6, 0.25),
        Parameter.around("inertia", "kg m²", 0.008, 0.25),
        Parameter.around("drag", "N s/m", 0.2, 0.5),
    ),
    dynamics=dynamics,
    cost=cost,
    starts=lambda rng, n: rng.uniform(-1, 1, (n, 7)) * [2, 1.5, 1, 1, 1, 2, 5],
    constraints=lambda x, u, p: [-2 - x.z],
    failed=lambda x: x.z < -2.5,  # the ground
    arrived=lambda x: ca.logic_and(x.x**2 + x.z**2 < 0.05**2, x.vx**2 + x.vz**2 < 0.1**2),
    mirrors=(Mirror(("x", "roll", "vx", "roll_rate", "gust"), swap=(("left", "right"),)),),
    pose=("x", "z"),
)
