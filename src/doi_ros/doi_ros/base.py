"""The ROS side of whoever owns the motors: the simulator, or the bridge to a real robot."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_srvs.srv import Trigger

from doi_msgs.msg import Command, State
from doi_ros import topics
from doi_ros.diagnostics import ERROR, OK, WARN, Report, publish_diagnostics
from doi_ros.parameters import Parameters
from doi_ros.picture import Picture
from doi_ros.settings import FRAME_PREFIX, MAP_IS_ODOM
from mip_robot.control.arming import Arming, Limits, Reason
from mip_robot.description.file import Robot


class MobileBase:
    """Publishes states, and feeds commands and the arm and stop services to `arming`.

    `on_command` is called whenever `arming.output` may have changed. `veto` may give a reason not
    to arm. `diagnostics` adds values to the report. The callbacks hold `lock`.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        clock: Callable[[], float] = time.monotonic,
        on_command: Callable[[], None] = lambda: None,
        veto: Callable[[], str | None] = lambda: None,
        diagnostics: Callable[[], Mapping[str, Any]] = dict,
        limits: Limits | None = None,
        lock: AbstractContextManager | None = None,
    ) -> None:
        self.arming = Arming(limits or Limits.of(robot))
        self.answered = 0  # the state that the last command answered, even a dropped one
        self._node, self._clock, self._lock = node, clock, lock or nullcontext()
        self._on_command, self._veto, self._diagnostics = on_command, veto, diagnostics
        self._logged = self.arming.summary
        parameters = Parameters(node, FRAME_PREFIX, MAP_IS_ODOM)
        self._prefix = parameters["frame_prefix"]
        self._picture = Picture(node, robot, self._prefix, parameters["map_is_odom"])
        self._state: list[float] = []
        self._message = State()
        self._message.header.frame_id = self.frame("odom")
        self._states = node.create_publisher(State, topics.STATE, topics.LOOP_PUBLISHER)
        self.commands = node.create_subscription(
            Command, topics.COMMAND, self._receive, topics.LOOP_SUBSCRIBER
        )
        node.create_service(Trigger, topics.ARM, self._arm)
        node.create_service(Trigger, topics.STOP, self._stop)
        publish_diagnostics(node, self._report)

    def frame(self, name: str) -> str:
        return self._prefix + name

    def publish(
        self,
        state: Sequence[float],
        stamp: Time | None = None,
        wheel_angles: Sequence[float] | None = None,
    ) -> None:
        """Publish a new state: x, y, yaw, tilt, tilt rate, speed, yaw rate."""
        message = self._message
        self._state = [float(value) for value in state]
        message.sequence = self.arming.observe(self._clock(), self._state)
        message.x, message.y, message.yaw, message.tilt = self._state[:4]
        message.tilt_rate, message.speed, message.yaw_rate = self._state[4:]
        self.repeat(stamp, wheel_angles)

    def repeat(
        self, stamp: Time | None = None, wheel_angles: Sequence[float] | None = None
    ) -> None:
        """Publish the last state under the same sequence number."""
        message = self._message
        message.header.stamp = stamp or self._node.get_clock().now().to_msg()
        message.armed, message.episode = self.arming.armed, self.arming.episode
        self._states.publish(message)
        if math.isfinite(sum(self._state)):
            self._picture.publish(message.header.stamp, self._state, wheel_angles)
        self._log_change()

    def _receive(self, command: Command) -> None:
        with self._lock:
            duties = (command.left, command.right)
            self.arming.receive(self._clock(), command.sequence, duties, command.sender)
            self.answered = command.sequence
            self._on_command()

    def _arm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            refusal = self._veto() or self.arming.arm(self._clock())
            response.success, response.message = refusal is None, refusal or "armed"
            self._on_command()
        return response

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            self.arming.disarm(Reason.STOPPED)
            response.success, response.message = True, self.arming.summary
            self._on_command()
        return response

    def _log_change(self) -> None:
        if self.arming.summary == self._logged:
            return
        self._logged = self.arming.summary
        if self.arming.armed:
            self._node.get_logger().info(self._logged)
        else:
            self._node.get_logger().warning(self._logged)

    def _report(self) -> Report:
        with self._lock:
            self._log_change()
            levels = {None: OK, Reason.START: WARN, Reason.STOPPED: WARN}
            values = {"states": self.arming.sequence, **self.arming.counts, **self._diagnostics()}
            return levels.get(self.arming.reason, ERROR), self.arming.summary, values
