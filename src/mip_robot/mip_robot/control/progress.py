"""Judging whether the robot has arrived, and how an action ends."""

import math
from enum import Enum
from typing import NamedTuple

from doi_core.errors import InputError
from mip_robot.control.balancer import Pilot
from mip_robot.control.tasks import Task

_DWELL = 0.5  # [s] within the tolerances, so that driving through the goal does not count
_SLACK = 1.5  # of the tolerances, once arrived


class Tolerance(NamedTuple):
    position: float  # [m]
    yaw: float  # [rad]


class Arrival:
    """Watches the pilot's present goal. Call `update` after each step."""

    def __init__(self, pilot: Pilot) -> None:
        self._pilot = pilot
        self._goal_count = pilot.goal_count
        self._outside_time = pilot.now

    @property
    def arrived(self) -> bool:
        pilot = self._pilot
        return pilot.goal_count == self._goal_count and pilot.now - self._outside_time >= _DWELL

    def update(self, tolerance: Tolerance) -> None:
        pilot = self._pilot
        distance, angle = pilot.errors
        excess = max(distance / tolerance.position, abs(angle) / tolerance.yaw)
        same_goal = pilot.goal_count == self._goal_count
        if excess > (_SLACK if self.arrived else 1) or not (
            same_goal and pilot.task.final and pilot.active
        ):
            self._goal_count, self._outside_time = pilot.goal_count, pilot.now

    @property
    def status(self) -> str:
        if not self._pilot.active:
            return "fallen" if self._pilot.fallen else "disarmed"
        return "arrived" if self.arrived else "driving"


class Outcome(Enum):
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELLED = "cancelled"


class Errand:
    """A task whose end someone waits for: on arrival or, with no tolerance, when it is final."""

    def __init__(
        self, pilot: Pilot, task: Task, tolerance: Tolerance | None = None, timeout: float = 0.0
    ) -> None:
        if not all(0 <= value < math.inf for value in (timeout, *(tolerance or ()))):
            raise InputError("tolerances and the time-out must be finite and not negative")
        self.errors = pilot.errors
        pilot.begin(task, "another action came")
        self._pilot, self._task, self._tolerance = pilot, task, tolerance
        self._arrival = Arrival(pilot)
        self._start, self._timeout = pilot.now, timeout or math.inf

    @property
    def elapsed(self) -> float:
        return self._pilot.now - self._start

    def update(self, cancel: bool = False) -> tuple[Outcome, str] | None:
        """How it ended and why, once it has. Giving up brakes the robot."""
        pilot = self._pilot
        if pilot.task is not self._task:
            return Outcome.ABORTED, pilot.cause
        self.errors = pilot.errors
        if self._tolerance:
            self._arrival.update(self._tolerance)
        if cancel:
            pilot.hold()
            return Outcome.CANCELLED, "cancelled"
        if self._arrival.arrived if self._tolerance else self._task.final:
            return Outcome.SUCCEEDED, "arrived" if self._tolerance else "finished"
        if self.elapsed >= self._timeout:
            pilot.hold()
            return Outcome.ABORTED, f"not there after {self._timeout:g} s"
        return None
