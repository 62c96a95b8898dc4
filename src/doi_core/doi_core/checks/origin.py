"""The check that a plant's goal is where training will take it: in the origin."""

import numpy as np

from doi_core.compiled import compile_function, evaluate
from doi_core.errors import InputError
from doi_core.goal import holding_command
from doi_core.plant import Plant
from doi_core.variables import nominal, sample

_DRAWS, _PROBES = 8, 201  # of knobs and parameters, and along each state's axis
_CLOSE, _FAR = 0.1, 3.0  # [scales]
_NOTICEABLE = 1e-3  # of the cost's range along an axis


def check_origin(plant: Plant) -> None:
    """Refuse a cost that is lower with one state well away from zero.

    Only one state moves at a time, because a sound cost may reward heading for the goal, with a
    product of a position and its speed. It may have a floor, and charge for a steady command.
    """
    rng, kernel = np.random.default_rng(0), compile_function(plant.stage_cost)
    reach = np.abs(plant.sample_starts(rng, _PROBES)).max(axis=0)
    knobs = np.vstack([nominal(plant.knobs, 1), sample(plant.knobs, rng, _DRAWS)])
    parameters = np.vstack([plant.nominal_parameters(), plant.sample_parameters(rng, _DRAWS)])
    commands = plant.idle_command, holding_command(plant, parameters[0])[0]
    for index, state in enumerate(plant.states):
        far = np.pi if state.angle else max(_FAR * state.scale, reach[index])
        wide, close = np.linspace(-far, far, _PROBES), _CLOSE * state.scale * np.linspace(-2, 2, 9)
        values = np.concatenate([[0], close, wide])
        states = np.outer(values, np.eye(len(plant.states))[index])
        for k, p in zip(knobs, parameters, strict=True):
            rows = [[np.tile(a, (len(values), 1)) for a in (u, k, p, u)] for u in commands]
            costs = np.array([evaluate(kernel, states, *rest)[0][:, 0] for rest in rows])
            gains = np.nan_to_num(costs[:, :1] - costs, posinf=0, neginf=0).min(axis=0)
            best, gain = values[gains.argmax()], gains.max()
            if abs(best) > _CLOSE * state.scale and gain > _NOTICEABLE * np.ptp(gains):
                raise InputError(_advice(state.name, best))


def _advice(name: str, goal: float) -> str:
    return (
        f"its goal is not at the origin: cost is lower at {name} = {goal:.3g} than at {name} = 0."
        " Training drives every state to zero. So let each state be the distance from its goal:"
        f" write (x.{name} + {goal:.3g}) for x.{name} in dynamics, cost, constraints and failed,"
        f" with your exact goal for {goal:.3g}, and subtract that goal in starts. A set-point that"
        " changes belongs in the states that you hand to the policy, and not in a knob."
    )
