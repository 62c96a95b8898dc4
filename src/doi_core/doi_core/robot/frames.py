"""Planar poses, quaternions and the goal's frame (thesis 5.4)."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2quat, quat2euler

from doi_core.errors import InputError

Angle = TypeVar("Angle", float, np.ndarray)

MAX_COORDINATE = 1e6  # [m]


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

    def bearing_to(self, other: "Pose") -> float:
        return math.atan2(other.y - self.y, other.x - self.x)

    def __str__(self) -> str:
        return f"x {self.x:.3f} m, y {self.y:.3f} m, yaw {self.yaw:.3f} rad"


def wrap(angle: Angle) -> Angle:
    """The same angle in [-π, π)."""
    return (angle + math.pi) % math.tau - math.pi


def to_goal_frame(states: ArrayLike, goals: ArrayLike) -> np.ndarray:
    """States (..., 7) as seen from goals (..., 3), with the yaw wrapped."""
    seen, goals = np.array(states, float), np.asarray(goals, float)
    dx, dy = seen[..., 0] - goals[..., 0], seen[..., 1] - goals[..., 1]
    cos, sin = np.cos(goals[..., 2]), np.sin(goals[..., 2])
    seen[..., 0] = cos * dx + sin * dy
    seen[..., 1] = cos * dy - sin * dx
    seen[..., 2] = wrap(seen[..., 2] - goals[..., 2])
    return seen


def quaternion_xyzw(yaw: float, tilt: float = 0.0) -> tuple[float, float, float, float]:
    """Turn by `yaw`, then lean forward by `tilt`. In ROS's order."""
    w, x, y, z = map(float, euler2quat(0.0, tilt, yaw))
    return x, y, z, w


def planar_pose(x: float, y: float, xyzw: tuple[float, float, float, float]) -> Pose:
    """The pose that someone sent. The quaternion may have any length; zero means no turn."""
    if not all(map(math.isfinite, (x, y, *xyzw))):
        raise InputError(f"position ({x}, {y}) or orientation {xyzw} is not finite")
    if max(abs(x), abs(y)) > MAX_COORDINATE:
        raise InputError(f"position ({x:g}, {y:g}) is beyond ±{MAX_COORDINATE:g} m")
    scale = max(map(abs, xyzw)) or 1.0
    qx, qy, qz, qw = (part / scale for part in xyzw)
    return Pose(x, y, quat2euler((qw, qx, qy, qz))[2])
