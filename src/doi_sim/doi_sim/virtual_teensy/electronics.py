"""What lies between the body and the board's pins: IMU, encoders, battery and motor drivers."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from doi_core.constants import GRAVITY
from doi_sim.virtual_teensy.body import VirtualBody
from mip_hw_bridge.mounting import axis_vector
from mip_robot.description.battery import Battery
from mip_robot.description.file import Robot
from mip_robot.state import RobotState

GYRO_NOISE = math.radians(0.05)  # [rad/s] RMS of an MPU6050 at rest
ACCEL_NOISE = 0.03  # [m/s²] likewise
TILT_NOISE = 1e-4  # [rad] RMS of the tilt that the chip works out itself
VIBRATION = 0.3  # [m/s²] RMS that running motors add
SAG = 0.03  # of the battery's voltage, with both motors at full duty
CHARGED, DRAINED = 1.15, 0.95  # of the voltage that counts as low, or as empty


class Electronics:
    """Wired as the robot file says, but for `faults`."""

    def __init__(self, robot: Robot, body: VirtualBody, rng: np.random.Generator) -> None:
        self.faults: frozenset[str] = frozenset()
        self.gyro_bias = np.radians(rng.uniform(-20, 20, 3))  # the MPU6050's whole tolerance
        self.accel_offset = np.zeros(3)  # [m/s²]
        self.wiring = robot.hardware
        self._robot, self._body, self._rng = robot, body, rng
        self._battery = Battery.of(robot)
        self._load = 0.0  # the motors' mean duty

    def battery(self) -> float:
        """[V]"""
        if "empty_battery" in self.faults:
            volts = DRAINED * self._battery.empty
        elif "low_battery" in self.faults:
            volts = DRAINED * self._battery.low
        else:
            volts = min(CHARGED * self._battery.low, self._battery.full)
        return volts * (1 - SAG * self._load)

    def drive(self, duties: np.ndarray) -> np.ndarray:
        """The board's duties by channel -> left and right, as shares of the rated voltage."""
        self._load = (abs(duties[0]) + abs(duties[1])) / 2
        volts = duties[self._order("motor")] * self._signs("motor") * self.battery()
        return volts / self._robot.dc_motors.voltage.value

    def encoders(self) -> list[int]:
        """Counts by channel."""
        turns = self._body.wheel_angles * self._signs("encoder") / math.tau
        counts = turns[self._order("encoder")] * self._robot.sensors.encoder_counts
        return [math.floor(count) for count in counts]

    def imu(self) -> tuple[np.ndarray, np.ndarray]:
        """Accelerometer [m/s²] and gyro [rad/s] in the chip's axes.

        Both are means over the last step, which delays them as the chip's 4.8 ms filter does.
        """
        body = self._body
        middle, change = RobotState(*np.add(body.state, body.previous) / 2), body.change
        world_from_body = euler2mat(0, middle.tilt, middle.yaw)
        force = (self._velocity(body.state) - self._velocity(body.previous)) / body.dt
        force[2] += GRAVITY
        yaw_rate, tilt_rate = change.yaw / body.dt, change.tilt / body.dt
        spin = world_from_body[:, 1] * tilt_rate + [0, 0, yaw_rate]

        chip_from_world = self._chip_from_body() @ world_from_body.T
        running = self._load > 0
        accel_noise = ACCEL_NOISE + running * VIBRATION
        gyro_noise = GYRO_NOISE + running * body.parameters["gyro_noise"]
        return (
            chip_from_world @ force + self._rng.normal(self.accel_offset, accel_noise),
            chip_from_world @ spin + self._rng.normal(self.gyro_bias, gyro_noise),
        )

    def attitude(self) -> tuple[float, float, float]:
        """Tilt, tilt rate and yaw rate from the IMU's own filter, for the thesis firmware."""
        state = self._body.state
        tilt = self._rng.normal(state.tilt + self._tilt_error(), TILT_NOISE)
        return tilt, state.tilt_rate, state.yaw_rate

    def _tilt_error(self) -> float:
        """[rad] that the IMU leans forward when the robot is at its balance point."""
        return self.wiring.balance_tilt + self._body.parameters["tilt_offset"]

    def _velocity(self, state: RobotState) -> np.ndarray:
        """Of the IMU, in the world's axes."""
        height = self.wiring.imu_height
        ahead = state.speed + height * math.cos(state.tilt) * state.tilt_rate
        left = height * math.sin(state.tilt) * state.yaw_rate
        up = -height * math.sin(state.tilt) * state.tilt_rate
        cos, sin = math.cos(state.yaw), math.sin(state.yaw)
        return np.array([cos * ahead - sin * left, sin * ahead + cos * left, up])

    def _chip_from_body(self) -> np.ndarray:
        forward, up = axis_vector(self.wiring.imu_forward), axis_vector(self.wiring.imu_up)
        left = np.cross(up, forward)
        if "turned_imu" in self.faults:
            forward, left = -left, forward
        if "flipped_imu" in self.faults:
            left, up = -left, -up
        return np.column_stack([forward, left, up]) @ euler2mat(0, -self._tilt_error(), 0)

    def _order(self, part: str) -> list[int]:
        swapped = getattr(self.wiring, f"swap_{part}s") != (f"swapped_{part}s" in self.faults)
        return [1, 0] if swapped else [0, 1]

    def _signs(self, part: str) -> list[int]:
        signs = []
        for name in (f"left_{part}", f"right_{part}"):
            backwards = getattr(self.wiring, f"reverse_{name}") != (
                f"reversed_{name}" in self.faults
            )
            signs.append(0 if f"dead_{name}" in self.faults else -1 if backwards else 1)
        return signs
