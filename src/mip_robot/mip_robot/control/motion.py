"""Telling a goal that moves from a new one, and estimating its motion."""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from mip_robot.state import Pose, wrap

_LONGEST_GAP = 0.6  # [s] between two positions of one moving goal
FASTEST = 1.5  # [m/s]; anything faster is a jump
_MAX_TURN_RATE = 4.0  # [rad/s]
_JITTER = Pose(0.05, 0.05, 0.2)  # what a goal may jump in no time
_WINDOWS = 0.6, 2.5  # [s] of positions in the fit, for a clean goal and for the noisiest
_SMOOTHING = 6.0  # window = this × (noise² × period)^(1/7), the form that is best for a parabola
_MIN_SPAN = 0.15  # [s]
_START_SPEED, _STOP_SPEED = 0.04, 0.02  # [m/s]
_TURNING_SPEED = 0.1  # [m/s] below which the direction of a motion means little
_GRACE, _PERIODS_LATE = 0.15, 1.5  # [s], and periods, after which a silent goal has stopped
_SIGNIFICANCE = 6.0  # standard errors by which a speed must stand out of the goal's noise


class Motion(NamedTuple):
    """A point on the move. Vectors in the plane are complex numbers."""

    position: complex  # [m]
    velocity: complex  # [m/s]
    turn_rate: float = 0.0  # [rad/s] of the velocity


def could_move(last: Pose, pose: Pose, gap: float) -> bool:
    """Whether a goal at `last` can be the one at `pose`, `gap` seconds later."""
    return pose == last or (
        gap <= _LONGEST_GAP
        and last.distance_to(pose) <= _JITTER.x + FASTEST * gap
        and abs(wrap(pose.yaw - last.yaw)) <= _JITTER.yaw + _MAX_TURN_RATE * gap
    )


class Track:
    """The recent positions of one goal. They are timed on arrival, since stamps can be anything."""

    def __init__(self, now: float, pose: Pose) -> None:
        self.pose = pose
        self._samples = deque([(now, complex(pose.x, pose.y))])
        self._noise = 0.0  # [m² s]: the variance of a position times the period
        self._fit: np.ndarray | None = None  # position, velocity, acceleration at the last sample

    def extend(self, now: float, pose: Pose) -> bool:
        """Take `pose` if this goal could have moved there, or did not move at all."""
        samples = self._samples
        gap = now - samples[-1][0]
        if not could_move(self.pose, pose, gap):
            return False
        if gap == 0:
            samples.pop()
        elif gap > _LONGEST_GAP:
            samples.clear()
        self.pose = pose
        samples.append((now, complex(pose.x, pose.y)))
        window = self._window()
        while len(samples) > 4 and samples[0][0] < now - window:
            samples.popleft()
        self._fit = self._fitted()
        return True

    def motion(self, now: float) -> Motion | None:
        """Where the goal is by now and how it moves, or None if it rests."""
        if self._fit is None:
            return None
        first, last = self._samples[0][0], self._samples[-1][0]
        age, period = now - last, (last - first) / (len(self._samples) - 1)
        if age > _GRACE + _PERIODS_LATE * period:
            return None
        position, velocity, acceleration = map(complex, self._fit)
        turn_rate = (acceleration / velocity).imag * min(1.0, abs(velocity) / _TURNING_SPEED) ** 2
        half_turn = cmath.exp(0.5j * turn_rate * age)
        return Motion(position + velocity * half_turn * age, velocity * half_turn**2, turn_rate)

    def _window(self) -> float:
        """Longer for a noisier goal. Noise is a sample's distance from its neighbours' line."""
        if len(self._samples) >= 3:
            (t0, p0), (t1, p1), (t2, p2) = (self._samples[k] for k in (-3, -2, -1))
            miss = abs(p0 + (p2 - p0) * (t1 - t0) / (t2 - t0) - p1)
            self._noise += (t2 - t1) / _WINDOWS[1] * (miss**2 / 3 * (t2 - t1) - self._noise)
        return min(max(_SMOOTHING * self._noise ** (1 / 7), _WINDOWS[0]), _WINDOWS[1])

    def _fitted(self) -> np.ndarray | None:
        """A parabola through the samples, by least squares, if it shows a motion."""
        samples = self._samples
        span = samples[-1][0] - samples[0][0]
        if len(samples) < 4 or span < _MIN_SPAN:
            return None
        table = np.array(samples)
        ages, positions = table[:, 0].real - samples[-1][0], table[:, 1]
        basis = np.array([np.ones_like(ages), ages, ages**2 / 2])
        covariance = np.linalg.inv(basis @ basis.T)
        fit = covariance @ (basis @ positions)
        speed = abs(fit[1])
        if self._fit is not None:
            resting = positions[-1] == positions[np.searchsorted(ages, -2 * _MIN_SPAN) - 1]
            return fit if speed > _STOP_SPEED and not resting else None
        noise = np.linalg.norm(fit @ basis - positions) / math.sqrt(len(samples) - 3)
        threshold = max(_START_SPEED, _SIGNIFICANCE * noise * math.sqrt(covariance[1, 1]))
        return fit if speed > threshold else None
