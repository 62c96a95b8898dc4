"""Everything that the controller node decides, without ROS."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from doi_core.errors import InputError
from mip_robot.control.steering import Cruising, Parking, Velocity
from mip_robot.control.tasks import Drive, Follow, Park, Task, Waypoints, stopping_place
from mip_robot.state import FALL_TILT, OFF, Pose, wrap

if TYPE_CHECKING:
    from doi_core.controller import Controller

TOP_VELOCITY = Velocity(0.8, 3.0)


class Pilot:
    """Turns states into duties. It has one task at a time, and the newest order wins.

    Its clock `now` counts control steps, so it acts alike in real time and in lock step.
    """

    def __init__(self, controller: "Controller", top_velocity: Velocity = TOP_VELOCITY) -> None:
        self.task: Task = Park(Pose())
        self.cause = ""  # of the present task
        self.goal_count = 0
        self.state: np.ndarray | None = None  # the last finite one
        self.active = False  # armed and upright
        self._controller, self._top_velocity = controller, top_velocity
        self._episode = self._sequence = self._steps = 0
        self._memory = controller.initial_memory(1)
        self._parking = Parking(controller.reach)
        self._cruising: Cruising | None = None

    @property
    def now(self) -> float:
        return self._steps * self._controller.dt

    @property
    def pose(self) -> Pose:
        return Pose(*map(float, self._known_state()[:3]))

    @property
    def fallen(self) -> bool:
        return self.state is not None and bool(abs(self.state[3]) >= FALL_TILT)

    @property
    def errors(self) -> tuple[float, float]:
        """The distance [m] and the angle [rad] from the goal."""
        pose, goal = self.pose, self.task.goal
        return pose.distance_to(goal), wrap(pose.yaw - goal.yaw)

    def step(
        self, values: Sequence[float], sequence: int, episode: int, armed: bool, lam: float
    ) -> tuple[float, float]:
        """The duties for a state. They are zero if it is disarmed, fallen or not finite."""
        if not math.isfinite(sum(values)):
            return OFF
        first = self.state is None
        restarted = episode != self._episode or sequence < self._sequence
        self._steps += 1 if restarted or first else sequence - self._sequence
        self._episode, self._sequence = episode, sequence
        state = self.state = np.array(values, float)
        was_active, self.active = self.active, armed and not self.fallen
        if not self.active:
            self.task = Park(self.pose)
            self.cause = "the robot fell" if self.fallen else "the robot was disarmed"
            return OFF
        if (restarted or not was_active) and not (first and self.goal_count):
            self._start_afresh()

        commands, self._memory = self._controller.step(self._view(state)[None], self._memory, lam)
        left, right = commands[0].tolist()
        if not math.isfinite(left + right):  # an absurd state must not poison the memory
            self._memory = self._controller.initial_memory(1)
            return OFF
        return left, right

    def lose_contact(self) -> None:
        """No more states are coming."""
        self.active = False
        self.task, self.cause = Park(self.task.goal), "the robot stopped reporting"

    def begin(self, task: Task, cause: str) -> None:
        """Replace the task. A robot that is not armed takes none, lest it drive off when armed."""
        if self.state is not None and not self.active:
            raise InputError(f"the robot {'has fallen' if self.fallen else 'is disarmed'}")
        self.task, self.cause = task, cause
        self.goal_count += 1

    def go(self, goal: Pose) -> bool:
        """Take a goal from a topic. Returns False for the present one, repeated or moved on."""
        if isinstance(self.task, Follow) and self.task.track.extend(self.now, goal):
            return False
        self.begin(Follow(self.now, goal), "a goal came")
        return True

    def follow_path(self, poses: Sequence[Pose], speed: float) -> bool:
        """Take a path. Returns False for a repeat of the present one."""
        if isinstance(self.task, Waypoints) and self.task.poses == poses:
            return False
        self.begin(Waypoints(self.now, self.pose, poses, speed), "a path came")
        return True

    def drive(self, velocity: Velocity) -> None:
        if not all(map(math.isfinite, velocity)):
            raise InputError(f"{tuple(velocity)} is not finite")
        if isinstance(self.task, Drive):
            self.task.renew(self.now, velocity)
        else:
            self.begin(Drive(self.now, velocity, self._known_state()), "a velocity came")

    def hold(self) -> None:
        """Brake and keep balancing."""
        self.begin(Park(stopping_place(self._known_state())), "told to hold")

    def _known_state(self) -> np.ndarray:
        if self.state is None:
            raise InputError("the robot has not reported its state yet")
        return self.state

    def _start_afresh(self) -> None:
        self._memory = self._controller.initial_memory(1)
        self._cruising = None
        self.task, self.cause = Park(self.pose), "the robot was reset or armed anew"
        self.goal_count += bool(self.goal_count)

    def _view(self, state: np.ndarray) -> np.ndarray:
        leg = self.task.leg
        aim = self.task.aim(self.now, state)
        self.goal_count += self.task.leg != leg
        if isinstance(aim, Pose):
            self._cruising = None
            return self._parking.view(state, aim)
        if self._cruising is None:
            self._cruising = Cruising(self._controller.reach, self._controller.dt, state)
        top = self._top_velocity  # scale both parts alike, which keeps the curve
        excess = max(1.0, abs(aim.speed) / top.speed, abs(aim.yaw_rate) / top.yaw_rate)
        return self._cruising.view(state, Velocity(aim.speed / excess, aim.yaw_rate / excess))
