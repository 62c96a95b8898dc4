"""A plant at its goal: the commands that hold it there, and what it costs to be elsewhere."""

import casadi as ca
import numpy as np

from doi_core.compiled import compile_function, evaluate, function
from doi_core.plant import Plant
from doi_core.variables import nominal

_NEWTON_STEPS, _SAMPLES = 30, 256
_NEARBY = 0.1  # of each state's scale


def holding_command(plant: Plant, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The command that best keeps the plant in the origin, and the dx/dt that it leaves.

    It is zero for a pendulum, and the thrust that hovers for a quadrotor. Gauss-Newton steps find
    it, from the idle command and, should that fall short, from the middle of the range.
    """
    x, u, p, _ = plant.symbols()
    drift = plant.derivative(ca.SX.zeros(x.numel()), u, p) / plant.state_scales
    model = ca.Function("drift", [u, p], [drift, ca.jacobian(drift, u)])
    low, high = plant.command_bounds
    best, least = plant.idle_command, np.full(x.numel(), np.inf)
    for command in (plant.idle_command, (low + high) / 2, (low + 3 * high) / 4):
        for _ in range(_NEWTON_STEPS):
            left, slopes = (np.nan_to_num(value.full()) for value in model(command, parameters))
            if np.linalg.norm(left) < np.linalg.norm(least):
                best, least = command, left.ravel()
            if np.abs(least).max() < 1e-10:
                return best, least * plant.state_scales
            command = np.clip(command - np.linalg.pinv(slopes) @ left.ravel(), low, high)
    return best, least * plant.state_scales


def cost_away(plant: Plant) -> float:
    """How much more a step costs at a typical start than at the goal. It is always positive.

    Where the starts lie at the goal, states a tenth of their scales away stand in for them.
    """
    rng = np.random.default_rng(0)
    starts = plant.sample_starts(rng, _SAMPLES)
    nearby = rng.standard_normal(starts.shape) * _NEARBY * plant.state_scales
    x, u, p = plant.symbols()[0], plant.idle_command, plant.nominal_parameters()[0]
    others = u, nominal(plant.knobs, 1)[0], p, u
    extra = ca.fmax(plant.stage_cost(x, *others) - plant.stage_cost(0, *others), 0)
    kernel = compile_function(function([x], [extra]))
    return max(float(evaluate(kernel, states)[0].mean()) for states in (starts, nearby)) or 1.0
