"""Network inputs that magnify the surroundings of the goal, in the directions that matter."""

import casadi as ca
import numpy as np
from scipy.linalg import solve_discrete_are

from doi_core.goal import cost_away, holding_command
from doi_core.plant import Plant, column
from doi_core.variables import nominal

_MOST_ZOOM = 1000.0  # times a state's scale
_REGULARISATION = 1e-6  # of a step's cost at a start, so that every state and command has a price


def zoomed(plant: Plant, x: ca.SX, seen: list[int]) -> list[ca.SX]:
    """The states `seen` as z / √(1 + |z|²), and a last input that is 1 at the goal and -1 far off.

    |z|² = x'Px is what the best linear regulator would pay from x, in steps at a typical start.
    To balance an acrobot, the command must follow one mixture of its states very closely and
    almost ignore the others. In z all of them are about 1, which a network can learn. A plant
    that no linear regulator can hold gets no such inputs.
    """
    value = _regulator_value(plant)
    if value is None:
        return []
    least = np.linalg.inv(np.linalg.inv(value)[np.ix_(seen, seen)])  # over the states not seen
    squares, axes = np.linalg.eigh(least)
    squares = np.clip(squares, 0, _MOST_ZOOM**2)
    states = [(plant.states[k], x[k]) for k in seen]
    offsets = column([(ca.sin(v) if state.angle else v) / state.scale for state, v in states])
    z = plant.zoom * ca.DM((axes * np.sqrt(squares)).T) @ offsets
    # A sine is zero again half a turn from the goal, which must not pass for being there.
    turned = sum((1 - ca.cos(v)) ** 2 for state, v in states if state.angle)
    closeness = 1 / ca.sqrt(1 + ca.sumsqr(z) + 10 * squares.max() * turned)
    return [2 * z * closeness, 2 * closeness - 1]


def _regulator_value(plant: Plant) -> np.ndarray | None:
    """P of the nominal plant at its goal, for scaled states and in units of `cost_away`."""
    x, u, _, _ = plant.symbols()
    p, k, nx = plant.nominal_parameters()[0], nominal(plant.knobs, 1)[0], x.numel()
    hold, both, (_, half) = holding_command(plant, p)[0], ca.vertcat(x, u), plant.command_scale
    curvature = ca.hessian(plant.stage_cost(x, u, k, p, u), both)[0] / (2 * cost_away(plant))
    model = ca.Function("model", [x, u], [ca.jacobian(plant.step(x, u, p), both), curvature])
    slopes, weights = (matrix.full() for matrix in model(0, hold))
    sizes = np.concatenate([plant.state_scales, half])
    slopes = slopes * sizes / sizes[:nx, None]
    try:
        values, axes = np.linalg.eigh(weights * np.outer(sizes, sizes))
        weights = (axes * np.maximum(values, _REGULARISATION)) @ axes.T
        weights = (weights + weights.T) / 2
        value = solve_discrete_are(*np.hsplit(slopes, [nx]), weights[:nx, :nx], weights[nx:, nx:])
    except (np.linalg.LinAlgError, ValueError):
        return None
    return value if np.linalg.eigvalsh(value).min() > 0 else None
