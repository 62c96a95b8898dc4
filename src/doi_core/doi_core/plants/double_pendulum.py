"""A double pendulum on a cart whose acceleration is the command: swing it up, then balance."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from doi_core.constants import GRAVITY
from doi_core.plant import Imperfections, Named, Noise, Plant, Push
from doi_core.variables import Command, Parameter, State

DT = 0.02  # [s]
TRACK = 1.5  # [m] to each side
UPRIGHT = 0.15  # [rad]
HANGING = np.array([0, math.pi, math.pi, 0, 0, 0])
ALPHA, BETA = 1.0, 1000.0  # the optimal swing-up's weights of the command and of its end state
_QUEUE = 5  # past commands kept, which bounds the delay

STATES = (
    State("position", "m", 1.0),
    State("angle1", "rad", angle=True),
    State("angle2", "rad", angle=True),
    State("speed", "m/s", 2.0),
    State("rate1", "rad/s", 4.0),
    State("rate2", "rad/s", 4.0),
)
NOISE = Parameter("noise", "", 0.01, 0.01, 0.01, (0.0, 10.0))
PARAMETERS = (
    Parameter.around("mass1", "kg", 0.5, 0.1),
    Parameter.around("mass2", "kg", 0.5, 0.1),
    Parameter.around("length1", "m", 0.6, 0.1),
    Parameter.around("length2", "m", 0.6, 0.1),
    NOISE,
    Parameter("delay", "s", 0.0, 0.0, 0.0, (0.0, _QUEUE * DT)),
    Parameter("push", "rad/s", 0.0, 0.0, 0.0, (0.0, 100.0)),
    Parameter("push_rate", "1/s", 1.0, 1.0, 1.0, (0.0, 1 / DT)),
)


def dynamics(x: Named, u: Named, p: Named) -> list[Any]:
    """Point masses on massless rods. Angles are absolute, from upright, positive towards +x.

    (m1 + m2) l1 θ̈1 + m2 l2 cos δ θ̈2 = (m1 + m2)(g sin θ1 - u cos θ1) - m2 l2 θ̇2² sin δ
    l1 cos δ θ̈1 + l2 θ̈2 = g sin θ2 - u cos θ2 + l1 θ̇1² sin δ,   with δ = θ1 - θ2
    """
    sin1, cos1, sin2, cos2 = (wave(a) for a in (x.angle1, x.angle2) for wave in (ca.sin, ca.cos))
    sin, cos = sin1 * cos2 - cos1 * sin2, cos1 * cos2 + sin1 * sin2
    share = p.mass2 / (p.mass1 + p.mass2)
    inner = GRAVITY * sin1 - u.acceleration * cos1 - share * p.length2 * x.rate2**2 * sin
    outer = GRAVITY * sin2 - u.acceleration * cos2 + p.length1 * x.rate1**2 * sin
    swing1 = (inner - share * cos * outer) / (1 - share * cos**2)
    swing2 = outer - cos * swing1
    return [x.speed, x.rate1, x.rate2, u.acceleration, swing1 / p.length1, swing2 / p.length2]


def cost(x: Named, u: Named, k: Named) -> Any:
    """2 (1 - cos θ) is θ² near the top, and the same whichever way a rod went round."""
    away = x.position**2 + 2 * (2 - ca.cos(x.angle1) - ca.cos(x.angle2))
    return away + 0.1 * x.speed**2 + 0.05 * (x.rate1**2 + x.rate2**2) + 0.02 * u.acceleration**2


def upright(x: Named) -> Any:
    return ca.fmin(ca.cos(x.angle1), ca.cos(x.angle2)) >= math.cos(UPRIGHT)


def chain(position: Any, rods: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """The cart, then the end of each rod (length, angle from upright), as (x, height)."""
    points = [(position, 0.0)]
    for length, angle in rods:
        x, height = points[-1]
        points.append((x + length * ca.sin(angle), height + length * ca.cos(angle)))
    return points


def tip_distance(lengths: Sequence[float]) -> tuple[dict[str, float], ...]:
    """How far the chain's end is from its goal, sideways and in height, as PILCO takes it."""
    sines, cosines = (
        {f"{wave} angle{k}": length for k, length in enumerate(lengths, 1)}
        for wave in ("sin", "cos")
    )
    return {"position": 1.0, **sines}, cosines


def noisy(x: Named, z: ca.SX, p: Named, noise: Noise) -> Named:
    """Each state with Gaussian noise of deviation `noise`, in its own unit."""
    return SimpleNamespace(**{name: v + p.noise * noise.normal() for name, v in vars(x).items()})


def _advance(
    x: Named, z: ca.SX, u: ca.SX, p: Named, noise: Noise, integrate: Callable[..., Named]
) -> tuple[Named, ca.SX]:
    """A delay between two steps mixes both commands. A push changes the outer rod's rate."""
    commands, age = ca.vertcat(u, z), p.delay / DT
    arrived = sum(ca.fmax(0, 1 - ca.fabs(age - k)) * commands[k] for k in range(_QUEUE + 1))
    end = integrate(arrived)
    end.rate2 += (noise.uniform() < p.push_rate * DT) * p.push * (2 * noise.uniform() - 1)
    return end, commands[:_QUEUE]


def _starts(rng: np.random.Generator, n: int, offset: float) -> np.ndarray:
    return HANGING + rng.uniform(-offset, offset, (n, len(HANGING)))


def double_pendulum() -> Plant:
    pilco = {"bases": 200, "width": 0.5, "distance": tip_distance([0.6, 0.6]), "experience": 40.0}
    return Plant(
        name="double-pendulum",
        dt=DT,
        steps=250,
        substeps=2,
        states=STATES,
        commands=(Command("acceleration", "m/s²", -20.0, 20.0),),
        parameters=PARAMETERS,
        dynamics=dynamics,
        cost=cost,
        starts=partial(_starts, offset=0.15),
        validation_starts=partial(_starts, offset=0.1),
        # The margin leaves feedback room to correct.
        constraints=lambda x, u, p: (x.position - 0.8 * TRACK, -x.position - 0.8 * TRACK),
        end_at_goal=True,
        failed=lambda x: ca.fabs(x.position) > TRACK,
        arrived=upright,
        sketch=lambda x, p: chain(x.position, [(p.length1, x.angle1), (p.length2, x.angle2)]),
        imperfections=Imperfections(_QUEUE, _advance, noisy, lambda p: p.delay),
        push=Push(),
        hardening={"noise": (0.0, 0.02), "delay": (0.0, 0.03), "push": (0.0, 0.3)},
        presets={"pilco": pilco, "swing-up": {"alpha": ALPHA, "beta": BETA}},
        labels={
            "arrived": f"with both rods within {UPRIGHT} rad of upright",
            "mass1": "inner mass",
            "mass2": "outer mass",
            "length1": "inner rod's length",
            "length2": "outer rod's length",
        },
    )
