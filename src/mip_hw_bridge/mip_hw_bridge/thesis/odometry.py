"""A continuous pose from a firmware that sometimes zeroes its own."""

import math
from collections import Counter

from mip_robot.state import DT, RobotState

SILENCE = 0.4  # [s] The firmware zeroes its pose after 0.5 s without an answer.
TOP_RATES = (5.0, 30.0)  # [m/s, rad/s] that no such robot reaches
SPARE_RATES = (0.1, 0.3)  # [m/s, rad/s] by which a rate may differ between two states


def _within(
    before: RobotState, after: RobotState, dt: float, speed: float, yaw_rate: float
) -> bool:
    """Whether one pose can follow the other at these rates."""
    distance = math.hypot(after.x - before.x, after.y - before.y)
    return distance <= speed * dt and abs(after.yaw - before.yaw) <= yaw_rate * dt


class ContinuousPose:
    """Adds up the firmware's steps, and leaves out those that the robot cannot have made."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._raw: RobotState | None = None
        self._state = RobotState()

    def update(self, raw: RobotState, elapsed: float) -> RobotState:
        """Take the firmware's state, `elapsed` seconds after its last one."""
        last, self._raw = self._raw, raw
        x, y, yaw = self._state.pose
        if last is None:
            x, y, yaw = raw.pose
        elif elapsed > SILENCE or self._jumped(last, raw, elapsed + 2 * DT):
            self._counts["pose jumps"] += 1
        else:
            cos, sin = math.cos(yaw - last.yaw), math.sin(yaw - last.yaw)
            dx, dy = raw.x - last.x, raw.y - last.y
            x, y, yaw = x + cos * dx - sin * dy, y + sin * dx + cos * dy, yaw + raw.yaw - last.yaw
        self._state = raw._replace(x=x, y=y, yaw=yaw)
        return self._state

    @staticmethod
    def _jumped(last: RobotState, raw: RobotState, dt: float) -> bool:
        speed = max(abs(last.speed), abs(raw.speed)) + SPARE_RATES[0]
        yaw_rate = max(abs(last.yaw_rate), abs(raw.yaw_rate)) + SPARE_RATES[1]
        if _within(last, raw, dt, speed, yaw_rate):
            return False
        zeroed = _within(RobotState(), raw, dt, speed, yaw_rate)
        return zeroed or not _within(last, raw, dt, *TOP_RATES)
