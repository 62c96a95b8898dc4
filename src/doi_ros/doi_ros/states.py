"""The robot's state to and from its message."""

from typing import Any

from doi_msgs.msg import State
from mip_robot.state import RobotState


def from_message(message: State) -> RobotState:
    return RobotState._make(getattr(message, name) for name in RobotState._fields)


def fill_message(message: State, state: RobotState) -> None:
    for name, value in zip(RobotState._fields, state, strict=True):
        setattr(message, name, float(value))


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time as a number."""
    return stamp.sec + 1e-9 * stamp.nanosec
