"""What the state alone says about when the motors must stop."""

from dataclasses import dataclass

from mip_robot.control.traction import UnexplainedSpeed
from mip_robot.description.file import Robot
from mip_robot.state import RobotState

_OVERSPEED = 0.9  # of the no-load speed
_LIFT_SPEED_SHARE, _MOST_LIFT_SPEED = 0.6, 1.5  # of the no-load speed, and [m/s]
_HELD_TILT, _HELD_TIME = 0.1, 0.4  # [rad] within which a hand keeps the body, for this long [s]


@dataclass(frozen=True)
class ArmingLimits:
    """When to disarm. Times are in seconds."""

    max_speed: float  # [m/s]
    lift_speed: float  # [m/s] gained lately that the tilt does not explain
    max_command: float = 1.0  # a duty, N·m or rad/s, by the motors' kind
    arm_tilt: float = 0.25  # [rad]
    arm_speed: float = 0.5  # [m/s]
    command_timeout: float = 0.05  # since the state that the last good command answered
    link_timeout: float = 0.06
    longest_gap: float = 0.25  # in states or commands, after which balancing may still resume
    resume_tilt: float = 0.45  # [rad] beyond which it may not
    saturation: float = 0.99  # of `max_command`
    saturation_time: float = 1.0
    max_lag: int = 3  # states by which a command may be late

    @classmethod
    def of(cls, robot: Robot) -> "ArmingLimits":
        top_speed = robot.motors.top_speed.value * robot.wheels.radius.value
        return cls(
            max_speed=_OVERSPEED * top_speed,
            lift_speed=min(_LIFT_SPEED_SHARE * top_speed, _MOST_LIFT_SPEED),
            max_command=robot.motors.command.high,
        )


class LiftDetector:
    """Wheels in the air speed up without the lean that this takes on the ground.

    So do wheels that skid, but then the body swings: it recovers or it falls. Only in a hand do
    they race on under a body that keeps its tilt.
    """

    def __init__(self, robot: Robot) -> None:
        self._lift_speed = ArmingLimits.of(robot).lift_speed
        self._unexplained = UnexplainedSpeed(robot)
        self._held_tilt: float | None = None  # while the wheels race
        self._held_time = 0.0

    def update(self, state: RobotState, elapsed: float) -> bool:
        """Take the state `elapsed` seconds after the last. Returns whether the robot is lifted."""
        self._held_time += elapsed
        began = abs(self._unexplained.update(state, elapsed)) > self._lift_speed
        goes_on = self._held_tilt is not None and abs(state.speed) > self._lift_speed / 2
        if not (began or goes_on):
            self._held_tilt = None
        elif self._held_tilt is None or abs(state.tilt - self._held_tilt) > _HELD_TILT:
            self._held_tilt, self._held_time = state.tilt, 0.0
        return self._held_tilt is not None and self._held_time >= _HELD_TIME
