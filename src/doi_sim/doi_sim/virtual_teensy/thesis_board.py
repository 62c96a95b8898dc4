"""A model of the original robot's firmware as docs/protocol.md describes it, hazards included."""

import math
import struct

from doi_sim.virtual_teensy.body import VirtualBody
from doi_sim.virtual_teensy.electronics import Electronics
from mip_robot.description.file import Robot
from mip_robot.state import FALL_TILT

FULL_VOLTS = 10.5  # for a command of 1; the motors also stop below it
GYRO_STEP = 0.0244  # [rad/s]
PATIENCE_US = 500_000


class ThesisBoard:
    def __init__(
        self, robot: Robot, body: VirtualBody, electronics: Electronics, now_us: int
    ) -> None:
        self.duties = (0.0, 0.0)
        self._body, self._electronics = body, electronics
        self._radius = robot.wheels.radius.value
        self._metres_per_count = math.tau * self._radius / robot.sensors.encoder_counts
        self._counts = sum(electronics.encoders())
        self._imu = electronics.attitude()
        self._pose = (0.0, 0.0, 0.0)
        self._commands: tuple[float, ...] = (0.0, 0.0)
        self._unsent = self._input = b""
        self._sent_us = now_us
        self._stuck = False  # in the middle of a command

    def sense(self) -> None:
        """One tick: apply the commands read since the last one, then measure."""
        if self._stuck:
            return
        body, volts = self._body, self._electronics.battery()
        if not self._electronics.faults & {"frozen_imu", "missing_imu"}:
            self._imu = self._electronics.attitude()
        tilt, *rates = self._imu
        if volts < FULL_VOLTS or abs(tilt) > FALL_TILT:
            self._commands = (0.0, 0.0)
        left, right = (self._duty(command * FULL_VOLTS / volts) for command in self._commands)
        self.duties = (left, right)

        tilt_rate, yaw_rate = (round(rate / GYRO_STEP) * GYRO_STEP for rate in rates)
        before, self._counts = self._counts, sum(self._electronics.encoders())
        rolled = (self._counts - before) / 2 * self._metres_per_count
        speed = rolled / body.dt + self._radius * tilt_rate
        x, y, yaw = self._pose
        yaw += yaw_rate * body.dt
        self._pose = (x + speed * body.dt * math.cos(yaw), y + speed * body.dt * math.sin(yaw), yaw)
        self._unsent = struct.pack("<7f", *self._pose, tilt, tilt_rate, speed, yaw_rate)

    def run(self, now_us: int, data: bytes) -> bytes:
        self._input += data
        sent = b""
        if self._unsent and (self._input or now_us - self._sent_us >= PATIENCE_US):
            sent, self._unsent, self._sent_us = self._unsent, b"", now_us
            if not self._input:
                self._commands, self._pose = (0.0, 0.0), (0.0, 0.0, 0.0)
            self._stuck = self._input[:1] == b"\x08"
            self._input = self._input[1:] if self._stuck else b""
        if self._stuck and len(self._input) >= 8:
            commands = struct.unpack_from("<2f", self._input)
            self._commands = tuple(math.copysign(1, c) if abs(c) > 1 else c for c in commands)
            self._input, self._stuck = self._input[8:], False
        return sent

    @staticmethod
    def _duty(share: float) -> float:
        """In 8 bits. What NaN does is undefined, so it does the worst."""
        return 1.0 if math.isnan(share) else math.trunc(share * 255) / 255
