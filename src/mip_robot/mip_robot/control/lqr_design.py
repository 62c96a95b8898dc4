"""Choosing the weights of a robot's LQR, by trying them on robots from its file's range."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.linear import linearise
from doi_core.lqr import delayed_models, lqr_gain
from doi_core.plant import Named, Plant
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.variables import nominal
from mip_robot.state import DT, RobotState

# The regulated states, with what a unit of each costs. No linear law can steer y.
_SIZES = {"x": 4.0, "yaw": 0.8, "tilt": 4.0, "tilt_rate": 1.0, "speed": 0.8, "yaw_rate": 0.07}
KEPT = [RobotState._fields.index(name) for name in _SIZES]
ALONG, YAW, TILT, TILT_RATE, SPEED, YAW_RATE = range(len(KEPT))

_WEIGHTS = np.square(list(_SIZES.values()))
_RATE_WEIGHTS = 0.1, 0.4, 1.5
_EFFORTS = 0.4, 1.2, 3.5, 10.0
_DELAY_SHARES = 0.0, 0.4, 1.0  # a gearbox that sticks makes a full prediction overshoot
_ROBOTS, _STEPS = 64, 300
_START_SHARES = RobotState(x=0.4, yaw=0.3, tilt=1.0)  # of a validation start
_FALL_COST, _MOST_FALLS = 10.0, 0.4


def robot_gain(plant: Plant) -> np.ndarray:
    """K of u = -K (states `KEPT`, past commands), for the robot of a file."""
    past = math.ceil(plant.latencies(plant.nominal_parameters())[0] / plant.dt)
    delay = next((p.nominal for p in plant.parameters if p.name == "delay"), 0.0)
    designs = _rolling(plant).repeat(len(_DELAY_SHARES), axis=0)
    if delay:
        designs = plant.with_values(designs, {"delay": np.multiply(_DELAY_SHARES, delay)})
    gains = []
    models = zip(*delayed_models(plant, designs, KEPT, past), strict=True)
    for (a, b), rate, effort in itertools.product(models, _RATE_WEIGHTS, _EFFORTS):
        weights = np.where(np.arange(len(KEPT)) == TILT_RATE, rate, _WEIGHTS)
        gains.append(lqr_gain(a, b, np.diag(weights), effort * np.eye(2)))
    costs, falls = _trial(plant, np.array(gains))
    best = int(costs.argmin())
    if falls[best] > _MOST_FALLS:
        raise InputError(
            f"No LQR balances the robot '{plant.name}': the best lets {falls[best]:.0%} of its"
            " range fall. Shorten sensors.delay and motors.lag, or narrow the file's widest ranges."
        )
    return gains[best]


def momentum_weights(plant: Plant) -> np.ndarray:
    """w such that d(w · states `KEPT`)/dt is the tilt, whatever the motors do.

    This is the angular momentum about the wheels' contact, which only gravity changes.
    """
    a, b = (matrix[0, KEPT] for matrix in linearise(plant.derivative, _rolling(plant)))
    weights = np.zeros(len(KEPT))
    weights[[TILT_RATE, SPEED]] = b[SPEED, 0], -b[TILT_RATE, 0]
    return weights / (weights @ a[:, KEPT[TILT]])


def _rolling(plant: Plant) -> np.ndarray:
    """The gearbox's friction fades once a wheel turns, so the design must not lean on it."""
    return plant.with_values(plant.nominal_parameters(), {"friction": 0.0})


class _Candidates:
    """Many gains as one controller, each with the same number of robots."""

    dt, reach = DT, math.inf

    def __init__(self, gains: np.ndarray) -> None:
        self._gains = gains  # (gains, 2, states `KEPT` and past commands)

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros((count, self._gains.shape[-1] - len(KEPT)))

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        known = np.hstack([np.asarray(states)[:, KEPT], memory])
        by_gain = known.reshape(len(self._gains), -1, known.shape[1])
        commands = np.clip(-by_gain @ self._gains.transpose(0, 2, 1), -1, 1).reshape(-1, 2)
        return commands, np.hstack([commands, memory])[:, : memory.shape[1]]


def _restlessness(x: Named, u: Named, k: Named) -> Any:
    return 3 * x.x**2 + x.yaw**2 + 0.1 * (x.tilt_rate**2 + x.yaw_rate**2) + u.left**2 + u.right**2


def _trial(plant: Plant, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each gain, how restless the robots are after settling, and the share that falls."""
    rng = np.random.default_rng(0)
    robots = plant.sample_parameters(rng, _ROBOTS)
    low, high = np.transpose([(p.low, p.high) for p in plant.parameters])
    robots[::2] = np.where(robots[::2] < (low + high) / 2, low, high)  # half are corners
    if plant.imperfections:
        robots = plant.with_values(robots, {"tilt_offset": 0.0})
    starts = plant.sample_starts(rng, _ROBOTS, validation=True) * _START_SHARES
    cases = Cases(starts, robots, nominal(plant.knobs, _ROBOTS))
    runs = run_closed_loop(
        replace(plant, cost=_restlessness),
        _Candidates(gains),
        cases[np.tile(np.arange(_ROBOTS), len(gains))],
        steps=_STEPS,
        charged=slice(_STEPS // 2, None),
    )
    costs = np.where(runs.failed, _FALL_COST, np.fmin(runs.costs / (_STEPS / 2), _FALL_COST))
    return costs.reshape(-1, _ROBOTS).mean(axis=1), runs.failed.reshape(-1, _ROBOTS).mean(axis=1)
