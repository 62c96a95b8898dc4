"""Judging whether the robot has arrived, or is getting nowhere."""

import math
from typing import NamedTuple

from mip_robot.control.defaults import POSITION_TOLERANCE, YAW_TOLERANCE
from mip_robot.control.steering import Velocity
from mip_robot.state import Pose, RobotState, limited

_DWELL = 0.5  # [s] within the tolerances, so that driving through the goal does not count
_SLACK = 1.5  # of the tolerances, once arrived

_PROGRESS = 0.04  # [m] the right way
_DETOUR, _TURN = 0.2, 0.3  # [m], [rad] any way, which count as progress too
_RETREAT = 0.08  # [m] back from the obstacle, so that it does not go on leaning against it


class _Urge(NamedTuple):
    """Any of these, kept up for `seconds` without progress, means that the robot is blocked."""

    seconds: float
    distance: float  # [m] from the goal
    speed: float  # [m/s] asked for
    yaw_rate: float  # [rad/s] asked for


# Friction can keep a free robot still for a while if little is asked of it, but not leaning.
_STRONG = _Urge(seconds=2.0, distance=0.3, speed=0.2, yaw_rate=0.9)
_WEAK = _Urge(seconds=7.0, distance=0.15, speed=0.08, yaw_rate=0.3)
_LEANING_TILT = 0.12  # [rad]
_LEANING = _STRONG._replace(distance=0.07, speed=0.02)


class Tolerance(NamedTuple):
    position: float = POSITION_TOLERANCE  # [m]
    yaw: float = YAW_TOLERANCE  # [rad]

    def excess(self, errors: tuple[float, float]) -> float:
        """The larger of a distance and an angle, as a multiple of its tolerance."""
        distance, angle = errors
        return max(distance / self.position, abs(angle) / self.yaw)


class Arrival:
    """Watches one goal, from the time `now` on."""

    def __init__(self, now: float) -> None:
        self.arrived = False
        self._outside_time = now

    def update(
        self, now: float, errors: tuple[float, float], tolerance: Tolerance, final: bool = True
    ) -> None:
        """`errors` are the distance and the angle from the goal. Only a `final` one counts."""
        if tolerance.excess(errors) > (_SLACK if self.arrived else 1) or not final:
            self._outside_time = now
        self.arrived = now - self._outside_time >= _DWELL


class Blockage:
    """Notices that the robot should be moving and does not, as at a wall or in a hand.

    It goes by the wheels' odometry, so wheels that spin against a wall look like progress.
    """

    def __init__(self) -> None:
        self._pose: Pose | None = None  # at the step before
        self._mark = Pose()  # where it last made progress
        self._gained = 0.0  # [m] the right way, since then
        self._backwards = False  # by the last velocity
        self._since: dict[_Urge, float] = {}  # the time from which each urge has held in vain

    def update(self, now: float, state: RobotState, aim: Pose | Velocity, under_way: bool) -> bool:
        """Whether it is blocked. A robot that is not `under_way` to a goal keeps its place."""
        if self._progresses(state.pose, aim):
            self._mark, self._gained, self._since = state.pose, 0.0, {}
        urges = [_STRONG, _WEAK, _LEANING] if abs(state.tilt) > _LEANING_TILT else [_STRONG, _WEAK]
        if isinstance(aim, Pose) and not under_way:
            urges = [_STRONG]  # it may stand a little off its place, and lean, as on a slope
        held = [urge for urge in urges if _exceeds(urge, state.pose, aim)]
        self._since = {urge: self._since.get(urge, now) for urge in held}
        return any(now - since >= urge.seconds for urge, since in self._since.items())

    def _progresses(self, pose: Pose, aim: Pose | Velocity) -> bool:
        before, self._pose = self._pose, pose
        if before is None:
            return True
        if isinstance(aim, Pose):
            self._gained += before.distance_to(aim) - pose.distance_to(aim)
        elif self._backwards != (aim.speed < 0):  # turning round takes its time anew
            self._backwards = not self._backwards
            return True
        else:
            self._gained += _ahead(before, pose) * math.copysign(1, aim.speed)
        strayed = pose.distance_to(self._mark) > _DETOUR or abs(pose.yaw - self._mark.yaw) > _TURN
        return strayed or self._gained > _PROGRESS


def retreat(pose: Pose, aim: Pose | Velocity) -> Pose:
    """Where a robot that is blocked at `pose` should park."""
    forward = _ahead(pose, aim) if isinstance(aim, Pose) else aim.speed
    return pose.then(Pose(-limited(forward, _RETREAT)))


def _exceeds(urge: _Urge, pose: Pose, aim: Pose | Velocity) -> bool:
    if isinstance(aim, Pose):
        return pose.distance_to(aim) > urge.distance
    return abs(aim.speed) >= urge.speed or abs(aim.yaw_rate) >= urge.yaw_rate


def _ahead(pose: Pose, other: Pose) -> float:
    """How far `other` lies in front of `pose` [m]."""
    return (other.x - pose.x) * math.cos(pose.yaw) + (other.y - pose.y) * math.sin(pose.yaw)
