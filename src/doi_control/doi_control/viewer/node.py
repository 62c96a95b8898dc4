"""`/doi_viewer`: connects the page to the robot's topics and services."""

import math
import os
import time
from typing import Any

from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from doi_control.viewer.page import Page, status_line
from doi_control.viewer.server import LocalServer
from doi_msgs.msg import Command, State, Status
from doi_msgs.srv import Push
from doi_ros import poses, topics
from doi_ros.inbox import Inbox
from doi_ros.parameters import declare
from doi_ros.running import run_node
from mip_robot.description.file import load_robot
from mip_robot.state import Pose

FRAME_PERIOD = 1 / 30  # [s]
SILENCE = 1.0  # [s] after which the robot or the controller counts as gone
PUSH_SPEED = 0.3  # [m/s]
NICENESS = 5

# Best effort, so that no publisher ever waits for the viewer or sends anything twice.
_WATCHING = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


class Viewer(Node):
    """The page's Remote. It has no client for `mip/arm`."""

    def __init__(self) -> None:
        wall_clock = Parameter("use_sim_time", value=False)
        super().__init__("doi_viewer", parameter_overrides=[wall_clock])
        robot = load_robot(declare(self, "robot", "mip", "A robot's name or .yaml file"))
        port = declare(self, "port", 8080, "The page's port, or the first to try; 0 takes any")
        self._states = Inbox(self, State, topics.STATE, _WATCHING)
        self._commands = Inbox(self, Command, topics.COMMAND, _WATCHING)
        self._statuses = Inbox(self, Status, topics.STATUS, _WATCHING)
        self._goals = self.create_publisher(PoseStamped, topics.GOAL, 10)
        self._parameters = self.create_client(SetParameters, "doi_controller/set_parameters")
        self._hold = self.create_client(Trigger, topics.HOLD)
        self._stop = self.create_client(Trigger, topics.STOP)
        self._push = self.create_client(Push, topics.PUSH)
        self._reset = self.create_client(Trigger, topics.RESET)
        self._frame_id, self._status = "", ""
        self._state_time = self._status_time = -math.inf
        self._server = LocalServer(port, self.get_namespace().strip("/") or "Balancing robot")
        self._page = Page(self._server, robot, self)
        self.create_timer(FRAME_PERIOD, self._update)
        self.get_logger().info(f"Live view: {self._server.address}")

    def destroy_node(self) -> None:
        self._server.stop()
        super().destroy_node()

    def send_goal(self, x: float, y: float, yaw: float) -> None:
        self._goals.publish(poses.stamped(Pose(x, y, yaw), self._frame_id))
        if not self._goals.get_subscription_count():
            self._page.notify(f"Nothing listens on {self._goals.topic_name}.")

    def set_lambda(self, value: float) -> None:
        parameter = Parameter("lambda", value=value).to_parameter_msg()
        self._call(self._parameters, SetParameters.Request(parameters=[parameter]))

    def hold(self) -> None:
        self._call(self._hold, Trigger.Request())

    def stop(self) -> None:
        self._call(self._stop, Trigger.Request())

    def push(self) -> None:
        self._call(self._push, Push.Request(speed=PUSH_SPEED))

    def reset(self) -> None:
        self._call(self._reset, Trigger.Request())

    def _call(self, client: Any, request: Any) -> None:
        if client.service_is_ready():
            client.call_async(request).add_done_callback(lambda done: self._report(done.result()))
        else:
            self._page.notify(f"Not done: nothing serves {client.srv_name}.")

    def _report(self, response: Any) -> None:
        if isinstance(response, SetParameters.Response):
            text = response.results[0].reason
        else:
            text = response.message
        if text:
            self._page.notify(text)

    def _update(self) -> None:
        now = time.monotonic()
        for state, _ in self._states.take():
            self._page.add_state(state)
            self._frame_id, self._state_time = state.header.frame_id, now
        for command, _ in self._commands.take():
            self._page.add_command(command)
        for status, _ in self._statuses.take():
            self._status, self._status_time = status_line(status), now
        if now - self._state_time > SILENCE:
            self._status = "no robot"
        elif now - self._status_time > SILENCE:
            self._status = "no controller"
        self._page.update(self._status, simulated=self._push.service_is_ready())


def main() -> int:
    os.nice(NICENESS)  # Where cores are short, the control loop goes first.
    return run_node(Viewer)
