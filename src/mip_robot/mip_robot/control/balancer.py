"""Driving the robot from plain Python. The controller node runs this same class."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from doi_core.errors import InputError
from mip_robot.control.controllers import load_controller
from mip_robot.control.defaults import (
    MAX_SPEED,
    MAX_YAW_RATE,
    MOST_SPEED,
    MOST_YAW_RATE,
    PATH_SPEED,
)
from mip_robot.control.progress import Arrival, Blockage, Tolerance, retreat
from mip_robot.control.steering import Steering, Velocity
from mip_robot.control.tasks import Cruise, Follow, Park, Task, Waypoints, stopping_place
from mip_robot.control.traction import SkidControl
from mip_robot.description.file import load_robot
from mip_robot.state import DT, OFF, Pair, Pose, RobotState, checked_pose


class Balancer:
    """Turns states into commands. It has one task at a time, and the newest order wins.

    `robot` and `policy` are as for `mip up`. Call `step` every 10 ms. Orders may come at any time,
    also before the first step; one that cannot be taken raises an `InputError` that says why.
    """

    def __init__(
        self,
        robot: str | Path = "mip",
        policy: str | Path = "",
        *,
        lam: float = 0.0,
        max_speed: float = MAX_SPEED,
        max_yaw_rate: float = MAX_YAW_RATE,
        excitation: float = 0.0,
    ) -> None:
        if not (0 < max_speed <= MOST_SPEED and 0 < max_yaw_rate <= MOST_YAW_RATE):
            raise InputError(
                f"max_speed and max_yaw_rate must be above 0, and at most {MOST_SPEED:g} m/s"
                f" and {MOST_YAW_RATE:g} rad/s"
            )
        self._controller = load_controller(policy, robot, excitation)
        self._steering = Steering(self._controller.reach, Velocity(max_speed, max_yaw_rate))
        self._robot = load_robot(robot)
        self._memory, self._skids = self._controller.initial_memory(1), SkidControl(self._robot)
        self._steps = 0
        self._swaying = excitation > 0  # the test motion keeps it off its goal on purpose
        self.lam = lam
        self.tolerance = Tolerance()
        self.on_event: Callable[[str, str], None] = lambda kind, text: None
        """Called with `goal`, `drive`, `hold` or `blocked`, and the same in words."""
        self.state: RobotState | None = None  # the last finite one
        self.active = False  # armed and upright
        self.goal_count = 0
        self.halts = 0  # the times that it was held, blocked, restarted or freed of a restriction
        self._restriction = ""
        self.task: Task
        self._unplaced: bool  # the task is to park wherever the next state finds the robot
        self._keep_place("the controller started")

    @property
    def lam(self) -> float:
        """λ, from -1, gentle, to 1, brisk. It may be changed at any time."""
        return self._lam

    @lam.setter
    def lam(self, value: float) -> None:
        if not -1 <= value <= 1:
            raise InputError(f"lam must be a number from -1 to 1, not {value}")
        self._lam = value

    @property
    def now(self) -> float:
        """Seconds, counted in control steps, so that real time and lock step are alike."""
        return self._steps * DT

    @property
    def goal(self) -> Pose:
        return self.task.goal

    @property
    def errors(self) -> tuple[float, float]:
        """The distance [m] and the angle [rad] from the goal."""
        return self.known_state().pose.errors_from(self.goal)

    @property
    def status(self) -> str:
        """`driving`, `arrived`, `cancelled`, `blocked`, `fallen` or `disarmed`."""
        if not self.active:
            return "fallen" if self.state and self.state.fallen else "disarmed"
        if self._given_up and self.task.final:
            return self._given_up
        return "arrived" if self._arrival.arrived else "driving"

    def known_state(self) -> RobotState:
        if self.state is None:
            raise InputError("the robot has not reported its state yet")
        return self.state

    def go_to(self, x: float, y: float, yaw: float = 0.0) -> None:
        """Drive to this pose and park. Goals that come often and close together are followed."""
        goal = checked_pose(x, y, yaw)
        task = self.task
        if not (isinstance(task, Follow) and task.track.extend(self.now, goal)):
            self.begin(Follow(self.now, goal), "a goal came")
            self.on_event("goal", f"goal: {goal}")
            return
        if self.tolerance.excess(task.goal.errors_from(goal)) > 1:
            self._arrival, self._under_way = Arrival(self.now), True
        task.goal = goal

    def follow(self, poses: Sequence[Sequence[float]], speed: float = PATH_SPEED) -> None:
        """Drive through the poses (x, y, yaw) in order, and park at the last."""
        waypoints = [checked_pose(*pose) for pose in poses]
        if not (waypoints and 0 < speed < math.inf):
            raise InputError("a path needs at least one pose, and a finite speed above 0")
        task = self.task
        if not (isinstance(task, Waypoints) and task.poses == waypoints and self._under_way):
            self.begin(Waypoints(waypoints, speed), "a path came")
            self.on_event("goal", f"path of {len(waypoints)} poses")

    def drive(self, speed: float, yaw_rate: float = 0.0, seconds: float = math.inf) -> None:
        """Hold this speed [m/s] and yaw rate [rad/s] until the next order, or for `seconds`."""
        if not (math.isfinite(speed) and math.isfinite(yaw_rate)):
            raise InputError(f"the velocity ({speed}, {yaw_rate}) is not finite")
        if not seconds > 0:
            raise InputError(f"seconds must be above 0, not {seconds}")
        velocity, expiry = Velocity(speed, yaw_rate), self.now + seconds
        if isinstance(self.task, Cruise):
            self.task.renew(velocity, expiry)
            return
        self._check_may_drive()
        self._switch(Cruise(velocity, expiry), "a velocity came", self._cancellation)
        self.on_event("drive", "driving by velocity")

    def hold(self, cause: str = "told to hold") -> None:
        """Brake and keep balancing."""
        if self.state is None:
            self._keep_place(cause)
            return
        self._check_active()
        self.halts += 1
        self._switch(Park(stopping_place(self.state)), cause, self._cancellation or self._given_up)
        self.on_event("hold", cause)

    def begin(self, task: Task, cause: str) -> None:
        """Take on a task that leads to a goal. `cause` tells whoever waited for the last one."""
        self._check_may_drive()
        self._switch(task, cause)
        self._under_way = True

    def restrict(self, reason: str) -> None:
        """Brake, and refuse every drive with this reason until it is empty again."""
        if reason and not self._restriction and (self.active or self.state is None):
            self.hold(reason)
        self.halts += bool(self._restriction and not reason)  # so that no refused stream starts now
        self._restriction = reason

    def restart(self) -> None:
        """Forget the task and all that the policy has learned, as when the motors start anew."""
        self._forget()
        self.goal_count += bool(self.goal_count)
        self.halts += 1
        self._keep_place("the robot was reset or armed anew")

    def lose_contact(self) -> None:
        """No more states are coming."""
        self.active = False
        self.task, self.cause = Park(self.goal), "the robot stopped reporting"

    def step(self, state: Sequence[float], armed: bool = True, elapsed_steps: int = 1) -> Pair:
        """The left and right command for a `RobotState` or its seven numbers.

        By `motors.kind`, they are duties from -1 to 1, N·m or rad/s. Positive drives forward.
        They are zero if the state is not finite, or the robot has fallen or is not `armed`.
        Once it is upright and armed again, it starts afresh and keeps its place.
        """
        state = _as_state(state)
        if not state.finite:
            return OFF
        was_off = self.state is not None and not self.active
        self.state, self.active = state, armed and not state.fallen
        self._steps += elapsed_steps
        if not self.active:
            self.task = Park(state.pose)
            self.cause = "the robot fell" if state.fallen else "the robot was disarmed"
            return OFF
        if was_off:
            self.restart()
        if self._unplaced:
            self.task, self._unplaced = Park(state.pose), False

        aim = self._aim(state)
        state, lam = self._skids.correct(state, self.lam)
        view = self._steering.view(state, aim)
        commands, self._memory = self._controller.step([view], self._memory, lam)
        left, right = commands[0].tolist()
        if not math.isfinite(left + right):  # an absurd state must not poison the memory
            self._forget()
            return OFF
        return left, right

    def _aim(self, state: RobotState) -> Pose | Velocity:
        """Advance the task, and judge how it goes."""
        leg = self.task.leg
        aim = self.task.aim(self.now, state)
        if self.task.leg != leg:
            self.begin(self.task, self.cause)
            self.on_event("goal", f"goal: {self.goal}")
        self._arrival.update(self.now, self.errors, self.tolerance, self.task.final)
        if not isinstance(self.task, Cruise):
            self._under_way = not self.task.final or (self._under_way and not self._arrival.arrived)
        if not self._swaying and self._blockage.update(self.now, state, aim, self._under_way):
            self._forget()  # the policy took the obstacle's force for a tilted sensor
            self.halts += 1
            self._switch(
                Park(retreat(state.pose, aim)), "blocked: something is in the way", "blocked"
            )
            self.on_event("blocked", self.cause)
            return self.goal
        return aim

    @property
    def _cancellation(self) -> str:
        return "cancelled" if self._under_way else ""

    def _switch(self, task: Task, cause: str, given_up: str = "") -> None:
        self.goal_count += 1
        self._set_task(task, cause, given_up)

    def _keep_place(self, cause: str) -> None:
        self._set_task(Park(self.state.pose if self.state else Pose()), cause)
        self._unplaced = True

    def _set_task(self, task: Task, cause: str, given_up: str = "") -> None:
        self.task, self.cause = task, cause
        self._given_up = given_up  # the status that tells what became of the last goal
        self._under_way = False  # to a goal that it has not reached yet
        self._unplaced = False
        self._arrival, self._blockage = Arrival(self.now), Blockage()

    def _forget(self) -> None:
        self._memory, self._skids = self._controller.initial_memory(1), SkidControl(self._robot)
        self._steering.reset()

    def _check_active(self) -> None:
        """A robot that is not armed takes no order, lest it drive off when armed."""
        if self.state is not None and not self.active:
            raise InputError(
                "the robot has fallen" if self.state.fallen else "the robot is disarmed"
            )

    def _check_may_drive(self) -> None:
        self._check_active()
        if self._restriction:
            raise InputError(self._restriction)


def _as_state(values: Sequence[float]) -> RobotState:
    try:
        return RobotState._make(map(float, values))
    except (TypeError, ValueError):
        names = ", ".join(RobotState._fields)
        raise InputError(f"a state needs one number for each of {names}") from None
