"""The DriveToPose and DriveCourse actions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from doi_control.controller.inputs import read_path
from doi_core.errors import InputError
from doi_msgs.action import DriveCourse, DriveToPose
from doi_ros import poses, topics
from mip_robot.control.balancer import Pilot
from mip_robot.control.orders import Frames
from mip_robot.control.progress import Errand, Outcome, Tolerance
from mip_robot.control.tasks import Course, Park

_FEEDBACK_PERIOD = 0.1  # [s]


class _Running:
    def __init__(self, action: Any, handle: ServerGoalHandle, errand: Errand) -> None:
        self.action, self.handle, self.errand = action, handle, errand
        self.ended = Future()
        self.feedback_time = -math.inf


class Actions:
    """Every goal is accepted, and a bad one is then aborted, because only a result can say why."""

    def __init__(
        self, node: Node, pilot: Pilot, frames: Frames, tolerance: Callable[[], Tolerance]
    ) -> None:
        self._pilot, self._frames, self._tolerance = pilot, frames, tolerance
        self._log = node.get_logger()
        self._running: list[_Running] = []
        for action, name, start in (
            (DriveToPose, topics.DRIVE_TO_POSE, self._start_pose),
            (DriveCourse, topics.DRIVE_COURSE, self._start_course),
        ):
            execute = partial(self._execute, action, start)
            ActionServer(
                node,
                action,
                name,
                execute,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=60,
            )

    def update(self) -> None:
        """Call after each step."""
        for running in self._running.copy():
            errand = running.errand
            ending = errand.update(running.handle.is_cancel_requested)
            if ending:
                self._running.remove(running)
                running.ended.set_result(ending)
            elif errand.elapsed >= running.feedback_time + _FEEDBACK_PERIOD:
                running.feedback_time = errand.elapsed
                feedback = running.action.Feedback(elapsed=errand.elapsed)
                feedback.distance, feedback.yaw_error = errand.errors
                running.handle.publish_feedback(feedback)

    def _start_pose(self, goal: DriveToPose.Goal) -> Errand:
        pose = poses.from_message(goal.pose.pose)
        task = Park(*self._frames.to_odom(goal.pose.header.frame_id, [pose]))
        usual = self._tolerance()
        tolerance = Tolerance(
            goal.position_tolerance or usual.position, goal.yaw_tolerance or usual.yaw
        )
        return Errand(self._pilot, task, tolerance, goal.timeout)

    def _start_course(self, goal: DriveCourse.Goal) -> Errand:
        if not 0.01 <= goal.seconds_each < math.inf:
            raise InputError(f"seconds_each must be at least 0.01, not {goal.seconds_each}")
        task = Course(self._frames.to_odom(*read_path(goal.path)), goal.seconds_each)
        return Errand(self._pilot, task)

    async def _execute(
        self, action: Any, start: Callable[[Any], Errand], handle: ServerGoalHandle
    ) -> Any:
        result = action.Result()
        try:
            running = _Running(action, handle, start(handle.request))
        except InputError as error:
            outcome, result.message = Outcome.ABORTED, f"refused: {error}"
            self._log.warning(f"action {result.message}")
        else:
            self._running.append(running)
            outcome, result.message = await running.ended
            result.distance, result.yaw_error = running.errand.errors
        finish = {Outcome.SUCCEEDED: handle.succeed, Outcome.CANCELLED: handle.canceled}
        finish.get(outcome, handle.abort)()
        return result
