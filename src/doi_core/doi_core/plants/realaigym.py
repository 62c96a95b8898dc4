"""The acrobot and the pendubot of the RealAIGym leaderboards: two links, and one motor.

The numbers are those of DFKI's double pendulum, design C.1. As on the leaderboards, the nominal
model has neither friction nor rotor inertia. docs/realaigym.md explains the cost.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from doi_core.constants import GRAVITY
from doi_core.plant import Imperfections, Named, Noise, Plant, Push
from doi_core.variables import Command, Parameter, State

DT = 0.002  # [s]
LENGTH1, LENGTH2 = 0.2, 0.3  # [m]
UP = 0.9 * (LENGTH1 + LENGTH2)  # [m]: with its tip above this, the pendulum counts as up
GEAR_RATIO = 6.0
MAX_TORQUE = 6.0  # [N m]
HANGING = np.array([math.pi, 0, 0, 0])
_QUEUE = 20  # past commands kept, which bounds the delay
_PUSH_TIME = 0.06  # [s] in which a push rises to its peak

STATES = (
    State("shoulder", "rad", angle=True),  # from upright
    State("elbow", "rad", angle=True),  # from straight
    State("shoulder_rate", "rad/s", 6.0),
    State("elbow_rate", "rad/s", 10.0),
)
# Link 1 is the upper arm. Inertias are about each link's joint, and `com` is from that joint.
_POSITIVE = 0.0, math.inf
PARAMETERS = (
    Parameter.around("mass1", "kg", 0.5234602302310271),
    Parameter.around("com1", "m", 0.2, 0.05),
    Parameter.around("inertia1", "kg m²", 0.031887199591513114, 0.05),
    Parameter.around("mass2", "kg", 0.6255677234174437, 0.05),
    Parameter.around("com2", "m", 0.25569305436052964, 0.05),
    Parameter.around("inertia2", "kg m²", 0.05086984812807257, 0.05),
    Parameter("rotor_inertia", "kg m²", 0.0, 0.0, 2e-5, _POSITIVE),
    Parameter("damping1", "N m s", 0.0, 0.0, 0.01),
    Parameter("damping2", "N m s", 0.0, 0.0, 0.01),
    Parameter("friction1", "N m", 0.0, 0.0, 0.0),
    Parameter("friction2", "N m", 0.0, 0.0, 0.0),
    Parameter("rate_noise", "rad/s", 0.0, 0.0, 0.05, _POSITIVE),
    Parameter("torque_noise", "N m", 0.0, 0.0, 0.2, _POSITIVE),
    Parameter("response", "", 1.0, 0.5, 1.0, (0.0, 2.0)),
    Parameter("delay", "s", 0.0, 0.0, 0.01, (0.0, _QUEUE * DT)),
    Parameter("push", "N m", 0.0, 0.0, 0.0, _POSITIVE),
    Parameter("push_rate", "1/s", 0.5, 0.5, 0.5, (0.0, 1 / DT)),
)
# Training meets far larger faults, but seldom several at once.
_BODY_SPREADS = {"com1": 0.25, "inertia1": 0.25, "mass2": 0.2, "com2": 0.15, "inertia2": 0.15}
_HARDENING = {
    **{
        p.name: (p.nominal * (1 - spread), p.nominal * (1 + spread))
        for p in PARAMETERS
        if (spread := _BODY_SPREADS.get(p.name))
    },
    "rotor_inertia": (0.0, 1e-4),
    "damping1": (-0.05, 0.1),
    "damping2": (-0.05, 0.1),
    "friction1": (0.0, 0.08),
    "friction2": (0.0, 0.08),
    "rate_noise": (0.0, 0.5),
    "torque_noise": (0.0, 1.1),
    "response": (0.1, 1.0),
    "delay": (0.0, _QUEUE * DT),
    "push": (0.0, 5.0),
}
# Imitation comes so close to the optimum that refinement is left out.
_TRAINING: dict[str, Any] = {
    "rounds": ((96, 4), (256, 2)),
    "extra_rounds": 0,
    "fit_updates": 3000,
    "oracle_refinements": 0,
    "refinements": 0,
    "validation_episodes": 256,
    "history": 0,
}
_ONE_WAY = 0.1  # for each rad/s of the shoulder, at the bottom
_LARGE_CHANGE = 0.05  # [N m] in a step, beyond which a change's price grows only linearly


@dataclass(frozen=True)
class Weights:
    """What the score charges for each square, in steps spent down."""

    torque: float
    rate: float
    change: float


def dynamics(x: Named, u: Named, p: Named, driven: str) -> list[Any]:
    """M(q) q̈ = motor + gravity + Coriolis - friction, with the motor at the joint `driven`."""
    rate1, rate2, moment2 = x.shoulder_rate, x.elbow_rate, p.mass2 * p.com2
    coupling, whirl = (moment2 * LENGTH1 * wave(x.elbow) for wave in (ca.cos, ca.sin))
    rotor = GEAR_RATIO**2 * p.rotor_inertia
    m11 = p.inertia1 + p.inertia2 + p.mass2 * LENGTH1**2 + 2 * coupling + rotor + p.rotor_inertia
    m12 = p.inertia2 + coupling - GEAR_RATIO * p.rotor_inertia
    m22 = p.inertia2 + rotor

    gravity2 = GRAVITY * moment2 * ca.sin(x.shoulder + x.elbow)
    gravity1 = GRAVITY * (p.mass1 * p.com1 + p.mass2 * LENGTH1) * ca.sin(x.shoulder) + gravity2
    motor1, motor2 = (u.torque, 0) if driven == "shoulder" else (0, u.torque)
    friction1 = p.damping1 * rate1 + p.friction1 * ca.atan(100 * rate1)
    friction2 = p.damping2 * rate2 + p.friction2 * ca.atan(100 * rate2)
    torque1 = motor1 + gravity1 + whirl * rate2 * (2 * rate1 + rate2) - friction1
    torque2 = motor2 + gravity2 - whirl * rate1**2 - friction2

    inverse = 1 / (m11 * m22 - m12**2)
    return [
        rate1,
        rate2,
        (m22 * torque1 - m12 * torque2) * inverse,
        (m11 * torque2 - m12 * torque1) * inverse,
    ]


def sketch(x: Named, p: Named = None) -> list[tuple[Any, Any]]:
    """Shoulder, elbow and tip, as (distance, height)."""
    elbow = LENGTH1 * ca.sin(x.shoulder), LENGTH1 * ca.cos(x.shoulder)
    outer = x.shoulder + x.elbow
    tip = elbow[0] + LENGTH2 * ca.sin(outer), elbow[1] + LENGTH2 * ca.cos(outer)
    return [(0.0, 0.0), elbow, tip]


def tip_height(x: Named) -> Any:
    return sketch(x)[-1][1]


def cost(x: Named, u: Named, k: Named, p: Named, last: Named, weights: Weights) -> Any:
    """The performance score's losses, each at its slope near the best swing-up.

    A step with the tip down costs 1. The score does not charge for the first torque's change, and
    its energy term is the same for every good swing-up.
    """
    drop = (LENGTH1 + LENGTH2 - tip_height(x)) / (LENGTH1 + LENGTH2 - UP)
    down = 1 - 1 / (1 + 0.1 * drop + drop**2)
    change = (u.torque - last.torque) * (last.torque != 0)
    roughness = 2 * _LARGE_CHANGE * (ca.sqrt(change**2 + _LARGE_CHANGE**2) - _LARGE_CHANGE)
    # Its integral depends only on which way round the shoulder goes, so it changes no manoeuvre.
    # Without it both ways would tie at the start, and a network would learn their mean: nothing.
    one_way = _ONE_WAY * x.shoulder_rate * (1 - ca.cos(x.shoulder)) / 2
    return (
        down
        + weights.torque * u.torque**2
        + weights.rate * (x.shoulder_rate**2 + x.elbow_rate**2)
        + weights.change * roughness
        + one_way
    )


def parking(x: Named) -> Any:
    """It is dear, because by `cost` alone hanging still is cheaper than a swing-up."""
    away = 2 * (2 - ca.cos(x.shoulder) - ca.cos(x.shoulder + x.elbow))
    moving = 0.02 * (x.shoulder_rate**2 + x.elbow_rate**2)
    return 100 * (ca.sqrt(away + moving + 0.1**2) - 0.1)


def _advance(
    x: Named, z: ca.SX, u: ca.SX, p: Named, noise: Noise, integrate: Callable[..., Named]
) -> tuple[Named, ca.SX]:
    """The command is delayed, the motor goes the share `response` of the way to it, and noise and
    pushes add to its torque. z is the motor's torque, a push's source and torque, then the queue.
    """
    motor, source, push = ca.vertsplit(z[:3])
    commands, age = ca.vertcat(u, z[3:]), p.delay / DT
    arrived = sum(ca.fmax(0, 1 - ca.fabs(age - k)) * commands[k] for k in range(_QUEUE + 1))
    motor += p.response * (arrived - motor) + p.torque_noise * noise.normal()
    motor = ca.fmin(ca.fmax(motor, -MAX_TORQUE), MAX_TORQUE)
    # Through two lags in a row, an impulse becomes a bump that peaks at 1 / e of it.
    impulse = (noise.uniform() < p.push_rate * DT) * p.push * ca.sign(noise.uniform() - 0.5)
    share = DT / _PUSH_TIME
    source, push = source * (1 - share) + math.e * impulse, push + share * (source - push)
    return integrate(motor + push), ca.vertcat(motor, source, push, commands[:_QUEUE])


def _measure(x: Named, z: ca.SX, p: Named, noise: Noise) -> Named:
    return SimpleNamespace(
        shoulder=x.shoulder,
        elbow=x.elbow,
        shoulder_rate=x.shoulder_rate + p.rate_noise * noise.normal(),
        elbow_rate=x.elbow_rate + p.rate_noise * noise.normal(),
    )


def _hanging_starts(rng: np.random.Generator, n: int) -> np.ndarray:
    return HANGING + rng.uniform(-1, 1, (n, 4)) * [0.02, 0.02, 0.05, 0.05]


def _training_starts(rng: np.random.Generator, n: int) -> np.ndarray:
    """Six in ten hang. The others tumble, as after a hard push."""
    tumbling = rng.uniform(-1, 1, (n, 4)) * [math.pi, math.pi, 8, 16]
    return np.where(rng.random((n, 1)) < 0.6, _hanging_starts(rng, n), tumbling)


def _plant(name: str, driven: str, weights: Weights) -> Plant:
    return Plant(
        name=name,
        dt=DT,
        steps=1250,
        substeps=1,
        states=STATES,
        commands=(Command("torque", "N m", -MAX_TORQUE, MAX_TORQUE),),
        parameters=PARAMETERS,
        dynamics=partial(dynamics, driven=driven),
        cost=partial(cost, weights=weights),
        starts=_training_starts,
        validation_starts=_hanging_starts,
        end_at_goal=True,
        parking=parking,
        arrived=lambda x: tip_height(x) > UP,
        sketch=sketch,
        imperfections=Imperfections(3 + _QUEUE, _advance, _measure, lambda p: p.delay),
        hardening=_HARDENING,
        zoom=0.02,  # with so short a step, the default would magnify far too much
        push=Push(),
        labels={"arrived": f"with the tip over {UP:g} m above the shoulder"},
    )


def acrobot() -> Plant:
    """Its balance is so delicate that the student must begin as a copy of the oracle, and so
    sensitive to noise in the rates that the student takes them from the angles."""
    student = {"inherit": True, "differences": True, "epochs": 40, "disturbance": 1e-3}
    plant = _plant("acrobot", driven="elbow", weights=Weights(torque=0.95, rate=0.04, change=300))
    return replace(
        plant,
        chances=dict.fromkeys(_HARDENING, 0.08) | {"delay": 0.15},
        presets={"train": _TRAINING | student},
    )


def pendubot() -> Plant:
    """It is robust with little practice, so its training goes into precision."""
    weights = Weights(torque=0.87, rate=0.046, change=2000)
    return replace(
        _plant("pendubot", driven="shoulder", weights=weights),
        chances=dict.fromkeys(_HARDENING, 0.02),
        presets={"train": _TRAINING | {"epochs": 150, "disturbance": 2e-4}},
    )
