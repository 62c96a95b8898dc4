"""The gyro's bias, from the stillest second so far."""

import numpy as np

from doi_core.constants import GRAVITY
from mip_robot.state import Pair, Vector

WINDOW = 100  # [samples]
MAX_WOBBLE = 0.05  # [rad/s] RMS: a steady hand passes
MAX_LEAN = 0.01  # [rad] between the halves of a window, since a slow lean looks like a bias
MAX_ROLL = 0.05  # [rad] of a wheel, since a slow turn does too


class GyroBias:
    def __init__(self) -> None:
        self._samples: list[tuple[float, ...]] = []
        self._least_wobble = MAX_WOBBLE

    def interrupt(self) -> None:
        """Forget the unfinished window."""
        self._samples.clear()

    def add(self, gyro: Vector, accel: Vector, wheel_angles: Pair) -> Vector | None:
        """Take a sample. Returns the bias [rad/s] when a better one than before is found."""
        self._samples.append((*gyro, *accel, *wheel_angles))
        if len(self._samples) < WINDOW:
            return None
        rates, accels, angles = np.hsplit(np.array(self._samples), [3, 6])
        self.interrupt()
        wobble = rates.std(axis=0).max()
        early, late = (half.mean(axis=0) for half in np.split(accels, 2))
        if (
            wobble >= self._least_wobble
            or np.linalg.norm(late - early) > MAX_LEAN * GRAVITY
            or np.ptp(angles, axis=0).max() > MAX_ROLL
        ):
            return None
        self._least_wobble = wobble
        return tuple(rates.mean(axis=0).tolist())
