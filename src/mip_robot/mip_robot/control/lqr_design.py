"""Choosing the weights of a robot's LQR, by trying them on robots from its file's range."""

import itertools
import math

import numpy as np

from doi_core.errors import InputError
from doi_core.linear import linearise
from doi_core.lqr import delayed_models, lqr_gain
from doi_core.plant import Plant
from doi_core.simulation.simulator import Simulator
from mip_robot.state import FALL_TILT

KEPT = [0, 2, 3, 4, 5, 6]  # all states but y, which no linear law can steer
ALONG, YAW, TILT, TILT_RATE, SPEED, YAW_RATE = range(6)

_WEIGHTS = np.array([4.0, 0.8, 4.0, 1.0, 0.8, 0.07]) ** 2
_RATE_WEIGHTS = 0.1, 0.4, 1.5
_EFFORTS = 0.4, 1.2, 3.5, 10.0
_DELAY_SHARES = 0.0, 0.4, 1.0  # a gearbox that sticks makes a full prediction overshoot
_ROBOTS, _STEPS = 64, 300
_TRIAL_WEIGHTS = np.array([3.0, 1.0, 0.0, 0.1, 0.0, 0.1])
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


def _trial(plant: Plant, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each gain, how restless the robots are after settling, and the share that falls."""
    rng = np.random.default_rng(0)
    robots = plant.sample_parameters(rng, _ROBOTS)
    low, high = np.transpose([(p.low, p.high) for p in plant.parameters])
    robots[::2] = np.where(robots[::2] < (low + high) / 2, low, high)
    if plant.imperfections:
        robots = plant.with_values(robots, {"tilt_offset": 0.0})
    starts = plant.sample_starts(rng, _ROBOTS, validation=True) * [0.4, 0, 0.3, 1, 0, 0, 0]
    simulator = Simulator(plant, np.tile(starts, (len(gains), 1)), np.tile(robots, (len(gains), 1)))
    shape = len(gains), _ROBOTS, -1
    past = np.zeros((*shape[:2], gains.shape[-1] - len(KEPT)))
    costs, fell = np.zeros(shape[:2]), np.zeros(shape[:2], bool)
    for step in range(_STEPS):
        errors = simulator.measured[:, KEPT].reshape(shape)
        commands = np.clip(-np.concatenate([errors, past], -1) @ gains.transpose(0, 2, 1), -1, 1)
        past = np.concatenate([commands, past], -1)[..., : past.shape[-1]]
        simulator.step(np.nan_to_num(commands).reshape(-1, 2))
        fell |= ~(np.abs(errors[..., TILT]) < FALL_TILT)
        if step >= _STEPS / 2:
            costs += (errors**2 @ _TRIAL_WEIGHTS + (commands**2).sum(-1)) / (_STEPS / 2)
    return np.where(fell, _FALL_COST, np.fmin(costs, _FALL_COST)).mean(1), fell.mean(1)
