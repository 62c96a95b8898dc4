"""Linear-quadratic regulators for any plant, with its delay."""

import contextlib
import math
from collections.abc import Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_discrete_are

from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.goal import holding_command
from doi_core.linear import linearise
from doi_core.metrics import goal_offsets
from doi_core.plant import Plant
from doi_core.variables import nominal

Matrices = tuple[np.ndarray, np.ndarray]


class Lqr:
    """The controller that is optimal close to the goal, for the nominal plant and its own cost.

    u = u₀ - K x, where u₀ holds the plant at its goal, as the thrust that lets a quadrotor hover.
    A robot on wheels cannot move sideways, so it has none, and brings its own regulator.
    """

    reach = math.inf

    def __init__(self, plant: Plant) -> None:
        self.dt, self._plant = plant.dt, plant
        parameters = plant.nominal_parameters()
        self._hold = hold = holding_command(plant, parameters[0])[0]
        a, b = delayed_models(plant, parameters, range(len(plant.states)), command=hold)
        self.gain = lqr_gain(a[0], b[0], *cost_weights(plant, hold))

    def initial_memory(self, count: int = 1) -> np.ndarray:
        """The commands that are still on their way, less u₀."""
        return np.zeros((count, self.gain.shape[1] - len(self._plant.states)))

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        known = np.hstack([goal_offsets(self._plant, np.asarray(states, float)), memory])
        commands = np.clip(self._hold - known @ self.gain.T, *self._plant.command_bounds)
        return commands, np.hstack([commands - self._hold, memory])[:, : memory.shape[1]]


def lqr_for(plant: Plant) -> Controller:
    """The plant's own regulator, or else the LQR of its cost."""
    return (plant.regulator or Lqr)(plant)


def cost_weights(plant: Plant, command: ArrayLike = 0.0) -> Matrices:
    """Q and R of the plant's own cost close to the goal and `command`, at its nominal knobs."""
    x, u, _, k = plant.symbols()
    curvature = ca.hessian(plant.nominal_cost(x, u, k), ca.vertcat(x, u))[0] / 2
    knobs = nominal(plant.knobs, 1)[0]
    both = ca.Function("curvature", [x, u, k], [curvature])(0, command, knobs).full()
    values, vectors = np.linalg.eigh(both[: x.numel(), : x.numel()])
    return (vectors * np.maximum(values, 0)) @ vectors.T, both[x.numel() :, x.numel() :]


def delayed_models(
    plant: Plant,
    parameters: np.ndarray,
    kept: Sequence[int],
    past: int | None = None,
    command: ArrayLike = 0.0,
) -> Matrices:
    """A and B at the goal under a steady `command`, for each row of `parameters`.

    Their state is the plant's states `kept`, then its last `past` commands, newest first. By
    default these are as many as the longest delay needs.
    """
    a, b = linearise(plant.step, parameters, commands=command)
    delays = plant.latencies(parameters) / plant.dt
    past = math.ceil(delays.max()) if past is None else past
    size, commands = len(kept), b.shape[-1]
    shares = np.maximum(0, 1 - np.abs(delays[:, None] - np.arange(past + 1)))
    inputs = (b[:, kept, None, :] * shares[:, None, :, None]).reshape(len(b), size, -1)
    shift = np.eye(past * commands, (past + 1) * commands)  # of the new command and the past ones
    inputs = np.concatenate([inputs, np.broadcast_to(shift, (len(b), *shift.shape))], axis=1)
    states = np.pad(a[:, kept][:, :, kept], ((0, 0), (0, past * commands), (0, 0)))
    return np.concatenate([states, inputs[..., commands:]], axis=-1), inputs[..., :commands]


def lqr_gain(a: np.ndarray, b: np.ndarray, q: np.ndarray, r: np.ndarray) -> np.ndarray:
    """K of u = -K x, for one model. States beyond the size of `q` cost nothing."""
    with contextlib.suppress(np.linalg.LinAlgError, ValueError):
        value = solve_discrete_are(a, b, np.pad(q, (0, len(a) - len(q))), r)
        gain = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
        if np.abs(np.linalg.eigvals(a - b @ gain)).max() < 1 + 1e-6:
            return gain
    raise InputError("No LQR exists: a linear law cannot hold this plant at its goal.")
