"""`policy:=lqr`: balances a robot from its file alone, and drives it gently to goals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from doi_core.errors import InputError
from doi_core.plant import Plant
from mip_robot.control.lqr_design import (
    ALONG,
    KEPT,
    SPEED,
    TILT,
    YAW,
    YAW_RATE,
    Effort,
    momentum_weights,
    robot_gain,
)
from mip_robot.model.parameters import motor_kind, with_constants
from mip_robot.state import POSE, columns, wrap

CRUISE_SPEED = 0.35  # [m/s]
_TURN_DUTY = 0.08  # the most that it steers with, beyond what frees the gearboxes
_TURN_RATE = 1.5  # [rad/s] the fastest that it turns, on motors of another kind than dc
_ARRIVED, _ASTRAY = 0.04, 0.07  # [m] at which it turns to the goal's yaw, and sets off again
_OFFSET_TIME = 1.5  # [s] over which it learns the tilt offset

# The test motion: sums of sines, as (amplitude, frequency [Hz]) with no common period.
_SWAY = (0.35, 0.17), (0.05, 0.43)  # [m]
_TURN = (0.5, 0.11), (0.35, 0.61)  # [rad]
_SHAKE = (0.03, 1.7), (0.04, 3.1), (0.04, 5.3), (0.04, 8.9)  # of a full effort, on both wheels
_TWIST = (0.04, 1.3), (0.04, 4.1), (0.04, 7.1)  # the same, opposite on the two
_FADE_IN = 3.0  # [s]

# The memory: the time, whether it is under way, the offset's filter, and then past commands.
_TIME, _UNDER_WAY, _FILTER, _PAST = range(4)


class RobotLqr:
    """An LQR that knows the commands still on their way, under a turn-drive-turn guide.

    `excitation`, from 0 to 1, adds a test motion about the goal for `doi identify`.
    """

    def __init__(self, plant: Plant, excitation: float = 0.0) -> None:
        if not 0 <= excitation <= 1:
            raise InputError(f"excitation is {excitation:g}. Use a number from 0 to 1.")
        self.dt, self.reach, self._excitation = plant.dt, plant.reach or math.inf, excitation
        self.gain, self._momentum = robot_gain(plant), momentum_weights(plant)
        self._effort = Effort.of(plant)
        self._farthest, self._widest = _leads(plant, self.gain, self._effort)

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros((count, _PAST + self.gain.shape[1] - len(KEPT)))

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Commands and the next memory, for `states` (n, 7) in the goal's frame. Ignores `lam`."""
        states = np.asarray(states, float)
        errors, time, past = states[:, KEPT], memory[:, _TIME], memory[:, _PAST:]
        errors[:, ALONG], errors[:, YAW], under_way = self._guide(states, memory[:, _UNDER_WAY])

        # What the measured tilt has beyond the lean that explains the momentum is its offset.
        offset = memory[:, _FILTER] - errors @ self._momentum / _OFFSET_TIME
        errors[:, TILT] -= np.clip(offset, -0.2, 0.2)
        filtered = memory[:, _FILTER] + (columns(states).tilt - offset) * self.dt / _OFFSET_TIME

        strength = self._excitation * np.minimum(1, time / _FADE_IN)
        sway, turn, shake, twist = (
            strength * _sines(wave, time) if self._excitation else 0 * time
            for wave in (_SWAY, _TURN, _SHAKE, _TWIST)
        )
        errors[:, ALONG] = np.clip(errors[:, ALONG] - sway, -self._farthest, self._farthest)
        errors[:, YAW] = np.clip(errors[:, YAW] - turn, -self._widest, self._widest)

        left, right = self.gain @ -np.hstack([errors, past]).T
        drive = (left + right) / 2 + shake * self._effort.full
        steer = (right - left) / 2 + twist * self._effort.full
        commands = self._effort.within_limits(drive, steer, past)
        remembered = np.column_stack([time + self.dt, under_way, filtered, commands, past])
        return commands, remembered[:, : memory.shape[1]]

    def _guide(
        self, states: np.ndarray, was_under_way: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The errors along the heading and in yaw, and whether it is still under way."""
        x, y, yaw = states[:, POSE].T
        along, across = np.cos(yaw) * x + np.sin(yaw) * y, np.cos(yaw) * y - np.sin(yaw) * x
        distance, slack = np.hypot(x, y), self._excitation
        astray = (np.abs(across) > _ASTRAY + slack) | (distance > 0.4 + slack)
        under_way = np.where(was_under_way, distance > _ARRIVED + slack / 2, astray)
        aim = wrap(-2 * np.arctan2(across, along)) / 2  # forwards or backwards, whichever is closer
        along = np.clip(along, -self._farthest - slack, self._farthest + slack)
        along *= np.where(under_way, np.cos(aim) ** 2, 1)
        return along, np.where(under_way, aim, wrap(yaw)), under_way


def _leads(plant: Plant, gain: np.ndarray, effort: Effort) -> tuple[float, float]:
    """The largest errors along [m] and in yaw [rad] that the gain is shown. They set its pace."""
    p = {parameter.name: parameter.nominal for parameter in with_constants(plant.parameters)}
    k = gain[0].copy()  # of the left wheel
    if effort.is_change:  # in steady motion, this command and all past ones are the wheels' speeds
        of_left, of_right = k[len(KEPT) :].reshape(-1, 2).sum(axis=0) + [1, 0]
        k[SPEED] += (of_right + of_left) / p["wheel_radius"]
        k[YAW_RATE] += (of_right - of_left) * p["track"] / 2 / p["wheel_radius"]
    k = np.abs(k)
    if motor_kind(plant.parameters) == "dc":
        turning = p["friction"] / p["stall_torque"] + _TURN_DUTY
    else:
        turning = _TURN_RATE * k[YAW_RATE] + (0 if effort.is_change else p["friction"])
    return CRUISE_SPEED * k[SPEED] / k[ALONG], turning / k[YAW]


def _sines(wave: tuple[tuple[float, float], ...], time: np.ndarray) -> np.ndarray:
    amplitudes, frequencies = np.transpose(wave)
    return np.sin(math.tau * time[:, None] * frequencies) @ amplitudes
