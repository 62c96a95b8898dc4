"""The state of the robot from its IMU and encoders."""

import math

from mip_robot.description.file import Robot
from mip_robot.estimation.gyro_bias import GyroBias
from mip_robot.estimation.tilt import TiltFilter, tilt_at_rest
from mip_robot.state import Pair, RobotState, Vector

SKID_RATE = 1.0  # [rad/s] between wheels and gyro, beyond which a wheel is slipping
YAW_DRIFT_TIME = 10.0  # [s] over which the wheels correct the gyro's yaw rate
REST_RATE = 0.3  # [rad/s] of tilt, below which an unpowered robot counts as resting
LOST_TILT = 0.1  # [rad] between filter and accelerometer at rest, ...
LOST_TIME = 0.2  # [s] ... for this long, means that the filter has lost track


class Estimator:
    """Heading comes from the wheels, which do not drift, and from the gyro while they slip."""

    def __init__(self, robot: Robot) -> None:
        self.state = RobotState()
        self.wheel_angles: Pair = (0.0, 0.0)
        self.wheel_speeds: Pair = (0.0, 0.0)
        self.gyro: Vector = (0.0, 0.0, 0.0)  # without bias
        self.bias: Vector | None = None  # until the robot has been still for a second
        self._radius, self._track = robot.wheels.radius.value, robot.wheels.track.value
        self._calibration = GyroBias()
        self._filter = TiltFilter(self._radius, robot.hardware.imu_height)
        self._yaw_drift = self._lost_time = 0.0
        self._tracking = False

    def interrupt(self) -> None:
        """Samples were missed, so the tilt must be found afresh."""
        self._tracking = False
        self._calibration.interrupt()

    def update(
        self, dt: float, turned: Pair, imu: tuple[Vector, Vector] | None, motors_on: bool
    ) -> None:
        """Advance by `dt`, in which the wheels `turned` [rad]. `imu` is (gyro, accel)."""
        self.wheel_angles = (self.wheel_angles[0] + turned[0], self.wheel_angles[1] + turned[1])
        self.wheel_speeds = (turned[0] / dt, turned[1] / dt)
        wheel_speed = sum(self.wheel_speeds) / 2
        heading_rate = (self.wheel_speeds[1] - self.wheel_speeds[0]) * self._radius / self._track
        tilt, leaned, tilt_rate, yaw_rate = self.state.tilt, 0.0, 0.0, heading_rate

        if imu is None:
            self.interrupt()
        else:
            gyro, accel = imu
            self._calibrate(gyro, accel, motors_on)
            if self._tracking and not self._has_lost_track(dt, accel, motors_on):
                yaw_rate = self._track_imu(dt, gyro, accel, wheel_speed)
                leaned = math.remainder(self._filter.tilt - tilt, math.tau)
                tilt_rate = self.gyro[1]
                if abs(yaw_rate - heading_rate) > SKID_RATE:
                    heading_rate = yaw_rate
                elif motors_on:
                    self._yaw_drift += (yaw_rate - heading_rate) * dt / YAW_DRIFT_TIME
            else:
                self._filter.restart(accel, wheel_speed)
                self._tracking = self.bias is not None
            tilt = self._filter.tilt

        # The encoders ride on the body, so leaning counts as rolling backwards.
        distance = self._radius * (wheel_speed * dt + leaned)
        heading = self.state.yaw + heading_rate * dt / 2
        self.state = RobotState(
            x=self.state.x + distance * math.cos(heading),
            y=self.state.y + distance * math.sin(heading),
            yaw=self.state.yaw + heading_rate * dt,
            tilt=tilt,
            tilt_rate=tilt_rate,
            speed=self._radius * (wheel_speed + tilt_rate),
            yaw_rate=yaw_rate,
        )

    def _calibrate(self, gyro: Vector, accel: Vector, motors_on: bool) -> None:
        if motors_on:
            self._calibration.interrupt()
        elif bias := self._calibration.add(gyro, accel, self.wheel_angles):
            self.bias = bias
            self._filter.drift = self._yaw_drift = 0.0

    def _has_lost_track(self, dt: float, accel: Vector, motors_on: bool) -> bool:
        """As when it was restarted in the middle of a fall. The filter alone would take seconds."""
        resting = not motors_on and abs(self.state.tilt_rate) < REST_RATE
        error = math.remainder(tilt_at_rest(accel) - self._filter.tilt, math.tau)
        self._lost_time = self._lost_time + dt if resting and abs(error) > LOST_TILT else 0.0
        return self._lost_time > LOST_TIME

    def _track_imu(self, dt: float, gyro: Vector, accel: Vector, wheel_speed: float) -> float:
        """Update the tilt and `gyro`, and return the yaw rate."""
        assert self.bias is not None
        roll, pitch, turn = (rate - bias for rate, bias in zip(gyro, self.bias, strict=True))
        tilt = self._filter.tilt
        yaw_rate = turn * math.cos(tilt) - roll * math.sin(tilt) - self._yaw_drift
        self._filter.update(dt, pitch, yaw_rate, accel, wheel_speed)
        self.gyro = (roll, pitch - self._filter.drift, turn - self._yaw_drift)
        return yaw_rate
