"""Tilt from gyro, accelerometer and wheels."""

import math

from doi_core.constants import GRAVITY
from mip_robot.state import Vector, limited

BANDWIDTH = 2.0  # [rad/s] a double pole: how fast a tilt error decays
DRIFT_BANDWIDTH = 0.2  # [rad/s] the third pole: how fast a change of the gyro's bias is followed
MAX_SLIP = 0.3  # [m/s] the wheels are believed no further than this

_SPEED_GAIN = 2 * BANDWIDTH + DRIFT_BANDWIDTH
_TILT_GAIN = BANDWIDTH * (BANDWIDTH + 2 * DRIFT_BANDWIDTH) / GRAVITY
_DRIFT_GAIN = BANDWIDTH**2 * DRIFT_BANDWIDTH / GRAVITY


def tilt_at_rest(accel: Vector) -> float:
    return math.atan2(-accel[0], accel[2])


class TiltFilter:
    """An observer that the robot's own acceleration does not fool.

    A balancing robot accelerates whenever it leans, so the accelerometer does not point down.
    Instead its horizontal part is integrated to the IMU's speed u, which the wheels measure too:

        u̇ = a_x cos α + a_z sin α + h sin α γ̇²        u = R ω + (R + h cos α) α̇

    An error in α leaks gravity into the first, and the difference corrects α and the gyro's drift.
    """

    def __init__(self, wheel_radius: float, imu_height: float) -> None:
        self.tilt = 0.0  # [rad]
        self.drift = 0.0  # [rad/s] of the pitch gyro since its calibration
        self._radius, self._height = wheel_radius, imu_height
        self._imu_speed = 0.0

    def restart(self, accel: Vector, wheel_speed: float) -> None:
        self.tilt = tilt_at_rest(accel)
        self._imu_speed = self._radius * wheel_speed

    def update(
        self, dt: float, pitch_rate: float, yaw_rate: float, accel: Vector, wheel_speed: float
    ) -> None:
        """`wheel_speed` ω [rad/s] is the mean of both wheels, relative to the body."""
        rate = pitch_rate - self.drift
        # The IMU's own filter delays it by half a tick, so its sample belongs to mid-step.
        middle = self.tilt + rate * dt / 2
        cos, sin = math.cos(middle), math.sin(middle)
        gained = dt * (accel[0] * cos + accel[2] * sin + self._height * sin * yaw_rate**2)
        measured = self._radius * wheel_speed + (self._radius + self._height * cos) * rate
        error = measured - (self._imu_speed + gained / 2)
        believed = limited(error, MAX_SLIP)
        self._imu_speed += gained + dt * _SPEED_GAIN * believed + (error - believed)
        self.tilt = math.remainder(self.tilt + dt * (rate + _TILT_GAIN * believed), math.tau)
        if error == believed:
            self.drift -= dt * _DRIFT_GAIN * error
