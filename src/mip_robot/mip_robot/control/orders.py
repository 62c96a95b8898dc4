"""Orders from topics, which people and programs send again and again.

A repeat is no new order. It may renew the task that its stream began, but never takes the robot
back from a hold, from arming, from giving up or from a newer order.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from doi_core.errors import InputError
from mip_robot.control.balancer import Balancer
from mip_robot.control.frames import FIXED, Frames
from mip_robot.control.motion import FASTEST, could_move
from mip_robot.control.steering import Velocity
from mip_robot.control.streams import Streams
from mip_robot.control.tasks import Cruise, Task
from mip_robot.state import Pose

VELOCITY_TIMEOUT = 0.5  # [s] for which a velocity lasts
IDLE = Velocity(0.01, 0.02)  # up to this, a velocity is a joystick at rest
JUMP = Velocity(0.045, 0.15)  # beyond this, a change from one message to the next is a new order

Place = tuple[str, Sequence[Pose]]  # a frame, and poses in it


class Orders:
    """Passes goals, paths and velocities to a `Balancer`. A refusal raises an `InputError`.

    `now` is the wall clock's time.
    """

    def __init__(self, balancer: Balancer, frames: Frames) -> None:
        self._balancer, self._frames = balancer, frames
        self._goals = Streams(_goal_follows, _goal_in_line)
        self._paths = Streams(_path_follows)
        self._velocities = Streams(lambda last, velocity, gap: _within(velocity, last, JUMP))
        self._taken: tuple[Place, Task] | None = None

    def forget_single_messages(self) -> None:
        """After a simulator's reset, the same goal again is the next trial, however soon."""
        for streams in (self._goals, self._paths, self._velocities):
            streams.forget_single_messages()

    def goal(self, now: float, frame: str, pose: Pose) -> None:
        frame = self._frames.local(frame)
        place = frame, [pose]
        with self._unless_overruled(self._goals, now, place) as repeat:
            if frame in FIXED or not self._is_being_driven(place, repeat):
                [goal] = self._frames.to_odom(*place)
                self._balancer.go_to(*goal)
                self._taken = place, self._balancer.task

    def path(
        self, now: float, frame: str, poses: Sequence[Pose], speed: float, overtaken: bool = False
    ) -> None:
        """A path is `overtaken` if the robot got another task while it was being unpacked."""
        place = self._frames.local(frame), poses
        with self._unless_overruled(self._paths, now, place) as repeat:
            if overtaken:
                raise InputError(f"meanwhile {self._balancer.cause}")
            if not self._is_being_driven(place, repeat):
                self._balancer.follow(self._frames.to_odom(*place), speed)
                self._taken = place, self._balancer.task

    def velocity(self, now: float, velocity: Velocity) -> None:
        if _within(velocity, Velocity(), IDLE):  # it ends a drive by velocities, and nothing else
            self._velocities.interrupt()
            if isinstance(self._balancer.task, Cruise):
                self._balancer.drive(*velocity, VELOCITY_TIMEOUT)
            return
        with self._unless_overruled(self._velocities, now, velocity):
            self._balancer.drive(*velocity, VELOCITY_TIMEOUT)

    @contextmanager
    def _unless_overruled(self, streams: Streams, now: float, message: object) -> Iterator[bool]:
        """Yields whether the message is a repeat, and notes the task that it leaves the robot."""
        balancer = self._balancer
        stream, repeat = streams.join(now, message, balancer.halts)
        overtaken = balancer.task is not stream.task and not stream.takes_turns
        if repeat and balancer.active and (overtaken or balancer.halts != stream.halts):
            raise InputError(
                f"it only repeats one from before this: {balancer.cause}."
                " Pause it, or send something new"
            )
        try:
            yield repeat
        finally:
            stream.task, stream.halts = balancer.task, balancer.halts

    def _is_being_driven(self, place: Place, repeat: bool) -> bool:
        """A place relative to the robot, or a closed path, would be driven on and on by repeats.

        So it counts again only once the robot has arrived and the repeats have paused.
        """
        busy = repeat or self._balancer.status != "arrived"
        return busy and self._taken == (place, self._balancer.task)


def _goal_follows(last: Place, new: Place, gap: float) -> bool:
    (last_frame, [last_pose]), (frame, [pose]) = last, new
    return frame == last_frame and could_move(last_pose, pose, gap)


def _goal_in_line(older: Place, last: Place, new: Place, gap: float) -> bool:
    """A goal that moves steadily, and is sent too rarely to be followed as a moving one."""
    first, second, third = (complex(pose.x, pose.y) for _, [pose] in (older, last, new))
    step = second - first
    return abs(step) <= FASTEST * gap and abs(third - second - step) < abs(step) / 2


def _path_follows(last: Place, new: Place, gap: float) -> bool:
    """A planner sends its path anew from wherever the robot is."""
    (last_frame, last_poses), (frame, poses) = last, new
    return frame == last_frame and could_move(last_poses[-1], poses[-1], gap=0.0)


def _within(velocity: Velocity, other: Velocity, limit: Velocity) -> bool:
    return all(abs(a - b) <= most for a, b, most in zip(velocity, other, limit, strict=True))
