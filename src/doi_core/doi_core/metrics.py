"""The measures by which a run is judged."""

from collections.abc import Callable
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from doi_core.compiled import Kernel, compile_function, evaluate, function
from doi_core.plant import Named, Plant
from doi_core.variables import nominal, with_values


def stage_costs(
    plant: Plant, states: np.ndarray, commands: np.ndarray, lam: ArrayLike = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The cost of each row, split into what the state costs and what the command adds.

    The rows need not follow each other, so the parameters are nominal and commands count as steady.
    """
    x, u, _, k = plant.symbols()
    idle = plant.nominal_cost(x, 0, k)
    kernel = compile_function(function([x, u, k], [idle, plant.nominal_cost(x, u, k) - idle]))
    knobs = with_values(plant.knobs, nominal(plant.knobs, len(states)), {"lambda": lam})
    state_cost, command_cost = evaluate(kernel, states, commands, knobs)
    return state_cost[:, 0], command_cost[:, 0]


def judge(plant: Plant) -> Kernel:
    """(x, u, k, p, last) -> the step's cost, whether x has failed, and the most by which a
    constraint is passed, as a share of its margin."""
    x, u, k, p, last = inputs = plant.stage_cost.sx_in()
    excess = ca.mmax(ca.vertcat(0, plant.stage_constraints(x, u, p) / plant.margins))
    outputs = [plant.stage_cost(x, u, k, p, last), plant.of_state(plant.failed)(x), excess]
    return compile_function(function(inputs, outputs))


def resting_cost(plant: Plant, command: np.ndarray) -> float:
    """One step's cost at the goal under a steady command, with all else nominal."""
    knobs, parameters = nominal(plant.knobs, 1).T, plant.nominal_parameters().T
    return float(plant.stage_cost(0, command, knobs, parameters, command))


def of_states(plant: Plant, expression: Callable[[Named], Any], states: np.ndarray) -> np.ndarray:
    """An expression such as `plant.arrived` for each row of `states`."""
    return evaluate(compile_function(plant.of_state(expression)), states)[0][:, 0]


def arrivals(plant: Plant, states: np.ndarray) -> np.ndarray:
    """Whether each row of `states` counts as having reached the goal."""
    if plant.arrived is not None:
        return of_states(plant, plant.arrived, states) != 0
    return (np.abs(goal_offsets(plant, states)) <= 0.1 * plant.state_scales).all(axis=-1)


def end_errors(plant: Plant, states: np.ndarray) -> np.ndarray:
    """Thesis (5.14): the sum of squared states, with 1 - cos in place of an angle."""
    return np.square(np.where(_angles(plant), 1 - np.cos(states), states)).sum(axis=-1)


def goal_offsets(plant: Plant, states: np.ndarray) -> np.ndarray:
    """The states with each angle wrapped to [-π, π)."""
    return np.where(_angles(plant), (states + np.pi) % (2 * np.pi) - np.pi, states)


def pose_columns(plant: Plant) -> tuple[list[int], list[int]]:
    """Where among the states the plant's position is, and where its heading.

    They are the parts of `plant.pose`. A position has one unit, or a distance would mean nothing.
    """
    names = [state.name for state in plant.states]
    pose = {column: plant.states[column] for column in map(names.index, plant.pose)}
    heading = [column for column, state in pose.items() if state.angle or state.unit == "rad"]
    position = [column for column in pose if column not in heading]
    return position if len({pose[column].unit for column in position}) == 1 else [], heading


def _angles(plant: Plant) -> list[bool]:
    return [state.angle for state in plant.states]
