"""What to show a policy that knows only resting goals within its reach."""

import cmath
import math
from typing import NamedTuple

from mip_robot.control.motion import Motion
from mip_robot.state import DT, Pose, RobotState, limited, wrap

_POSITION_GAIN = 1.1  # [1/s]
_HEADING_GAIN = 5.0  # [1/s]
_CATCH_UP = 0.35  # [m/s] on top of the target's speed
_CLOSE, _LEAST_ADVANCE = 0.3, 0.1  # [m] within which it heads along with at least this [m/s]
_FACING_WEIGHT = 0.8  # of the preferred heading, against 1 for the present one
_ACCELERATION = 3.0  # [m/s²]
_TURN_ACCELERATION = 8.0  # [rad/s²]
_LEAD_TIME = 1.25  # [s] of travel by which a goal leads, at first
_LEAD_GAIN, _TURN_LEAD_GAIN = 0.9, 0.75  # on the errors of speed and of yaw rate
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
    advance = (wanted * along.conjugate()).real
    shortfall = max(0.0, _LEAST_ADVANCE - advance) if abs(error) < _CLOSE else 0.0
    heading = cmath.phase(wanted + shortfall * along)
    vote = math.cos(heading - robot.yaw)
    vote += _FACING_WEIGHT * (1.0 if facing is None else math.cos(heading - facing))
    turn = wrap(heading - robot.yaw + (math.pi if vote < 0 else 0.0))
    speed = (wanted * cmath.exp(-1j * robot.yaw)).real
    return Velocity(speed, target.turn_rate + _HEADING_GAIN * turn)


class Steering:
    """Turns a place to park at, or a velocity within `top`, into the state that the policy sees."""

    def __init__(self, reach: float, top: Velocity) -> None:
        self._reach, self._top = reach, top
        self._parking = _Parking(reach)
        self._cruising: _Cruising | None = None

    def reset(self) -> None:
        self._cruising = None

    def view(self, state: RobotState, aim: Pose | Velocity) -> RobotState:
        if isinstance(aim, Pose):
            self.reset()
            return self._parking.view(state, aim)
        self._cruising = self._cruising or _Cruising(self._reach, state)
        # Scaling both parts alike keeps the curve.
        excess = max(1.0, abs(aim.speed) / self._top.speed, abs(aim.yaw_rate) / self._top.yaw_rate)
        return self._cruising.view(state, Velocity(aim.speed / excess, aim.yaw_rate / excess))


class _Parking:
    """Shows a goal as it is, or a point on the way to it that lies within `reach`."""

    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._far = False

    def view(self, state: RobotState, goal: Pose) -> RobotState:
        robot = state.pose
        distance = robot.distance_to(goal)
        self._far = distance > self._reach * (1.0 if self._far else _FAR)
        if distance > self._reach:
            bearing = robot.bearing_to(goal)
            near = Pose(robot.x, robot.y, bearing).then(Pose(self._reach))
            goal = near if self._far else near._replace(yaw=goal.yaw)
        return state.seen_from(goal)


class _Cruising:
    """Shows a goal straight ahead, which leads the robot by as much as the wanted velocity takes.

    The lead is a first guess plus the integral of the velocity error. So it settles wherever the
    policy at hand needs it, whatever that policy's gains and the motors' losses are. The lag that
    leaning takes is no error: integrated, it makes the robot overshoot. The speed is shown as it
    is: shown relative to the goal, it misleads a policy about the wheels' friction.
    """

    def __init__(self, reach: float, state: RobotState) -> None:
        self._reach = reach
        self._speed, self._yaw_rate = state.speed, state.yaw_rate  # ramped towards what is wanted
        self._expected_speed = state.speed
        self._lead, self._turn_lead = _LEAD_TIME * state.speed, 0.0  # [m], [rad]

    def view(self, state: RobotState, wanted: Velocity) -> RobotState:
        gain = limited(wanted.speed - self._speed, DT * _ACCELERATION)
        self._speed += gain
        self._expected_speed += (self._speed - self._expected_speed) * DT / _LEANING_TIME
        too_fast = state.speed - self._expected_speed
        self._lead += _LEAD_TIME * gain - DT * _LEAD_GAIN * too_fast
        self._lead = limited(self._lead, self._reach)

        self._yaw_rate += limited(wanted.yaw_rate - self._yaw_rate, DT * _TURN_ACCELERATION)
        oversteer = state.yaw_rate - self._yaw_rate
        self._turn_lead = limited(
            self._turn_lead - DT * _TURN_LEAD_GAIN * oversteer, _MAX_TURN_LEAD
        )
        return state._replace(x=-self._lead, y=0.0, yaw=-self._turn_lead, yaw_rate=oversteer)
