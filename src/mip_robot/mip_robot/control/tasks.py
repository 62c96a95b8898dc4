"""The things that the robot can be busy with. Times are the `Balancer`'s, in seconds."""

import cmath
from collections.abc import Sequence
from typing import Protocol

from mip_robot.control.defaults import BRAKING_TIME
from mip_robot.control.motion import Motion, Track
from mip_robot.control.steering import Velocity, pursue
from mip_robot.state import Pose, RobotState

_LEASH = 0.2  # [m] that a path's moving point may get ahead of the robot


class Task(Protocol):
    goal: Pose  # as of the last call to `aim`
    leg: int  # changes when the task goes on to what counts as another goal
    final: bool  # whether `goal` is where the task ends

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        """Where to park, or how to move."""


def stopping_place(state: RobotState) -> Pose:
    """Where the robot comes to rest if it brakes now."""
    return state.pose.then(Pose(BRAKING_TIME * state.speed))


class Park:
    """Drive to a pose and stay there."""

    leg, final = 0, True

    def __init__(self, goal: Pose) -> None:
        self.goal = goal

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        return self.goal


class Follow:
    """Park at a goal while it rests, and follow it while it moves."""

    leg, final = 0, True

    def __init__(self, now: float, goal: Pose) -> None:
        self.goal = goal
        self.track = Track(now, goal)

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        motion = self.track.motion(now)
        self.final = motion is None
        return self.goal if motion is None else pursue(state.pose, motion, self.goal.yaw)


class Cruise:
    """Hold a velocity. Brake and park when it is zero or has expired."""

    leg = 0

    def __init__(self, velocity: Velocity, expiry: float) -> None:
        self.goal, self.final = Pose(), False
        self.renew(velocity, expiry)

    def renew(self, velocity: Velocity, expiry: float) -> None:
        self._velocity, self._expiry = velocity, expiry

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        if not self.final:
            self.goal = stopping_place(state)
        self.final = now >= self._expiry or not any(self._velocity)
        return self.goal if self.final else self._velocity


class Waypoints:
    """Follow a point that runs from the robot along the poses, and park at the last."""

    leg = 0

    def __init__(self, poses: Sequence[Pose], speed: float) -> None:
        self.poses, self.goal, self.final = poses, poses[0], False
        self._speed, self._next = speed, 0
        self._time: float | None = None

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        robot = state.pose
        if self._time is None:
            self._time, self._point, self.goal = now, complex(robot.x, robot.y), robot
        lag = robot.distance_to(self.goal)
        speed = self._speed * min(1.0, max(0.0, 2 - 2 * lag / _LEASH))
        step, self._time = speed * (now - self._time), now
        while self._next < len(self.poses):
            waypoint = self.poses[self._next]
            way = complex(waypoint.x, waypoint.y) - self._point
            if abs(way) > step:
                along = way / abs(way)
                self._point += step * along
                self.goal = Pose(self._point.real, self._point.imag, cmath.phase(along))
                return pursue(robot, Motion(self._point, speed * along))
            self._point += way
            step -= abs(way)
            self._next += 1
        self.goal, self.final = self.poses[-1], True
        return self.goal


class Course:
    """Make each pose the goal for the same time. `final` is set when the last one's is up."""

    def __init__(self, poses: Sequence[Pose], seconds_each: float) -> None:
        self.goal, self.leg, self.final = poses[0], 0, False
        self._poses, self._seconds_each = poses, seconds_each
        self._start: float | None = None

    def aim(self, now: float, state: RobotState) -> Pose | Velocity:
        self._start = now if self._start is None else self._start
        index = int((now - self._start + 1e-6) // self._seconds_each)
        self.final = index >= len(self._poses)
        if not self.final and self._poses[index] != self.goal:
            self.goal, self.leg = self._poses[index], index
        return self.goal
