"""Choosing the weights of a robot's LQR, by trying them on robots from its file's range."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from doi_core.cases import Cases
from doi_core.constants import GRAVITY
from doi_core.errors import InputError
from doi_core.linear import linearise
from doi_core.lqr import delayed_models, lqr_gain
from doi_core.plant import Named, Plant, named
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.variables import nominal
from mip_robot.model.drives import SPEED_LOOP_TIME, DcDrive, TorqueDrive, drive_for
from mip_robot.model.dynamics import mean_wheel_inertia
from mip_robot.state import DT, RobotState

# The regulated states, with what a unit of each costs. No linear law can steer y.
_SIZES = {"x": 4.0, "yaw": 0.8, "tilt": 4.0, "tilt_rate": 1.0, "speed": 0.8, "yaw_rate": 0.07}
KEPT = [RobotState._fields.index(name) for name in _SIZES]
ALONG, YAW, TILT, TILT_RATE, SPEED, YAW_RATE = range(len(KEPT))

_WEIGHTS = np.square(list(_SIZES.values()))
_RATE_WEIGHTS = 0.1, 0.4, 1.5
_PRICES = 0.4, 1.2, 3.5, 10.0  # of a full effort
_HIGH_PRICES = 30.0, 100.0, 300.0  # for a robot that is restless even under the gentlest of those
_STEADY = 0.25  # the restlessness up to which it is not
_DELAY_SHARES = 0.0, 0.4, 1.0  # a gearbox that sticks makes a full prediction overshoot
_ROBOTS, _STEPS = 64, 300
_START_SHARES = RobotState(x=0.4, yaw=0.3, tilt=1.0)  # of a validation start
_FALL_COST, _MOST_FALLS = 10.0, 0.4


@dataclass(frozen=True)
class Effort:
    """What the regulator spends, in the commands' unit.

    That is the command itself, or for a speed drive its change in one step, which takes torque.
    """

    full: float  # what counts as much
    limit: float  # of a command
    most_change: float = math.inf  # in one step, so that the wheels keep up

    @classmethod
    def of(cls, plant: Plant) -> "Effort":
        drive = drive_for(plant.commands[0])
        if isinstance(drive, DcDrive):
            return cls(1.0, 1.0)
        p = named(plant.parameters, plant.nominal_parameters()[0])
        weight = (p.body_mass + 2 * p.wheel_mass) * GRAVITY
        torque = min(p.max_torque, weight * p.wheel_radius / 2)  # no tyre grips beyond that
        if isinstance(drive, TorqueDrive):
            return cls(torque, drive.limit)
        inertia = mean_wheel_inertia(p)
        # A servo may spread a change over the step. A stepper stalls unless it follows at once.
        time = SPEED_LOOP_TIME if p.step_loss else DT
        return cls(torque / inertia * DT, drive.limit, p.max_torque / inertia * time)

    @property
    def is_change(self) -> bool:
        return math.isfinite(self.most_change)

    def within_limits(self, drive: np.ndarray, steer: np.ndarray, past: np.ndarray) -> np.ndarray:
        """Commands (n, 2) from their mean and half their difference. Balance comes first."""
        if self.is_change:
            left, right = past[:, :2].T
            last_drive, last_steer = (left + right) / 2, (right - left) / 2
            change, turn = _share_out(drive - last_drive, steer - last_steer, self.most_change)
            drive, steer = last_drive + change, last_steer + turn
        drive, steer = _share_out(drive, steer, self.limit)
        return np.column_stack([drive - steer, drive + steer])


def _share_out(first: np.ndarray, second: np.ndarray, most: float) -> tuple[np.ndarray, np.ndarray]:
    first = np.clip(first, -most, most)
    spare = most - np.abs(first)
    return first, np.clip(second, -spare, spare)


class _Choice(NamedTuple):
    cost: float
    falls: float  # a share of the robots
    price: float
    gain: np.ndarray


def robot_gain(plant: Plant) -> np.ndarray:
    """K of u = -K (states `KEPT`, past commands), for the robot of a file."""
    effort = Effort.of(plant)
    past = math.ceil(plant.latencies(plant.nominal_parameters())[0] / plant.dt)
    held = np.zeros((2, len(KEPT) + 2 * past))  # picks out the command that takes no effort
    if effort.is_change:
        past = max(past, 1)
        held = np.eye(2, len(KEPT) + 2 * past, len(KEPT))
    delay = next((p.nominal for p in plant.parameters if p.name == "delay"), 0.0)
    designs = _rolling(plant).repeat(len(_DELAY_SHARES), axis=0)
    if delay:
        designs = plant.with_values(designs, {"delay": np.multiply(_DELAY_SHARES, delay)})
    models = list(zip(*delayed_models(plant, designs, KEPT, past), strict=True))

    def best_of(prices: tuple[float, ...]) -> _Choice:
        designs, gains = list(itertools.product(models, _RATE_WEIGHTS, prices)), []
        for (a, b), rate, price in designs:
            q = np.diag(np.where(np.arange(len(KEPT)) == TILT_RATE, rate, _WEIGHTS))
            gains.append(lqr_gain(a + b @ held, b, q, price / effort.full**2 * np.eye(2)) - held)
        costs, falls = _trial(plant, np.array(gains), effort)
        k = int(costs.argmin())
        return _Choice(costs[k], falls[k], designs[k][-1], gains[k])

    best = best_of(_PRICES)
    if best.price == _PRICES[-1] and best.cost > _STEADY:
        best = min(best, best_of(_HIGH_PRICES), key=lambda choice: choice.cost)
    if best.falls > _MOST_FALLS:
        raise InputError(
            f"No LQR balances the robot '{plant.name}': the best lets {best.falls:.0%} of its"
            " range fall. Shorten sensors.delay and motors.lag, or narrow the file's widest ranges."
        )
    return best.gain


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

    def __init__(self, gains: np.ndarray, effort: Effort) -> None:
        self._effort = effort
        self._gains = gains  # (gains, 2, states `KEPT` and past commands)

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros((count, self._gains.shape[-1] - len(KEPT)))

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        known = np.hstack([np.asarray(states)[:, KEPT], memory])
        by_gain = known.reshape(len(self._gains), -1, known.shape[1])
        commands = (-by_gain @ self._gains.transpose(0, 2, 1)).reshape(-1, 2)
        if self._effort.is_change:
            left, right = commands.T
            commands = self._effort.within_limits((left + right) / 2, (right - left) / 2, memory)
        commands = np.clip(commands, -self._effort.limit, self._effort.limit)
        return commands, np.hstack([commands, memory])[:, : memory.shape[1]]


def _restlessness(x: Named, u: Named, k: Named, p: Named, last: Named, effort: Effort) -> Any:
    left, right = u.left, u.right
    if effort.is_change:
        left, right = left - last.left, right - last.right
    moving = 3 * x.x**2 + x.yaw**2 + 0.1 * (x.tilt_rate**2 + x.yaw_rate**2)
    return moving + (left / effort.full) ** 2 + (right / effort.full) ** 2


def _trial(plant: Plant, gains: np.ndarray, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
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
        replace(plant, cost=partial(_restlessness, effort=effort)),
        _Candidates(gains, effort),
        cases[np.tile(np.arange(_ROBOTS), len(gains))],
        steps=_STEPS,
        charged=slice(_STEPS // 2, None),
    )
    costs = np.where(runs.failed, _FALL_COST, np.fmin(runs.costs / (_STEPS / 2), _FALL_COST))
    return costs.reshape(-1, _ROBOTS).mean(axis=1), runs.failed.reshape(-1, _ROBOTS).mean(axis=1)
