"""The one state machine that decides whether commands reach the motors.

Whoever owns the motors feeds it, with times in seconds on any clock that never runs backwards:

    sequence = arming.observe(now, state)            # for each state, before publishing it
    arming.receive(now, sequence, commands, sender)  # for each command
    left, right = arming.output(now)                 # whenever the motors are written
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum

from mip_robot.control.hazards import ArmingLimits, LiftDetector
from mip_robot.description.file import Robot
from mip_robot.state import OFF, Pair, RobotState, limited

_STAND_IT_UP = "Hold it upright, and run `mip arm`."


class Reason(Enum):
    """Why the motors are off, and what to do about it."""

    START = "not armed yet", _STAND_IT_UP
    STOPPED = "stopped on request", _STAND_IT_UP
    FALL = "the robot fell", _STAND_IT_UP
    OVERSPEED = "the wheels ran too fast", _STAND_IT_UP
    LIFTED = "the robot was lifted", f"Put it down. {_STAND_IT_UP}"
    SATURATED = "the command stayed at its limit", f"Free the wheels. {_STAND_IT_UP}"
    LINK_LOST = "the link to the robot was lost", f"Check its cable and power. {_STAND_IT_UP}"
    SILENT = "the controller fell silent", f"Check that it runs. {_STAND_IT_UP}"
    BAD_COMMAND = "a command was not finite", f"Check the controller. {_STAND_IT_UP}"
    BAD_STATE = "the state was not finite", f"Run `mip check`. {_STAND_IT_UP}"
    BATTERY = "the battery is empty, or switched off", f"Charge it or switch it on. {_STAND_IT_UP}"
    FAULT = "the robot reported a fault", f"Mend that. {_STAND_IT_UP}"

    def __init__(self, text: str, advice: str) -> None:
        self.text, self.advice = text, advice


class Arming:
    """Starts disarmed, disarms on any hazard, and never arms itself.

    A gap in the states or commands stops the motors at once, but disarms only if it lasts or the
    robot tips over meanwhile. The commands of one sender count, and those of others are dropped.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self.limits = robot, ArmingLimits.of(robot)
        self.reason: Reason | None = Reason.START
        self.detail = ""
        self.sequence = 0
        self.episode = 0
        self.answered = 0  # the newest state that has a command
        self.sender: int | None = None
        self.counts: Counter[str] = Counter()  # for diagnostics
        self._state = RobotState()
        self._state_time = -math.inf
        self._state_times: dict[int, float] = {}  # of the states that may still be answered
        self._answered_time = self._unsaturated_time = -math.inf
        self._commands = OFF
        self._gap: Reason | None = None  # what keeps the motors off for now
        self._lift = LiftDetector(robot)

    @property
    def armed(self) -> bool:
        return self.reason is None

    @property
    def explanation(self) -> str:
        """Why it is disarmed, or nothing."""
        return "" if self.reason is None else self.detail or self.reason.text

    @property
    def summary(self) -> str:
        return "armed" if self.armed else f"disarmed: {self.explanation}"

    def arm(self, now: float) -> str | None:
        """Arm and begin a new episode, also if it is armed. Returns None, or why it refuses."""
        if self.armed:
            self.episode += 1
            return None
        limits, state = self.limits, self._state
        if now - self._state_time > limits.link_timeout:
            return "the robot is not reporting its state"
        if not state.finite:
            return Reason.BAD_STATE.text
        if abs(state.tilt) > limits.arm_tilt:
            return (
                f"the robot leans {math.degrees(state.tilt):.0f}°; "
                f"hold it within {math.degrees(limits.arm_tilt):.0f}° of upright"
            )
        if abs(state.speed) > limits.arm_speed:
            return f"the wheels run at {state.speed:.1f} m/s; the limit is {limits.arm_speed} m/s"
        if now - self._answered_time > limits.command_timeout:
            return "no controller is answering"
        self._begin_episode(now)
        return None

    def begin(self, now: float) -> None:
        """Arm without the checks, as a simulator does when it has placed the robot itself."""
        if now - self._answered_time > self.limits.command_timeout:
            self.sender = None
        self._begin_episode(now)

    def disarm(self, reason: Reason, detail: str = "") -> None:
        """Cut the motors. The first reason, worded as `detail` if given, stands until arming."""
        if self.armed:
            self.reason, self.detail = reason, detail
            self.counts["disarms"] += 1

    def observe(self, now: float, state: Sequence[float]) -> int:
        """Take a new state, and return its number."""
        self._check_time(now)
        elapsed = min(now - self._state_time, self.limits.longest_gap)
        self._state, self._state_time = RobotState._make(map(float, state)), now
        if self.armed and (hazard := self._hazard(elapsed)):
            self.disarm(hazard)
        self.sequence += 1
        self._state_times[self.sequence] = now
        self._state_times.pop(self.sequence - self.limits.max_lag - 1, None)
        return self.sequence

    def receive(self, now: float, sequence: int, commands: Sequence[float], sender: int) -> bool:
        """Take the answer to state `sequence`; return False if it is dropped."""
        self._check_time(now)
        vacant = not self.armed and now - self._answered_time > self.limits.longest_gap
        if self.sender not in (sender, None) and not vacant:
            self.counts["foreign commands"] += 1
            return False
        if not all(map(math.isfinite, commands)):
            self.counts["non-finite commands"] += 1
            self.disarm(Reason.BAD_COMMAND)
            return False
        if sequence <= self.answered or sequence not in self._state_times:
            self.counts["stale commands"] += 1
            return False
        self.sender = sender
        self.answered, self._answered_time = sequence, self._state_times[sequence]
        most = self.limits.max_command
        left, right = (limited(float(command), most) for command in commands)
        self._commands = (left, right)
        if max(abs(left), abs(right)) < self.limits.saturation * most:
            self._unsaturated_time = now
        elif now - self._unsaturated_time > self.limits.saturation_time:
            self.disarm(Reason.SATURATED)
        if self._gap and now - self._answered_time <= self.limits.command_timeout:
            self._gap = None
        return True

    def output(self, now: float) -> Pair:
        """The commands for the motors: the newest good command, or zero."""
        self._check_time(now)
        return self._commands if self.armed and not self._gap else OFF

    def interrupt(self, reason: Reason) -> None:
        """The motors have stopped for want of commands. The next good one starts them again."""
        if self.armed and not self._gap:
            self._gap = reason
            self.counts["gaps"] += 1

    def _begin_episode(self, now: float) -> None:
        self.reason = self._gap = None
        self.episode += 1
        self._commands = OFF
        self._state_times.clear()  # answers to earlier states were meant for the last episode
        self._answered_time = self._unsaturated_time = now
        self._lift = LiftDetector(self._robot)

    def _check_time(self, now: float) -> None:
        limits = self.limits
        if self.sequence and now - self._state_time > limits.link_timeout:
            self.interrupt(Reason.LINK_LOST)
        elif self._state_time - self._answered_time > limits.command_timeout:
            self.interrupt(Reason.SILENT)
        if self._gap and now - self._answered_time > limits.longest_gap:
            self.disarm(self._gap)

    def _hazard(self, elapsed: float) -> Reason | None:
        state = self._state
        if not state.finite:
            return Reason.BAD_STATE
        if self._gap and abs(state.tilt) > self.limits.resume_tilt:
            return self._gap
        if state.fallen:
            return Reason.FALL
        if abs(state.speed) > self.limits.max_speed:
            return Reason.OVERSPEED
        return Reason.LIFTED if self._lift.update(state, elapsed) else None
