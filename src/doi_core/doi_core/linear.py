"""A plant close to its goal."""

import math

import casadi as ca
import numpy as np

from doi_core.plant import Plant

_RK4_REACH = 2.5  # RK4 is stable for poles up to 2.78 / step


def linearise(graph: ca.Function, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A and B of `plant.step` or `plant.derivative` at the origin, for each row of `parameters`."""
    x, u, p = graph.sx_in()
    jacobian = ca.Function("jacobian", [x, u, p], [ca.jacobian(graph(x, u, p), ca.vertcat(x, u))])
    both = np.array([jacobian(0, 0, row).full() for row in parameters])
    return both[:, :, : x.numel()], both[:, :, x.numel() :]


def stable_substeps(plant: Plant) -> int:
    """The fewest RK4 steps in `plant.dt` that are stable at the goal, over the parameter range."""
    low, high = [p.low for p in plant.parameters], [p.high for p in plant.parameters]
    corners = np.where(np.random.default_rng(0).random((128, len(low))) < 0.5, low, high)
    fastest = np.abs(np.linalg.eigvals(linearise(plant.derivative, corners)[0])).max()
    return max(1, math.ceil(fastest * plant.dt / _RK4_REACH))
