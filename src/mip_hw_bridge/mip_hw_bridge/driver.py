"""What the bridge needs of a serial protocol."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Protocol

from mip_robot.control.arming import Reason
from mip_robot.state import DT, Pair, RobotState, Vector

PATIENCE = 1.5 * DT  # [s] after which the next sample is overdue


@dataclass(frozen=True)
class Reading:
    """One sample of the robot. None stands for what the protocol does not carry."""

    state: RobotState
    wheel_angles: Pair  # [rad] relative to the body, positive rolls forward
    wheel_speeds: Pair  # [rad/s]
    gyro: Vector  # [rad/s] in the body's axes, without bias
    accel: Vector | None = None  # [m/s²] in the body's axes, +g up at rest
    raw_gyro: Vector | None = None  # [rad/s] with its bias
    battery: float | None = None  # [V]
    problem: str | None = None  # why the motors may not run
    reason: Reason = Reason.FAULT  # the kind of that problem
    battery_warning: str = ""  # while the robot may balance, but not drive or be armed
    timed_out: bool = False  # the board has just stopped the motors, for want of commands


class Driver(Protocol):
    """Turns bytes into readings and commands into bytes. It has no port and no clock."""

    counts: Counter[str]  # of errors, for diagnostics
    delays: deque[float]  # [s] lately, from a sample to its command taking effect
    patience: float  # [s] of sending nothing, after which `repeat` is due

    def restart(self) -> None:
        """The port was opened anew. Odometry carries on from where it was."""

    def receive(self, now: float, data: bytes) -> list[Reading]: ...

    def answer(self, now: float, commands: Pair | None, lag: int = 0) -> bytes:
        """Answer the reading `lag` before the newest. None turns the motors off."""

    def repeat(self, now: float, commands: Pair | None) -> bytes:
        """Keep the link alive when a reading or its command is overdue."""

    def farewell(self) -> bytes:
        """Turn the motors off before the port closes."""

    def explain_silence(self) -> str:
        """What to try when the port is open and no reading comes."""
