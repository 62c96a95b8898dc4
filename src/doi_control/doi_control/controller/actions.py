"""The DriveToPose and DriveCourse actions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from doi_control.controller.inputs import Refuse, read_path
from doi_core.errors import InputError
from doi_msgs.action import DriveCourse, DriveToPose
from doi_ros import poses, topics
from mip_robot.control.awaited import AwaitedTask, Ending
from mip_robot.control.balancer import Balancer
from mip_robot.control.frames import Frames
from mip_robot.control.progress import Tolerance
from mip_robot.control.tasks import Course, Park

_FEEDBACK_PERIOD = 0.1  # [s]


class _Running:
    def __init__(self, action: Any, handle: ServerGoalHandle, awaited: AwaitedTask) -> None:
        self.action, self.handle, self.awaited = action, handle, awaited
        self.ended = Future()
        self.feedback_time = -math.inf


class Actions:
    """Every goal is accepted, and a bad one is then aborted, because only a result can say why."""

    def __init__(self, node: Node, balancer: Balancer, frames: Frames, refuse: Refuse) -> None:
        self._balancer, self._frames, self._refuse = balancer, frames, refuse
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
            awaited = running.awaited
            ending = awaited.update(running.handle.is_cancel_requested)
            if ending:
                self._running.remove(running)
                running.ended.set_result(ending)
            elif awaited.elapsed >= running.feedback_time + _FEEDBACK_PERIOD:
                running.feedback_time = awaited.elapsed
                feedback = running.action.Feedback(elapsed=awaited.elapsed)
                feedback.distance, feedback.yaw_error = awaited.errors
                running.handle.publish_feedback(feedback)

    def _start_pose(self, goal: DriveToPose.Goal) -> AwaitedTask:
        pose = poses.from_message(goal.pose.pose)
        task = Park(*self._frames.to_odom(goal.pose.header.frame_id, [pose]))
        usual = self._balancer.tolerance
        tolerance = Tolerance(
            goal.position_tolerance or usual.position, goal.yaw_tolerance or usual.yaw
        )
        return AwaitedTask(self._balancer, task, tolerance, goal.timeout)

    def _start_course(self, goal: DriveCourse.Goal) -> AwaitedTask:
        if not 0.01 <= goal.seconds_each < math.inf:
            raise InputError(f"seconds_each must be at least 0.01, not {goal.seconds_each}")
        task = Course(self._frames.to_odom(*read_path(goal.path)), goal.seconds_each)
        return AwaitedTask(self._balancer, task)

    async def _execute(
        self, action: Any, start: Callable[[Any], AwaitedTask], handle: ServerGoalHandle
    ) -> Any:
        result = action.Result()
        try:
            running = _Running(action, handle, start(handle.request))
        except InputError as error:
            ending, result.message = Ending.ABORTED, f"refused: {error}"
            self._refuse("action", error)
        else:
            self._running.append(running)
            ending, result.message = await running.ended
            result.distance, result.yaw_error = running.awaited.errors
        finish = {Ending.SUCCEEDED: handle.succeed, Ending.CANCELLED: handle.canceled}
        finish.get(ending, handle.abort)()
        return result
