"""A task whose end someone waits for, as in a ROS action."""

import math
from enum import Enum

from doi_core.errors import InputError
from mip_robot.control.balancer import Balancer
from mip_robot.control.progress import Arrival, Tolerance
from mip_robot.control.tasks import Task


class Ending(Enum):
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELLED = "cancelled"


class AwaitedTask:
    """It succeeds on arrival or, with no `tolerance`, when the task is final."""

    def __init__(
        self,
        balancer: Balancer,
        task: Task,
        tolerance: Tolerance | None = None,
        timeout: float = 0.0,
    ) -> None:
        if not all(0 <= value < math.inf for value in (timeout, *(tolerance or ()))):
            raise InputError("tolerances and the time-out must be finite and not negative")
        balancer.known_state()
        balancer.begin(task, "another action came")
        balancer.on_event("goal", f"goal: {task.goal}")
        self.errors = balancer.errors
        self._balancer, self._task, self._tolerance = balancer, task, tolerance
        self._arrival = Arrival(balancer.now)
        self._start, self._timeout = balancer.now, timeout or math.inf

    @property
    def elapsed(self) -> float:
        return self._balancer.now - self._start

    def update(self, cancel: bool = False) -> tuple[Ending, str] | None:
        """How it ended and why, once it has. Call it after each step. Giving up brakes."""
        balancer = self._balancer
        if balancer.task is not self._task:
            return Ending.ABORTED, balancer.cause
        self.errors = balancer.errors
        if self._tolerance:
            self._arrival.update(balancer.now, self.errors, self._tolerance)
        if cancel:
            balancer.hold("cancelled")
            return Ending.CANCELLED, balancer.cause
        if self._arrival.arrived if self._tolerance else self._task.final:
            return Ending.SUCCEEDED, "arrived" if self._tolerance else "finished"
        if self.elapsed >= self._timeout:
            balancer.hold(f"not there after {self._timeout:g} s")
            return Ending.ABORTED, balancer.cause
        return None
