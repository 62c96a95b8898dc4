"""What to show a policy that knows only resting goals within its reach."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mip_robot.control.motion import Motion
from mip_robot.state import Pose, to_goal_frame, wrap

_POSITION_GAIN = 1.1  # [1/s]
_HEADING_GAIN = 5.0  # [1/s]
_CATCH_UP = 0.35  # [m/s] on top of the target's speed
_ACCELERATION = 3.0  # [m/s²]
_TURN_ACCELERATION = 8.0  # [rad/s²]
_LEAD_TIME = 1.25  # [s] of travel by which a goal leads, at first
_LEAD_GAINS = np.array([0.9, 0.75])  # on the errors of speed and yaw rate
_LEANING_TIME = 0.6  # [s] by which a balancing robot's speed must lag
_MAX_TURN_LEAD = 1.2  # [rad]
_FAR = 1.25  # of the reach


class Velocity(NamedTuple):
    speed: float = 0.0  # [m/s] forward
    yaw_rate: float = 0.0  # [rad/s]


def pursue(robot: Pose, target: Motion, facing: float | None = None) -> Velocity:
    """The velocity that closes in on a moving point and then stays on it.

    The robot reverses if that spares it a turn. `facing` is the heading that it should prefer.
    """
    error = target.position - complex(robot.x, robot.y)
    correction = _POSITION_GAIN * error
    correction /= max(1.0, abs(correction) / _CATCH_UP)
    wanted = target.velocity + correction
    # A robot that is ahead of a slow target waits for it, and does not turn round.
    along = target.velocity / (abs(target.velocity) or 1.0)
    shortfall = max(0.0, 0.1 - (wanted * along.conjugate()).real) if abs(error) < 0.3 else 0.0
    heading = cmath.phase(wanted + shortfall * along)
    vote = math.cos(heading - robot.yaw)
    vote += 0.8 * (1.0 if facing is None else math.cos(heading - facing))
    turn = wrap(heading - robot.yaw + (math.pi if vote < 0 else 0.0))
    speed = (wanted * cmath.exp(-1j * robot.yaw)).real
    return Velocity(speed, target.turn_rate + _HEADING_GAIN * turn)


class Parking:
    """Shows a goal as it is, or a point on the way to it that lies within `reach`."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._far = False

    def view(self, state: np.ndarray, goal: Pose) -> np.ndarray:
        robot = Pose(*state[:3])
        distance = robot.distance_to(goal)
        self._far = distance > self._reach * (1.0 if self._far else _FAR)
        if distance > self._reach:
            bearing = robot.bearing_to(goal)
            near = Pose(robot.x, robot.y, bearing).then(Pose(self._reach))
            goal = near if self._far else near._replace(yaw=goal.yaw)
        return to_goal_frame(state, goal)


class Cruising:
    """Shows a goal straight ahead, which leads the robot by as much as the wanted velocity takes.

    The lead is a first guess plus the integral of the velocity error. So it settles wherever the
    policy at hand needs it, whatever that policy's gains and the motors' losses are. The lag that
    leaning takes is no error: integrated, it makes the robot overshoot. The speed is shown as it
    is: shown relative to the goal, it misleads a policy about the wheels' friction.
    """

    def __init__(self, reach: float, dt: float, state: np.ndarray) -> None:
        self._dt = dt
        self._max_lead = np.array([reach, _MAX_TURN_LEAD])
        self._max_change = dt * np.array([_ACCELERATION, _TURN_ACCELERATION])
        self._velocity = state[5:].copy()
        self._expected = state[5]  # [m/s]
        self._lead = np.array([_LEAD_TIME * state[5], 0.0])  # [m, rad]

    def view(self, state: np.ndarray, wanted: Velocity) -> np.ndarray:
        change = _limited(np.array(wanted) - self._velocity, self._max_change)
        self._velocity += change
        self._expected += (self._velocity[0] - self._expected) * self._dt / _LEANING_TIME
        error = state[5:] - (self._expected, self._velocity[1])
        self._lead[0] += _LEAD_TIME * change[0]
        self._lead = _limited(self._lead - self._dt * _LEAD_GAINS * error, self._max_lead)
        return np.array([-self._lead[0], 0.0, -self._lead[1], *state[3:6], error[1]])


def _limited(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(values, -limits), limits)
