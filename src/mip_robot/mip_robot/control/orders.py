"""Bringing goals from the frames that people use into the odometry frame."""

from collections.abc import Callable, Sequence

from doi_core.errors import InputError
from mip_robot.control.balancer import Pilot
from mip_robot.control.tasks import Task
from mip_robot.state import Pose

REPEAT_TIME = 3.0  # [s]

Lookup = Callable[[str, str], Pose | None]  # the pose of the second frame in the first, if known


class Frames:
    """Knows the robot's own frames, and asks `lookup` about the others."""

    def __init__(self, pilot: Pilot, lookup: Lookup | None = None) -> None:
        self.odom = "odom"  # as the states name it, prefix included
        self._pilot, self._lookup = pilot, lookup
        self._last: tuple[str, Sequence[Pose]] | None = None
        self._last_time = 0.0
        self._last_task: Task | None = None

    def to_odom(self, frame: str, poses: Sequence[Pose]) -> list[Pose]:
        origin = self._origin(self._local(frame))
        return list(poses) if origin == Pose() else [origin.then(pose) for pose in poses]

    def order(
        self,
        wall_time: float,
        frame: str,
        poses: Sequence[Pose],
        arrived: bool,
        take: Callable[[list[Pose]], bool],
    ) -> bool:
        """Pass poses from a topic to `take`, in the odometry frame, and return its answer.

        People repeat goals. In a frame that may move with the robot, that would drive it on and
        on. So there the same poses are ignored until it has arrived and the repeats have paused.
        """
        frame = self._local(frame)
        repeat = (
            frame not in ("", "odom", "map")
            and (frame, poses) == self._last
            and self._pilot.task is self._last_task
            and (not arrived or wall_time - self._last_time < REPEAT_TIME)
        )
        new = not repeat and take(self.to_odom(frame, poses))
        self._last, self._last_time, self._last_task = (frame, poses), wall_time, self._pilot.task
        return new

    def _local(self, frame: str) -> str:
        frame = frame.strip().lstrip("/")
        local = frame.removeprefix(self.odom.removesuffix("odom"))
        return local if local in ("odom", "base_link") else frame

    def _origin(self, frame: str) -> Pose:
        if frame in ("", "odom"):
            return Pose()
        if frame == "base_link":
            return self._pilot.pose
        origin = self._lookup(self.odom, frame) if self._lookup else None
        if origin is None and frame != "map":
            others = "or one linked to them on /tf" if self._lookup else "(others need tf2_ros)"
            raise InputError(f"unknown frame {frame[:80]!r}; use map, odom, base_link {others}")
        return origin or Pose()
