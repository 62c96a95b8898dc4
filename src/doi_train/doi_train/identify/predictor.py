"""Predicting each measurement of a log from those before it, for many robots at once.

A balancing robot cannot be replayed open loop: it would fall. So an extended Kalman filter keeps
the plant's own model on the log, and the fit minimises what the filter fails to foresee.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from doi_core.compiled import (
    Kernel,
    Program,
    compile_function,
    from_lanes,
    function,
    lane_zeros,
    to_lanes,
)
from doi_core.plant import Plant, named
from doi_train.identify.logs import CHANNELS, MEASURED, Log

# Standard deviations that the filter assumes: a first guess, the least and the most.
NOISES = {
    "tilt": (1e-3, 1e-4, 0.03),
    "gyro": (0.02, 2e-3, 0.5),
    "speed": (0.01, 1e-3, 0.3),
    "tilt_drift": (2e-4, 1e-5, 0.01),
    "duty": (0.03, 1e-3, 0.3),
    "jitter": (0.003, 1e-4, 0.02),
}
_SIZE = len(CHANNELS)
_EXACT = dict.fromkeys(("encoder_step", "gyro_step", "gyro_noise"), 0.0)
_DRIFTS = 1e-3, 1e-4, 1e-3  # deviations that a step adds to the tilt rate, speed and yaw rate
_SHOCK = 40.0  # the squared, whitened error from which the filter believes in a push


@dataclass(frozen=True)
class Filtered:
    """What the filter did at each step, for each robot."""

    errors: np.ndarray  # (robots, steps, channels) measured less predicted
    surprises: np.ndarray  # (robots, steps) the squared length of the whitened error
    whiteners: np.ndarray  # (robots, steps, channels, channels) triangular
    gains: np.ndarray  # (robots, steps, channels * channels)


class Predictor:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._filter, self._replay = (compile_function(f(plant)) for f in (_filter, _replay))

    def filter(self, log: Log, parameters: np.ndarray, noises: np.ndarray) -> Filtered:
        """Run the filter of one robot, for each row of `noises` (n, NOISES)."""
        rows = np.hstack([self._exact(parameters[None]).repeat(len(noises), axis=0), noises])
        out = _run(self._filter, _table(log), rows)
        errors, surprises, whiteners, gains = np.split(out, np.cumsum([_SIZE, 1, _SIZE**2]), -1)
        return Filtered(errors, surprises[..., 0], whiteners.reshape(*errors.shape, -1), gains)

    def residuals(self, log: Log, filtered: Filtered, parameters: np.ndarray) -> np.ndarray:
        """Whitened errors (robots, steps, channels) of other robots, under one filter's gains."""
        whiteners = filtered.whiteners[0].reshape(len(log), -1)
        table = np.hstack([_table(log), filtered.gains[0], whiteners])
        return _run(self._replay, table, self._exact(parameters))

    def _exact(self, parameters: np.ndarray) -> np.ndarray:
        return self._plant.with_values(parameters, _EXACT)


def _table(log: Log) -> np.ndarray:
    return np.column_stack([log.measured, log.commands, log.fresh, log.received])


def _run(kernel: Kernel, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Carry a state along the steps of `table`, for each of `rows`."""
    state = lane_zeros(len(rows), kernel.shapes[0][0])
    out = lane_zeros(len(rows), len(table), kernel.shapes[-1][0])
    shared = to_lanes(table[None])
    shared = np.broadcast_to(shared, (len(state), *shared.shape[1:]))
    Program([(kernel, [state, shared, to_lanes(rows), state, out])], len(state), len(table))()
    return from_lanes(out, len(rows))


class _Step:
    """The symbols of one step along a log. Random numbers of 0.5 cause no jitter, loss or push."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self.s, self.p = ca.SX.sym("s", plant.world.size1_in(0)), plant.symbols()[2]
        self.row = ca.SX.sym("row", _SIZE + 4)
        self._y, self._u = self.row[:_SIZE], self.row[_SIZE:-2]
        self.fresh, self.received = self.row[-2], self.row[-1]
        self.error = self._error(self.s)

    def correct(self, gain: ca.SX) -> ca.SX:
        corrected, restarted = ca.SX(self.s), ca.SX.zeros(self.s.numel())
        corrected[MEASURED] += gain @ self.error
        restarted[MEASURED] = self._error(restarted)
        return ca.if_else(self.fresh, restarted, corrected)

    def advance(self, s: ca.SX) -> ca.SX:
        return self._plant.world(s, self._u, self.p, 0.5)

    def _error(self, s: ca.SX) -> ca.SX:
        return self._y - self._plant.sensors(s, self.p, 0.5)[MEASURED]


def _replay(plant: Plant) -> ca.Function:
    step = _Step(plant)
    gain, whitener = ca.SX.sym("gain", _SIZE, _SIZE), ca.SX.sym("whitener", _SIZE, _SIZE)
    row = ca.vertcat(step.row, ca.vec(gain), ca.vec(whitener))
    following = step.advance(step.correct(gain))
    return function([step.s, row, step.p], [following, whitener.T @ step.error])


def _filter(plant: Plant) -> ca.Function:
    step = _Step(plant)
    covariance, sizes = ca.SX.sym("P", _SIZE, _SIZE), ca.SX.sym("noises", len(NOISES))
    size = dict(zip(NOISES, ca.vertsplit(sizes), strict=True))
    p = named(plant.parameters, step.p)

    # The reported speed is that of the wheels plus the gyro's rate times their radius.
    mixing = ca.diag(ca.vertcat(size["tilt"], size["gyro"], size["speed"], size["gyro"]))
    mixing[2, 1] = p.wheel_radius * size["gyro"]
    sensed = mixing @ mixing.T
    prior = ca.if_else(step.fresh, 100 * sensed, covariance)
    whitener = ca.densify(ca.inv(ca.chol(prior + sensed).T))
    surprise = ca.sumsqr(whitener @ step.error)
    shock = step.received * (1 - step.fresh) * (1 - 1 / (1 + (surprise / _SHOCK) ** 4))
    prior += shock * ca.diag(step.error**2)
    gain = step.received * prior @ ca.inv(prior + sensed)

    # The next state, and how it answers to the present one, to the delay and to the duties.
    following = step.advance(step.s)
    x, u, _, _ = plant.symbols()
    per_duty = ca.jacobian(plant.derivative(x, u, step.p), u)[MEASURED, :]
    slopes = (
        ca.jacobian(following[MEASURED], step.s[MEASURED]),
        ca.jacobian(following[MEASURED], p.delay) * size["jitter"],
        ca.substitute(per_duty, x, ca.SX.zeros(x.shape)) * (plant.dt * size["duty"]),
    )
    following, a, late, pushed = ca.substitute([following, *slopes], [step.s], [step.correct(gain)])
    drift = ca.diag(ca.vertcat(size["tilt_drift"], *_DRIFTS) ** 2)
    after = a @ (prior - gain @ prior) @ a.T + late @ late.T + pushed @ pushed.T + drift

    carried = ca.vertcat(following, ca.vec(after + after.T) / 2)
    return function(
        [ca.vertcat(step.s, ca.vec(covariance)), step.row, ca.vertcat(step.p, sizes)],
        [carried, ca.vertcat(step.error, surprise, ca.vec(whitener.T), ca.vec(gain))],
    )
