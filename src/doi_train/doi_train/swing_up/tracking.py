"""Feedback around a trajectory, u = u* - K Δy, which ends in balancing. Each law is a policy."""

import math

import numpy as np
import scipy.linalg
from onnx import TensorProto

from doi_core.linear import linearise
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.network.export import Graph, finish
from doi_train.solver.riccati import tracking_gains
from doi_train.swing_up.trajectory import Trajectory

_Q, _R = np.diag([10.0, 10, 10, 1, 1, 1]), np.array([[1.0]])
_SETTLING = 300  # steps at the goal, in which the Riccati recursion converges
_DISCOUNTS = (0, 0.5, 1, 2, 4, 8, 16, 32)  # [1/s]
_LARGEST_GAIN = 300.0


def open_loop(plant: Plant, trajectory: Trajectory) -> Policy:
    """No feedback until the trajectory ends."""
    return _tracker(plant, trajectory, np.zeros((len(trajectory.commands), len(_R), len(_Q))))


def time_varying_lqr(plant: Plant, trajectory: Trajectory) -> Policy:
    """The Riccati recursion, backwards from the goal: each gain knows what lies ahead."""
    gains = _lqr(plant, trajectory.states[:-1], trajectory.commands)
    return _tracker(plant, trajectory, gains[:-_SETTLING])


def pointwise_riccati(plant: Plant, trajectory: Trajectory) -> Policy:
    """At each step, the regulator of the linearisation frozen there: K = R⁻¹ Bᵀ P."""
    parameters = plant.nominal_parameters(len(trajectory.commands))
    a, b = linearise(plant.derivative, parameters, trajectory.states[:-1], trajectory.commands)
    return _tracker(plant, trajectory, np.array(list(map(frozen_gain, a, b))))


def frozen_gain(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The gain from Aᵀ P + P A + Q - P B R⁻¹ Bᵀ P = 0.

    Where the cart has no hold on a rod, as when that lies level, there is no solution, and nearby
    the gain is huge. Then the future is discounted, A - d I, by the least d that gives a usable
    gain. That gives up on the modes that grow slower than d, which such a brief moment can afford.
    """
    for discount in _DISCOUNTS:
        try:
            value = scipy.linalg.solve_continuous_are(a - discount * np.eye(len(a)), b, _Q, _R)
        except (np.linalg.LinAlgError, ValueError):
            continue
        gain = np.linalg.solve(_R, b.T @ value)
        if np.abs(gain).max() <= _LARGEST_GAIN:
            return gain
    return np.zeros(b.T.shape)


def _lqr(plant: Plant, states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """Gains for these steps, and then for `_SETTLING` steps at the goal."""
    states, commands = (np.pad(array, ((0, _SETTLING), (0, 0))) for array in (states, commands))
    a, b = linearise(plant.step, plant.nominal_parameters(len(states)), states, commands)
    return tracking_gains(a, b, _Q, _R)


def _tracker(plant: Plant, trajectory: Trajectory, gains: np.ndarray) -> Policy:
    """Its memory counts the steps, and stops at the tables' last row, which balances."""
    graph, steps = Graph(), len(gains)
    states, commands = trajectory.states[:-1], trajectory.commands
    tables = [np.pad(array, ((0, 1), (0, 0))) for array in (states, commands)]
    tables.append(np.concatenate([gains, _lqr(plant, states[:0], commands[:0])[:1]])[:, 0])
    node, constant = graph.node, graph.constant
    row = node(
        "Cast", node("Gather", "memory", constant(0, np.int64), axis=1), to=TensorProto.INT64
    )
    wanted, planned, gain = (node("Gather", constant(table), row) for table in tables)
    error = node("Sub", "state", wanted)
    turns = node("Round", node("Mul", error, constant([s.angle / math.tau for s in plant.states])))
    error = node("Sub", error, node("Mul", turns, constant(math.tau)))
    correction = node("ReduceSum", node("Mul", gain, error), constant([1], np.int64))
    bounds = (constant(bound[0]) for bound in plant.command_bounds)
    node("Clip", node("Sub", planned, correction), *bounds, name="command")
    node("Min", node("Add", "memory", constant(1)), constant(steps), name="next_memory")
    sizes = {"state": len(plant.states), "memory": 1}
    weights = sum(table.size for table in tables)
    return finish(graph, plant, sizes, weights, f"doi compare {plant.name}", 0)
