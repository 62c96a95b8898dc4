"""A plant close to its goal."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from doi_core.errors import InputError
from doi_core.plant import Plant

MOST_SUBSTEPS = 64
RK4_REACH = 2.5  # RK4 is stable for poles up to 2.78 / step


def linearise(
    graph: ca.Function, parameters: np.ndarray, states: ArrayLike = 0.0, commands: ArrayLike = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """A and B of `plant.step` or `plant.derivative`, for each row of `parameters`.

    `states` and `commands` say where: one row for all, or one for each. By default both are zero.
    """
    x, u, p = graph.sx_in()
    jacobian = ca.Function("jacobian", [x, u, p], [ca.jacobian(graph(x, u, p), ca.vertcat(x, u))])
    states = np.broadcast_to(states, (len(parameters), x.numel()))
    commands = np.broadcast_to(commands, (len(parameters), u.numel()))
    both = np.array([slopes.full() for slopes in map(jacobian, states, commands, parameters)])
    return both[:, :, : x.numel()], both[:, :, x.numel() :]


def stable_substeps(plant: Plant) -> int:
    """The fewest RK4 steps in `plant.dt` that are stable at the goal, over the parameter range."""
    low, high = [p.low for p in plant.parameters], [p.high for p in plant.parameters]
    corners = np.where(np.random.default_rng(0).random((128, len(low))) < 0.5, low, high)
    return max(1, math.ceil(fastest_pole(plant, corners) * plant.dt / RK4_REACH))


def fastest_pole(plant: Plant, parameters: np.ndarray) -> float:
    """At the goal, over the rows of `parameters` [1/s]."""
    a = linearise(plant.derivative, parameters)[0]
    return float(np.abs(np.linalg.eigvals(a)).max()) if np.isfinite(a).all() else math.inf


def integrable(plant: Plant, parameters: np.ndarray) -> Plant:
    """`plant` with the substeps that `parameters` beyond its ranges need.

    Otherwise the integrator would blow up, and the controller get the blame.
    """
    low, high = [p.low for p in plant.parameters], [p.high for p in plant.parameters]
    if ((low <= parameters) & (parameters <= high)).all():
        return plant
    extremes = parameters[np.unique([parameters.argmin(axis=0), parameters.argmax(axis=0)])]
    needed = fastest_pole(plant, extremes) * plant.dt / RK4_REACH
    if needed > MOST_SUBSTEPS:
        raise InputError(
            f"These parameters make '{plant.name}' too stiff or singular to integrate in"
            f" {MOST_SUBSTEPS} substeps. Keep them closer to its ranges."
        )
    return replace(plant, substeps=math.ceil(needed)) if needed > plant.substeps else plant
