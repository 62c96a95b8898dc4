"""Between the board's counts and channels, and the robot's units and sides."""

import math
from collections.abc import Sequence

import numpy as np

from doi_core.constants import GRAVITY
from mip_robot.description.wiring import PIN_VOLTS, Wiring
from mip_robot.state import Pair, Vector

PIN_VOLTS_PER_COUNT = PIN_VOLTS / 4095


def axis_vector(axis: str) -> np.ndarray:
    """The unit vector of an axis such as `-y`."""
    return np.eye(3)["xyz".index(axis[1])] * (1 if axis[0] == "+" else -1)


def _signs(reverse_left: bool, reverse_right: bool) -> Pair:
    return (-1.0 if reverse_left else 1.0, -1.0 if reverse_right else 1.0)


class Mounting:
    """The body's axes are forward, left and up when the robot is at its balance point."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        forward, up = axis_vector(wiring.imu_forward), axis_vector(wiring.imu_up)
        cos, sin = math.cos(wiring.balance_tilt), math.sin(wiring.balance_tilt)
        body_from_imu = np.array(
            [cos * forward + sin * up, np.cross(up, forward), cos * up - sin * forward]
        )
        self._accel = body_from_imu * (GRAVITY / wiring.accel_scale)
        self._gyro = body_from_imu * math.radians(1 / wiring.gyro_scale)
        self._volts_per_count = PIN_VOLTS_PER_COUNT * wiring.battery_divider
        self._encoder_signs = _signs(wiring.reverse_left_encoder, wiring.reverse_right_encoder)
        self._motor_signs = _signs(wiring.reverse_left_motor, wiring.reverse_right_motor)
        # The firmware needs this to see a fall by itself.
        self.up = tuple(round(127 * value) for value in body_from_imu[2].tolist())

    def accel(self, counts: Sequence[float]) -> Vector:
        """[m/s²]"""
        return tuple((self._accel @ counts).tolist())

    def gyro(self, counts: Sequence[float]) -> Vector:
        """[rad/s]"""
        return tuple((self._gyro @ counts).tolist())

    def battery(self, counts: float) -> float:
        """[V]"""
        return counts * self._volts_per_count

    def battery_counts(self, volts: float) -> int:
        return round(volts / self._volts_per_count)

    def wheels(self, channels: Sequence[float]) -> Pair:
        """Encoder counts by channel -> forward counts of the left and the right wheel."""
        left, right = channels[::-1] if self._wiring.swap_encoders else channels
        return left * self._encoder_signs[0], right * self._encoder_signs[1]

    def channels(self, duties: Pair) -> Pair:
        """Forward duties of the left and the right motor -> duties by channel."""
        left, right = duties[0] * self._motor_signs[0], duties[1] * self._motor_signs[1]
        return (right, left) if self._wiring.swap_motors else (left, right)
