"""PILCO's published plants: one or two uniform rods on a cart that a force drives."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import casadi as ca
import numpy as np

from doi_core.plant import Imperfections, Named, Plant
from doi_core.plants.double_pendulum import NOISE, STATES, chain, noisy, tip_distance
from doi_core.variables import Command, Parameter, State

GRAVITY = 9.82  # [m/s²]
UPRIGHT = 0.2  # [rad]


def _each(values: Named, name: str) -> list[Any]:
    """name1, name2 and so on, from the cart outwards."""
    return [value for key, value in vars(values).items() if key[:-1] == name]


def dynamics(x: Named, u: Named, p: Named) -> list[Any]:
    """Lagrange's equations M(q) q̈ = f for q = (position, angles from upright).

    Rod i carries the mass c_i beyond it, so its first moment about its pivot is
    h_i = l_i (m_i / 2 + c_i), its inertia l_i² (m_i / 3 + c_i), and l_i h_j couples it to j > i.
    """
    angles, rates = _each(x, "angle"), _each(x, "rate")
    masses, lengths = _each(p, "mass"), _each(p, "length")
    size = len(angles) + 1
    inertia, force = ca.SX(size, size), ca.SX(size, 1)
    inertia[0, 0], force[0] = p.cart_mass + sum(masses), u.force - p.friction * x.speed
    for j, (angle, rate) in enumerate(zip(angles, rates, strict=True)):
        carried = sum(masses[j + 1 :])
        moment = lengths[j] * (masses[j] / 2 + carried)
        inertia[j + 1, j + 1] = lengths[j] ** 2 * (masses[j] / 3 + carried)
        inertia[0, j + 1] = inertia[j + 1, 0] = moment * ca.cos(angle)
        force[0] += moment * ca.sin(angle) * rate**2
        force[j + 1] = moment * GRAVITY * ca.sin(angle)
        for i in range(j):
            coupling, between = lengths[i] * moment, angles[i] - angle
            inertia[i + 1, j + 1] = inertia[j + 1, i + 1] = coupling * ca.cos(between)
            force[i + 1] -= coupling * ca.sin(between) * rate**2
            force[j + 1] += coupling * ca.sin(between) * rates[i] ** 2
    return [x.speed, *rates, *ca.vertsplit(ca.solve(inertia, force))]


def _cost(x: Named, u: Named, k: Named, lengths: Sequence[float], width: float) -> Any:
    """1 - exp(-d² / 2 width²), where d is the distance of the tip from its goal."""
    side, height = chain(x.position, list(zip(lengths, _each(x, "angle"), strict=True)))[-1]
    return 1 - ca.exp(-(side**2 + (height - sum(lengths)) ** 2) / (2 * width**2))


def _sketch(x: Named, p: Named) -> list[tuple[Any, Any]]:
    return chain(x.position, list(zip(_each(p, "length"), _each(x, "angle"), strict=True)))


def _upright(x: Named) -> Any:
    return ca.mmin(ca.cos(ca.vertcat(*_each(x, "angle")))) >= math.cos(UPRIGHT)


def _starts(
    rng: np.random.Generator, n: int, states: Sequence[State], angle_deviation: float
) -> np.ndarray:
    angle = np.array([state.angle for state in states])
    return rng.normal(math.pi * angle, np.where(angle, angle_deviation, 0.1), (n, len(states)))


def _plant(
    name: str,
    lengths: Sequence[float],
    force: float,
    dt: float,
    steps: int,
    width: float,
    angle_deviation: float,
    **pilco: float,
) -> Plant:
    rods = range(1, len(lengths) + 1)
    states = tuple(s for s in STATES if not s.name[-1].isdigit() or int(s.name[-1]) in rods)
    return Plant(
        name=name,
        dt=dt,
        steps=steps,
        substeps=8,
        states=states,
        commands=(Command("force", "N", -force, force),),
        parameters=(
            Parameter.around("cart_mass", "kg", 0.5),
            Parameter.around("friction", "N·s/m", 0.1),
            *(Parameter.around(f"mass{k}", "kg", 0.5) for k in rods),
            *(Parameter.around(f"length{k}", "m", lengths[k - 1]) for k in rods),
            NOISE,
        ),
        dynamics=dynamics,
        cost=partial(_cost, lengths=lengths, width=width),
        starts=partial(_starts, states=states, angle_deviation=angle_deviation),
        arrived=_upright,
        sketch=_sketch,
        presets={"pilco": {"width": width, "distance": tip_distance(lengths), **pilco}},
        labels={"arrived": f"with each rod within {UPRIGHT} rad of upright"},
        imperfections=Imperfections(
            0, lambda x, z, u, p, noise, integrate: (integrate(u), z), noisy, lambda p: 0.0
        ),
    )


def cart_pole() -> Plant:
    published = {"force": 10.0, "dt": 0.1, "width": 0.25, "angle_deviation": 0.1}
    return _plant("pilco-cart-pole", [0.5], steps=40, bases=10, experience=16.0, **published)


def double_pendulum() -> Plant:
    published = {"force": 20.0, "dt": 0.05, "width": 0.5, "angle_deviation": 0.01}
    rods = [0.6, 0.6]
    return _plant("pilco-double-pendulum", rods, steps=100, bases=200, experience=40.0, **published)
