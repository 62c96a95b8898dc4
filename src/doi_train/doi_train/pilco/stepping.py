"""Compiled RK4 steps of a learned model.

One small kernel does a single stage. A kernel for the whole step would take many seconds to
compile after each trial.
"""

import math

import casadi as ca
import numpy as np

from doi_core.compiled import Program, compile_function, from_lanes, function, lane_zeros, to_lanes
from doi_train.pilco.sparse_model import SparseModel

_SUBSTEP = 0.026  # [s] the longest RK4 step
# For each stage: how far the next probe goes, this slope's weight, and whether it is the last.
_RK4 = ((1 / 2, 1 / 6, 0), (1 / 2, 1 / 3, 0), (1, 1 / 3, 0), (0, 1 / 6, 1))


def rk4_stage(model: SparseModel) -> tuple[ca.Function, np.ndarray]:
    """(carry, weights, row) -> carry, and the rows of one step.

    The carry is (start, sum, probe, command). It begins as (x, x, x, u) and ends with the next x.
    """
    derivative, dt = model.derivative(), model.outline.dt
    x, u, weights = derivative.sx_in()
    start, total, row = ca.SX.sym("s", x.numel()), ca.SX.sym("t", x.numel()), ca.SX.sym("r", 3)
    slope = derivative(x, u, weights)
    summed = total + row[1] * slope
    moved = start + row[2] * (summed - start)
    following = ca.vertcat(moved, summed, moved + row[0] * slope, u)
    substeps = math.ceil(dt / _SUBSTEP)
    rows = np.array(_RK4 * substeps) * [dt / substeps, dt / substeps, 1]
    return function([ca.vertcat(start, total, x, u), weights, row], [following]), rows


class Stepper:
    """Open-loop rollouts of a model, in double precision."""

    def __init__(self, model: SparseModel) -> None:
        self.model, (stage, rows) = model, rk4_stage(model)
        (x, u, _), carry = model.derivative().sx_in(), stage.sx_in(0)
        self._begin = compile_function(function([x, u], [ca.vertcat(x, x, x, u)]))
        self._stage = compile_function(stage)
        self._end = compile_function(function([carry], [carry[: x.numel()]]))
        self._rows = to_lanes(rows[None])[0]

    def __call__(
        self, starts: np.ndarray, actions: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """States (n, steps + 1, states) under `actions` (n, steps, commands).

        `weights` has a row of `model.sample` for each rollout. By default all use the mean.
        """
        n, steps, _ = actions.shape
        models = to_lanes(self.model.mean[None])[0] if weights is None else to_lanes(weights)
        states = lane_zeros(n, steps + 1, starts.shape[1])
        states[:, 0], carry = to_lanes(starts), lane_zeros(n, self._stage.shapes[0][0])
        calls = [(self._begin, [states[:, :-1], to_lanes(actions), carry])]
        calls += [(self._stage, [carry, models, row, carry]) for row in self._rows]
        Program([*calls, (self._end, [carry, states[:, 1:]])], len(states), steps)()
        return from_lanes(states, n)

    def linearise(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A and B of the mean's step at each row, by finite differences."""
        points, nx, h = np.hstack([states, actions]), states.shape[1], 1e-6
        size = points.shape[1]
        moved = (points[:, None] + h * np.eye(size + 1, size)).reshape(-1, size)
        ends = self(moved[:, :nx], moved[:, None, nx:])[:, 1].reshape(len(points), size + 1, nx)
        slopes = (ends[:, :-1] - ends[:, -1:]).swapaxes(1, 2) / h
        return slopes[..., :nx], slopes[..., nx:]
