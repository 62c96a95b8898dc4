"""Bringing goals from the frames that people use into the odometry frame."""

from collections.abc import Callable, Sequence

from doi_core.errors import InputError
from mip_robot.control.balancer import Balancer
from mip_robot.state import Pose

FIXED = "", "odom", "map"
ON_THE_ROBOT = "base_link", "base_footprint"

Lookup = Callable[[str, str], Pose | None]  # the pose of the second frame in the first, if known


class Frames:
    """Knows the robot's own frames, and asks `lookup` about the others."""

    def __init__(self, balancer: Balancer, lookup: Lookup | None = None) -> None:
        self.odom = "odom"  # as the states name it, prefix included
        self._balancer, self._lookup = balancer, lookup

    def local(self, frame: str) -> str:
        """The frame's name, without the prefix if it is one of this robot's."""
        frame = frame.strip().lstrip("/")
        local = frame.removeprefix(self.odom.removesuffix("odom"))
        return local if local in ("odom", *ON_THE_ROBOT) else frame

    def to_odom(self, frame: str, poses: Sequence[Pose]) -> list[Pose]:
        origin = self._origin(self.local(frame))
        return list(poses) if origin == Pose() else [origin.then(pose) for pose in poses]

    def _origin(self, frame: str) -> Pose:
        if frame in ("", "odom"):
            return Pose()
        if frame in ON_THE_ROBOT:
            return self._balancer.known_state().pose
        origin = self._lookup(self.odom, frame) if self._lookup else None
        if origin is None and frame != "map":
            others = "or one linked to them on /tf" if self._lookup else "(others need tf2_ros)"
            known = ", ".join(("map", "odom", *ON_THE_ROBOT))
            raise InputError(f"unknown frame {frame[:80]!r}; use {known} {others}")
        return origin or Pose()
