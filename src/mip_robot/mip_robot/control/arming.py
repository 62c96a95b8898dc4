"""The one state machine that decides whether commands reach the motors.

Whoever owns the motors feeds it, with times in seconds on any clock that never runs backwards:

    sequence = arming.observe(now, state)            # for each state, before publishing it
    arming.receive(now, sequence, duties, sender)    # for each command
    left, right = arming.output(now)                 # whenever the motors are written
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from doi_core.constants import GRAVITY
from mip_robot.model.parameters import rolling_mass
from mip_robot.state import FALL_TILT, OFF

if TYPE_CHECKING:
    from mip_robot.description.file import Robot


class Reason(Enum):
    """Why the motors are off."""

    START = "not armed yet"
    STOPPED = "stopped on request"
    FALL = "the robot fell"
    OVERSPEED = "the wheels ran too fast"
    LIFTED = "the robot was lifted"
    SATURATED = "the command stayed at its limit"
    LINK_LOST = "the link to the robot was lost"
    SILENT = "the controller fell silent"
    SECOND_SENDER = "a second node publishes commands"
    BAD_COMMAND = "a command was not finite"
    BAD_STATE = "the state was not finite"
    FAULT = "the robot reported a fault"


@dataclass(frozen=True)
class Limits:
    """When to disarm. Times are in seconds."""

    max_speed: float  # [m/s]
    lift_speed: float  # [m/s] gained lately that the tilt does not explain
    swing: float  # [m] A, and
    lean: float  # [m/s²] B in the law of a robot on the ground: v̇ + A α̈ = B sin α
    arm_tilt: float = 0.25  # [rad]
    arm_speed: float = 0.5  # [m/s]
    command_timeout: float = 0.05  # since the state that the last good command answered
    link_timeout: float = 0.06
    saturation: float = 0.99
    saturation_time: float = 1.0
    lift_memory: float = 0.4
    max_lag: int = 3  # states by which a command may be late

    @classmethod
    def of(cls, robot: Robot) -> Limits:
        """Scale the limits to a robot. A and B balance the angular momentum about the floor."""
        radius, height = robot.wheels.radius.value, robot.body.com_height.value
        moment = robot.body.mass.value * height
        rolling = moment + rolling_mass(robot.body.mass.value, robot.wheels.mass.value) * radius
        top_speed = robot.motors.no_load_speed.value * radius
        return cls(
            max_speed=0.9 * top_speed,
            lift_speed=min(0.6 * top_speed, 1.5),
            swing=(robot.body.inertia_yy.value + moment * (height + radius)) / rolling,
            lean=moment * GRAVITY / rolling,
        )


class Arming:
    """Starts disarmed, disarms on any hazard, and never arms itself."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.reason: Reason | None = Reason.START
        self.detail = ""
        self.sequence = 0
        self.episode = 0
        self.counts: Counter[str] = Counter()  # for diagnostics
        self._state: Sequence[float] = ()
        self._state_time = -math.inf
        self._state_times: dict[int, float] = {}  # of the states that may still be answered
        self._answered = 0
        self._answered_time = -math.inf
        self._duties = OFF
        self._sender: int | None = None
        self._sender_time = self._rival_time = -math.inf
        self._unsaturated_time = -math.inf
        self._unexplained_speed: float | None = None

    @property
    def armed(self) -> bool:
        return self.reason is None

    @property
    def summary(self) -> str:
        if self.reason is None:
            return "armed"
        return f"disarmed: {self.detail or self.reason.value}"

    def arm(self, now: float) -> str | None:
        """Arm and begin a new episode. Returns None, or why that is refused."""
        if self.armed:
            return None
        limits = self.limits
        if now - self._state_time > limits.link_timeout:
            return "the robot is not reporting its state"
        if not all(map(math.isfinite, self._state)):
            return Reason.BAD_STATE.value
        _, _, _, tilt, _, speed, _ = self._state
        if abs(tilt) > limits.arm_tilt:
            return (
                f"the robot leans {math.degrees(tilt):.0f}°; "
                f"hold it within {math.degrees(limits.arm_tilt):.0f}° of upright"
            )
        if abs(speed) > limits.arm_speed:
            return f"the wheels run at {speed:.1f} m/s; the limit is {limits.arm_speed} m/s"
        if now - self._rival_time <= limits.command_timeout:
            return Reason.SECOND_SENDER.value
        if now - self._answered_time > limits.command_timeout:
            return "no controller is answering"
        self.begin(now)
        return None

    def begin(self, now: float) -> None:
        """Arm without the checks, as a simulator does when it has placed the robot itself."""
        self.reason = None
        self.episode += 1
        self._duties = OFF
        self._state_times.clear()  # answers to earlier states were meant for the last episode
        self._answered_time = self._unsaturated_time = now
        self._sender_time = -math.inf
        self._unexplained_speed = None

    def disarm(self, reason: Reason, detail: str = "") -> None:
        """Cut the motors. The first reason, worded as `detail` if given, stands until arming."""
        if self.armed:
            self.reason, self.detail = reason, detail
            self.counts["disarms"] += 1

    def observe(self, now: float, state: Sequence[float]) -> int:
        """Take the state (x, y, yaw, tilt, tilt rate, speed, yaw rate); return its number."""
        self._check_time(now)
        state = [float(value) for value in state]
        if self.armed:
            self._check_state(now, state)
        self._state, self._state_time = state, now
        self.sequence += 1
        self._state_times[self.sequence] = now
        self._state_times.pop(self.sequence - self.limits.max_lag - 1, None)
        return self.sequence

    def receive(self, now: float, sequence: int, duties: Sequence[float], sender: int) -> bool:
        """Take the answer to state `sequence`; return False if it is dropped."""
        self._check_time(now)
        if sender != self._sender and now - self._sender_time <= self.limits.command_timeout:
            self._rival_time = now
            self.counts["foreign commands"] += 1
            self.disarm(Reason.SECOND_SENDER)
            return False
        self._sender, self._sender_time = sender, now
        if not all(map(math.isfinite, duties)):
            self.counts["non-finite commands"] += 1
            self.disarm(Reason.BAD_COMMAND)
            return False
        if sequence <= self._answered or sequence not in self._state_times:
            self.counts["stale commands"] += 1
            return False
        self._answered, self._answered_time = sequence, self._state_times[sequence]
        left, right = (max(-1.0, min(1.0, float(duty))) for duty in duties)
        self._duties = (left, right)
        if max(abs(left), abs(right)) < self.limits.saturation:
            self._unsaturated_time = now
        elif now - self._unsaturated_time > self.limits.saturation_time:
            self.disarm(Reason.SATURATED)
        return True

    def output(self, now: float) -> tuple[float, float]:
        """The duties for the motors: the newest good command, or zero when disarmed."""
        self._check_time(now)
        return self._duties if self.armed else OFF

    def _check_time(self, now: float) -> None:
        if self._state and now - self._state_time > self.limits.link_timeout:
            self.disarm(Reason.LINK_LOST)
        elif self._state_time - self._answered_time > self.limits.command_timeout:
            self.disarm(Reason.SILENT)

    def _check_state(self, now: float, state: Sequence[float]) -> None:
        limits = self.limits
        _, _, _, tilt, tilt_rate, speed, _ = state
        if not all(map(math.isfinite, state)):
            self.disarm(Reason.BAD_STATE)
        elif abs(tilt) >= FALL_TILT:
            self.disarm(Reason.FALL)
        elif abs(speed) > limits.max_speed:
            self.disarm(Reason.OVERSPEED)
        elif self._unexplained_speed is None:
            self._unexplained_speed = 0.0
        else:
            # Wheels in the air speed up without the lean that this takes on the ground.
            _, _, _, _, last_tilt_rate, last_speed, _ = self._state
            elapsed = now - self._state_time
            gained = speed - last_speed + limits.swing * (tilt_rate - last_tilt_rate)
            self._unexplained_speed *= math.exp(-elapsed / limits.lift_memory)
            self._unexplained_speed += gained - limits.lean * math.sin(tilt) * elapsed
            if abs(self._unexplained_speed) > limits.lift_speed:
                self.disarm(Reason.LIFTED)
