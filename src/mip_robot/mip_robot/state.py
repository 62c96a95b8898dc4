"""The robot's state, its frames and its limits."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from doi_core.errors import InputError

Angle = TypeVar("Angle", float, np.ndarray)
Pair = tuple[float, float]  # left, right
Vector = tuple[float, float, float]  # forward, left, up

DT = 0.01  # [s] between two states
FALL_TILT = 1.3  # [rad] from which the robot counts as fallen
FLOOR_TILT = 1.5  # [rad] at which a simulated body lies on the floor
MAX_COORDINATE = 1e6  # [m]
OFF = (0.0, 0.0)  # the command that leaves both motors without power, or still if they take a speed


class RobotState(NamedTuple):
    """The middle of the axle in the odometry frame, and the body's lean.

    The axes are those of REP 103: x forward at a yaw of 0, y to the left and z up.
    """

    x: float = 0.0  # [m]
    y: float = 0.0  # [m]
    yaw: float = 0.0  # [rad] anticlockwise from x, not wrapped
    tilt: float = 0.0  # [rad] from upright; positive leans forward
    tilt_rate: float = 0.0  # [rad/s]
    speed: float = 0.0  # [m/s] forward
    yaw_rate: float = 0.0  # [rad/s]

    @property
    def pose(self) -> "Pose":
        return Pose(self.x, self.y, self.yaw)

    @property
    def finite(self) -> bool:
        return all(map(math.isfinite, self))

    @property
    def fallen(self) -> bool:
        return abs(self.tilt) >= FALL_TILT

    def seen_from(self, goal: "Pose") -> "RobotState":
        """The same state in the frame of `goal` (thesis 5.4), with the yaw wrapped."""
        dx, dy, cos, sin = self.x - goal.x, self.y - goal.y, np.cos(goal.yaw), np.sin(goal.yaw)
        return self._replace(
            x=cos * dx + sin * dy, y=cos * dy - sin * dx, yaw=wrap(self.yaw - goal.yaw)
        )

    def pushed(self, speed: float, tilt_rate: float, yaw_rate: float) -> "RobotState":
        return self._replace(
            speed=self.speed + speed,
            tilt_rate=self.tilt_rate + tilt_rate,
            yaw_rate=self.yaw_rate + yaw_rate,
        )


POSE = slice(0, 3)  # where x, y and yaw are in an array of states


def columns(states: np.ndarray) -> Any:
    """An array of states (..., 7) as a `RobotState` whose fields are views (...) into it."""
    return RobotState(*np.moveaxis(states, -1, 0))


def stacked(*fields: ArrayLike) -> np.ndarray:
    """The reverse: an array of states from arrays for the first fields. The others are zero."""
    others = [0.0] * (len(RobotState._fields) - len(fields))
    return np.stack(np.broadcast_arrays(*fields, *others), axis=-1)


class Pose(NamedTuple):
    """A place on the floor [m] and a heading [rad, anticlockwise from x]."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def then(self, local: "Pose") -> "Pose":
        """The pose that `local`, given in this pose's frame, has in the parent frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * local.x - sin * local.y,
            self.y + sin * local.x + cos * local.y,
            wrap(self.yaw + local.yaw),
        )

    def distance_to(self, other: "Pose") -> float:
        return math.hypot(other.x - self.x, other.y - self.y)

    def errors_from(self, goal: "Pose") -> tuple[float, float]:
        """The distance [m] and the angle [rad]."""
        return self.distance_to(goal), wrap(self.yaw - goal.yaw)

    def bearing_to(self, other: "Pose") -> float:
        return math.atan2(other.y - self.y, other.x - self.x)

    def __str__(self) -> str:
        return f"x {self.x:.3f} m, y {self.y:.3f} m, yaw {self.yaw:.3f} rad"


def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def limited(value: float, limit: float) -> float:
    """The nearest number within ± `limit`."""
    return min(max(value, -limit), limit)


def to_goal_frame(states: ArrayLike, goals: ArrayLike) -> np.ndarray:
    """States (..., 7) as seen from goals (..., 3), with the yaw wrapped."""
    goal = Pose._make(np.moveaxis(np.asarray(goals, float), -1, 0))
    return stacked(*columns(np.asarray(states, float)).seen_from(goal))


def checked_pose(x: float, y: float, yaw: float = 0.0) -> Pose:
    """A pose that someone asks for, unless it is not finite or absurdly far away."""
    if not all(map(math.isfinite, (x, y, yaw))):
        raise InputError(f"the pose ({x}, {y}, {yaw}) is not finite")
    if max(abs(x), abs(y)) > MAX_COORDINATE:
        raise InputError(f"position ({x:g}, {y:g}) is beyond ±{MAX_COORDINATE:g} m")
    return Pose(float(x), float(y), float(yaw))
