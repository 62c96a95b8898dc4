"""`/doi_viewer`: connects the pages to the robot's topics and services."""

import os
import sys
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from doi_control.viewer.access import Access
from doi_control.viewer.dispatcher import Dispatcher, Reply
from doi_control.viewer.history import History
from doi_control.viewer.server import Server
from doi_control.viewer.situation import Situation, sentence
from doi_control.viewer.snapshots import Snapshots
from doi_core.errors import InputError
from doi_msgs.msg import Command, Event, Motors, State, Status
from doi_msgs.srv import Push
from doi_ros import poses, topics
from doi_ros.inbox import Inbox
from doi_ros.parameters import declare
from doi_ros.running import run_node, wall_timer
from mip_robot.description.file import load_robot
from mip_robot.state import Pose

CONTROLLER = "doi_controller"
TICK_PERIOD = 1 / 30  # [s]
CALL_PATIENCE = 5.0  # [s] for a service's answer
VELOCITY_LINGER = 1.0  # [s] for which the stick's publisher outlives its last message
PUSH_SPEED = 0.3  # [m/s]
NICENESS = 5

# Best effort, so that the control loop never sends anything twice for the viewer's sake.
_WATCHING = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Velocities:
    """Publishes on `cmd_vel`, and is there only while it does.

    The controller listens for the type that is being published, so an idle publisher of Twist would
    make it deaf to a joystick's TwistStamped.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher: Any = None
        self._last_use = 0.0

    def publish(self, speed: float, yaw_rate: float) -> None:
        if self._publisher is None:
            self._publisher = self._node.create_publisher(self._type_heard(), topics.VELOCITY, 1)
        message = self._publisher.msg_type()
        twist = getattr(message, "twist", message)
        twist.linear.x, twist.angular.z = speed, yaw_rate
        self._publisher.publish(message)
        self._last_use = time.monotonic()

    def leave_if_idle(self, now: float) -> None:
        if self._publisher is not None and now - self._last_use > VELOCITY_LINGER:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None

    def _type_heard(self) -> type:
        topic = self._node.resolve_topic_name(topics.VELOCITY)
        listeners = self._node.get_subscriptions_info_by_topic(topic)
        heard = [listener.topic_type for listener in listeners if listener.node_name == CONTROLLER]
        return TwistStamped if "geometry_msgs/msg/TwistStamped" in heard else Twist


class Viewer(Node):
    """The Dispatcher's RobotLink. It has no client for `mip/arm`."""

    def __init__(self) -> None:
        wall_clock = Parameter("use_sim_time", value=False)
        super().__init__("doi_viewer", parameter_overrides=[wall_clock])
        robot = load_robot(declare(self, "robot", "mip", "A robot's name or .yaml file"))
        port = declare(self, "port", 8080, "The page's port, or the first to try; 0 takes any")
        network = declare(self, "network", False, "Open the page to the network, behind a secret")

        situation = Situation(History(robot.wheels.radius.value, robot.wheels.track.value))
        self._situation = situation
        self._inboxes = [
            (Inbox(self, State, topics.STATE, _WATCHING), situation.add_state),
            (Inbox(self, Command, topics.COMMAND, _WATCHING), situation.add_command),
            (Inbox(self, Status, topics.STATUS, _WATCHING), situation.add_status),
            (Inbox(self, Event, topics.EVENTS, topics.RECENT), situation.add_event),
            (Inbox(self, Motors, topics.MOTORS, topics.LATCHED), situation.add_motors),
        ]
        self._goals = self.create_publisher(PoseStamped, topics.GOAL, 10)
        self._velocities = _Velocities(self)
        self._lambda_client = self.create_client(SetParameters, f"{CONTROLLER}/set_parameters")
        self._buttons = {
            "brake": (self.create_client(Trigger, topics.HOLD), Trigger.Request()),
            "cut": (self.create_client(Trigger, topics.STOP), Trigger.Request()),
            "push": (self.create_client(Push, topics.PUSH), Push.Request(speed=PUSH_SPEED)),
            "reset": (self.create_client(Trigger, topics.RESET), Trigger.Request()),
        }
        self._calls: deque[tuple[float, Any, Any]] = deque()  # deadline, client and future

        self._dispatcher = Dispatcher(self, situation)
        self._snapshots = Snapshots(situation, robot, self.get_namespace().strip("/"))
        access = Access.for_network() if network else Access()
        self._server = Server(access, port)
        wall_timer(self, TICK_PERIOD, self._tick)
        # Not through the logger, whose lines go to /rosout, log files and bags.
        sys.stdout.buffer.write(access.invitation(self._server.port).encode())
        sys.stdout.buffer.flush()

    def destroy_node(self) -> None:
        self._dispatcher.end_drive()
        self._server.stop()
        super().destroy_node()

    def send_goal(self, x: float, y: float, yaw: float) -> None:
        if not self._goals.get_subscription_count():
            raise InputError(f"Nothing listens on {self._goals.topic_name}.")
        self._goals.publish(poses.stamped(Pose(x, y, yaw), self._situation.state.header.frame_id))

    def send_velocity(self, speed: float, yaw_rate: float) -> None:
        self._velocities.publish(speed, yaw_rate)

    def set_lambda(self, value: float, reply: Reply) -> None:
        parameter = Parameter("lambda", value=value).to_parameter_msg()
        self._call(self._lambda_client, SetParameters.Request(parameters=[parameter]), reply)

    def press(self, button: str, reply: Reply) -> None:
        client, request = self._buttons[button]
        self._call(client, request, reply)

    def _call(self, client: Any, request: Any, reply: Reply) -> None:
        if not client.service_is_ready():
            raise InputError(f"Nothing serves {client.srv_name}.")
        future = client.call_async(request)
        future.add_done_callback(lambda done: reply(*_verdict(done.result())))
        self._calls.append((time.monotonic() + CALL_PATIENCE, client, future))

    def _forget_old_calls(self, now: float) -> None:
        """The page has long said of an unanswered one that it is not confirmed."""
        while self._calls and self._calls[0][0] < now:
            _, client, future = self._calls.popleft()
            client.remove_pending_request(future)

    def _tick(self) -> None:
        self._listen(time.monotonic())
        for page, order in self._server.take_orders():
            self._dispatcher.carry_out(page, order, time.monotonic())
        now = time.monotonic()
        self._dispatcher.steer(now)
        self._velocities.leave_if_idle(now)
        self._forget_old_calls(now)
        for page in self._server.pages:
            if page.wants_snapshot:
                page.send_snapshot(self._snapshots.next_for(page, now, self._simulator_buttons()))

    def _listen(self, now: float) -> None:
        for inbox, add in self._inboxes:
            for message, _ in inbox.take():
                if not self._situation.is_foreign(message, now):
                    add(message, now)

    def _simulator_buttons(self) -> list[str]:
        return [name for name in ("push", "reset") if self._buttons[name][0].service_is_ready()]


def _verdict(response: Any) -> tuple[bool, str]:
    """Whether a service did as it was asked, and what is worth telling of its answer."""
    if isinstance(response, SetParameters.Response):
        return response.results[0].successful, sentence(response.results[0].reason)
    worth_telling = isinstance(response, Push.Response) or not response.success
    return response.success, sentence(response.message) if worth_telling else ""


def main() -> int:
    os.nice(NICENESS)  # Where cores are short, the control loop goes first.
    return run_node(Viewer)
