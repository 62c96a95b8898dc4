"""What the robot is doing, in words, from the newest of its messages."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

from doi_control.viewer.history import Feed, History
from doi_msgs.msg import Event, Motors, Status
from doi_ros import states

SILENCE = 1.0  # [s] after which the robot or the controller counts as gone
MOTORS_SILENCE = 2.5  # [s]; that message comes only once a second
FOREIGN_LAG = 10.0  # [s] behind the newest state
MAX_TEXT = 400  # characters of a text from ROS
MAX_NOTICES = 20
ABSURD = 1e9  # no number of a robot's is this large

_TITLES_BY_CAUSE = {
    Motors.START: "Not armed",
    Motors.STOPPED: "Power cut",
    Motors.FALL: "Fallen",
    Motors.LIFTED: "Lifted",
    Motors.BATTERY: "Battery empty or off",
}
_TASK_EVENTS = (Event.GOAL, Event.DRIVE, Event.HOLD, Event.BLOCKED)
_SEE_TERMINAL = "The terminal of `mip up` may say why."


@dataclass(frozen=True)
class Headline:
    """What stays at the top of the page. The robot takes no drives while the tone is `trouble`."""

    tone: Literal["calm", "moving", "good", "warning", "trouble"]
    title: str
    reason: str = ""
    advice: str = ""


class Situation:
    """Takes doi_msgs messages, with the time [s] on a steady clock at which they came."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.notices = Feed(MAX_NOTICES)  # the controller's refusals, whoever gave the order
        self.interruptions = 0  # counts what must end a drive by stick: holds, blocks, armings
        self.state: Any = None
        self.command: Any = None
        self._status: Any = None
        self._motors: Any = None
        # The Events that began the last two tasks. A status can still be that of the older.
        self._tasks: deque[Any] = deque(maxlen=2)
        self._goal: tuple[float, float, float] | None = None  # that of the newest command
        self._goal_moves = False
        self._state_time = self._status_time = self._motors_time = -math.inf

    def is_foreign(self, message: Any, now: float) -> bool:
        """Whether it is from long before the robot that is reporting, as a replayed bag's are."""
        if not self.reporting(now):
            return False
        lag = states.seconds(self.state.header.stamp) - states.seconds(message.header.stamp)
        return lag > FOREIGN_LAG

    def add_state(self, state: Any, now: float) -> None:
        if not _sane(*states.from_message(state)):
            return
        last, self.state, self._state_time = self.state, state, now
        if last is not None and (state.episode != last.episode or state.sequence < last.sequence):
            self.history.trail.rows.clear()
            self.interruptions += 1
        self.history.add_state(state)

    def add_command(self, command: Any, now: float) -> None:
        goal = command.goal_x, command.goal_y, command.goal_yaw
        if _sane(command.left, command.right, command.lam, *goal):
            self.command, self._goal, self._goal_moves = command, goal, goal != self._goal
            self.history.add_command(command)

    def add_status(self, status: Any, now: float) -> None:
        self._status, self._status_time = status, now

    def add_motors(self, motors: Any, now: float) -> None:
        self._motors, self._motors_time = motors, now

    def add_event(self, event: Any, now: float) -> None:
        if event.kind in _TASK_EVENTS:
            self._tasks.append(event)
        if event.kind in (Event.HOLD, Event.BLOCKED):
            self.interruptions += 1
        if event.kind == Event.REFUSED:
            self.notices.add(sentence(event.text))

    def reporting(self, now: float) -> bool:
        return now - self._state_time <= SILENCE

    def surely_disarmed(self, now: float) -> bool:
        return self.reporting(now) and not self.state.armed

    @property
    def goal(self) -> tuple[float, float, float] | None:
        """The goal that somebody asked for. The place where the robot merely stands is none."""
        if self._task_kind != Event.GOAL:
            return None
        return self._goal if self._status.status in (Status.DRIVING, Status.ARRIVED) else None

    def headline(self, now: float) -> Headline:
        """The gravest thing that is true."""
        motors = self._motors if now - self._motors_time <= MOTORS_SILENCE else None
        unplugged = motors and motors.cause in (Motors.LINK_LOST, Motors.START, Motors.FAULT)
        if not self.reporting(now) and not unplugged:
            advice = f"Check its cable and its battery. {_SEE_TERMINAL}"
            return Headline("trouble", "No robot", "The robot is not reporting.", advice)
        if motors and (not motors.armed or motors.battery_low):
            fallen = self.state and states.from_message(self.state).fallen
            title = _TITLES_BY_CAUSE.get(motors.cause, "Fallen" if fallen else "Motors off")
            if motors.armed:
                title = "Battery low"
            elif not self.reporting(now):
                title = "Robot not connected"
            return Headline("trouble", title, sentence(motors.reason), sentence(motors.advice))
        if now - self._status_time > SILENCE:
            reason = "The controller is not answering."
            return Headline("trouble", "No controller", reason, _SEE_TERMINAL)
        if not self.state.armed or self._status.status in (Status.DISARMED, Status.FALLEN):
            advice = "Stand the robot up and run `mip arm`."
            return Headline("trouble", "Motors off", "The robot is not armed.", advice)
        return self._progress()

    @property
    def _task_kind(self) -> str | None:
        """None if nothing has been asked of the robot since its start, arming or reset.

        The last two raise the controller's goal count, and have no event.
        """
        kinds = {task.goal_count: task.kind for task in self._tasks}
        return kinds.get(self._status.goal_count) if self._status else None

    def _progress(self) -> Headline:
        status, task = self._status.status, self._task_kind
        if status == Status.BLOCKED:
            reason = "Something was in its way, so it gave up."
            return Headline("warning", "Blocked", reason, "Clear the way, or drive elsewhere.")
        if status == Status.CANCELLED or task == Event.HOLD:
            return Headline("calm", "Holding", "Braked. It keeps balancing where it stops.")
        if task == Event.GOAL:
            gap = f"{100 * self._status.distance:.0f} cm"
            turn = f"{abs(math.degrees(self._status.yaw_error)):.0f}°"
            reason = f"{gap} and {turn} from the goal."
            if status == Status.ARRIVED:
                return Headline("good", "Arrived", reason)
            return Headline("moving", "Driving", reason)
        if task == Event.DRIVE and self._goal_moves:  # It stays put once the velocities end.
            return Headline("moving", "Driving", "By stick, keys or `cmd_vel`.")
        return Headline("calm", "Balancing", "It has no goal, and keeps its place.")


def sentence(text: str) -> str:
    """A text from ROS, with a capital, a full stop and a bounded length."""
    text = text[:MAX_TEXT].strip()
    if not text:
        return ""
    return text[0].upper() + text[1:] + ("" if text[-1] in ".!?" else ".")


def _sane(*values: float) -> bool:
    return all(abs(value) < ABSURD for value in values)  # which NaN is not
