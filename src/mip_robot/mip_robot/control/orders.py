"""Orders from topics, which people and programs send again and again.

A message that merely goes on with what its topic was already sending is no new order. It may renew
the task that it began, but never takes the robot back from a hold, from arming, from giving up or
from a newer order. Times are the wall clock's, on which the senders run.
"""

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from doi_core.errors import InputError
from mip_robot.control.balancer import Balancer
from mip_robot.control.frames import FIXED, Frames
from mip_robot.control.motion import could_move
from mip_robot.control.steering import Velocity
from mip_robot.control.tasks import Drive, Task
from mip_robot.state import Pose

VELOCITY_TIMEOUT = 0.5  # [s] for which a velocity lasts
IDLE = Velocity(0.01, 0.02)  # up to this, a velocity is a joystick at rest
JUMP = Velocity(0.045, 0.15)  # beyond this, a change from one message to the next is a new order

# A stream has stopped after a pause of a few of its periods, within these bounds [s].
_PERIODS, _SHORTEST_PAUSE, _LONGEST_PAUSE = 2.5, 0.6, 5.0
_FIRST_PAUSE = 1.5  # while its period is unknown. `ros2 topic pub` repeats once a second

Message = TypeVar("Message")
Place = tuple[str, Sequence[Pose]]  # a frame, and poses in it


class _Stream(Generic[Message]):
    """One topic. `follows(last, message, gap)` says whether a message goes on from the last."""

    def __init__(self, balancer: Balancer, follows: Callable[[Message, Message, float], bool]):
        self._balancer, self._follows = balancer, follows
        self._last: Message | None = None
        self._time, self._pause = -math.inf, _FIRST_PAUSE
        self._running = False  # it has sent more than one message
        self._task: Task | None = None  # the robot's, after the last message that counted

    def end(self, even_if_running: bool = True) -> None:
        """Take the next message as a new order."""
        if even_if_running or not self._running:
            self._last = None

    def take(self, now: float, message: Message, obey: Callable[[bool], None]) -> None:
        """Call `obey`, with whether this is a repeat, unless the stream has been overruled."""
        balancer, gap = self._balancer, now - self._time
        similar = self._last is not None and self._follows(self._last, message, gap)
        overruled = balancer.active and balancer.task is not self._task
        repeat = similar and gap <= self._pause
        self._running = repeat or (similar and not overruled and _PERIODS * gap <= _LONGEST_PAUSE)
        pause = max(_PERIODS * gap, _SHORTEST_PAUSE, self._pause / 2)  # a burst is no new period
        self._pause = min(pause, _LONGEST_PAUSE) if self._running else _FIRST_PAUSE
        self._last, self._time = message, now
        if repeat and overruled:
            raise InputError(
                f"it only repeats one from before this: {balancer.cause}."
                " Pause it, or send something new"
            )
        try:
            obey(repeat)
        finally:
            self._task = balancer.task


class Orders:
    """Passes goals, paths and velocities to a `Balancer`. A refusal raises an `InputError`."""

    def __init__(self, balancer: Balancer, frames: Frames) -> None:
        self._balancer, self._frames = balancer, frames
        self._goals: _Stream[Place] = _Stream(balancer, _goal_follows)
        self._paths: _Stream[Place] = _Stream(balancer, lambda last, new, gap: last == new)
        self._velocities: _Stream[Velocity] = _Stream(balancer, _velocity_follows)
        self._taken: tuple[Place, Task] | None = None

    def forget_single_messages(self) -> None:
        """After a simulator's reset, the same goal again is the next trial, however soon."""
        for stream in (self._goals, self._paths, self._velocities):
            stream.end(even_if_running=False)

    def goal(self, now: float, frame: str, pose: Pose) -> None:
        place = self._frames.local(frame), [pose]
        go = self._balancer.go_to
        self._goals.take(now, place, lambda repeat: self._go(place, repeat, lambda at: go(*at[0])))

    def path(self, now: float, frame: str, poses: Sequence[Pose], speed: float) -> None:
        place = self._frames.local(frame), poses

        def obey(repeat: bool) -> None:
            if not (repeat and self._is_being_driven(place)):  # or a closed path would never end
                self._go(place, repeat, lambda at: self._balancer.follow(at, speed))

        self._paths.take(now, place, obey)

    def velocity(self, now: float, velocity: Velocity) -> None:
        balancer = self._balancer
        if _within(velocity, Velocity(), IDLE):  # it ends a drive by velocities, and nothing else
            self._velocities.end()
            if isinstance(balancer.task, Drive):
                balancer.drive(*velocity, VELOCITY_TIMEOUT)
        else:
            self._velocities.take(
                now, velocity, lambda _: balancer.drive(*velocity, VELOCITY_TIMEOUT)
            )

    def _go(self, place: Place, repeat: bool, start: Callable[[list[Pose]], None]) -> None:
        """In a frame that may move with the robot, repeats would drive it on and on. So there the
        same poses count again only once it has arrived and the repeats have paused."""
        frame, poses = place
        busy = repeat or self._balancer.status != "arrived"
        if frame in FIXED or not (busy and self._is_being_driven(place)):
            start(self._frames.to_odom(frame, poses))
            self._taken = place, self._balancer.task

    def _is_being_driven(self, place: Place) -> bool:
        return self._taken == (place, self._balancer.task)


def _goal_follows(last: Place, new: Place, gap: float) -> bool:
    (last_frame, [last_pose]), (frame, [pose]) = last, new
    return frame == last_frame and could_move(last_pose, pose, gap)


def _velocity_follows(last: Velocity, new: Velocity, gap: float) -> bool:
    return _within(new, last, JUMP)


def _within(velocity: Velocity, other: Velocity, limit: Velocity) -> bool:
    return all(abs(a - b) <= most for a, b, most in zip(velocity, other, limit, strict=True))
