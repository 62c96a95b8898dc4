"""Goals, paths and velocities from topics. A bad one is refused, and changes nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from doi_control.controller.any_publisher import AnyPublisher
from doi_core.errors import InputError
from doi_ros import poses, topics
from doi_ros.parameters import Parameters
from doi_ros.running import wall_timer
from mip_robot.control.balancer import Balancer
from mip_robot.control.orders import Orders
from mip_robot.control.steering import Velocity
from mip_robot.state import Pose

MAX_PATH_BYTES = 500_000  # about 6,000 poses

Refuse = Callable[[str, InputError], None]  # tells people what was refused, and why

_VELOCITIES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def read_path(path: Path) -> tuple[str, list[Pose]]:
    """A path's frame, which it or its poses may name, and its poses."""
    frames = {part.header.frame_id for part in (path, *path.poses)} - {""}
    if len(frames) > 1:
        raise InputError(f"its poses are in different frames: {sorted(frames)[:3]}")
    if not path.poses:
        raise InputError("it has no poses")
    return "".join(frames), [poses.from_message(stamped.pose) for stamped in path.poses]


class Inputs:
    def __init__(
        self, node: Node, balancer: Balancer, orders: Orders, settings: Parameters, refuse: Refuse
    ) -> None:
        self._node, self._balancer, self._orders = node, balancer, orders
        self._settings, self._refuse = settings, refuse
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future | None = None
        self._task_at_path = balancer.task
        self._path_read = node.create_guard_condition(self._on_path_read)
        sys.setswitchinterval(5e-4)  # or that thread keeps the loop waiting for 5 ms at a time
        if settings["goal_topics"]:
            for topic in (topics.GOAL, "move_base_simple/goal"):
                AnyPublisher(node, PoseStamped, topic, self._on_goal)
            AnyPublisher(node, Path, "goal_path", self._on_path)
        self._velocities = node.create_subscription(
            Twist, topics.VELOCITY, self._on_twist, _BEST_EFFORT
        )
        wall_timer(node, 0.25, self._match_velocity_type)

    def _on_goal(self, data: bytes) -> None:
        message = deserialize_message(data, PoseStamped)
        with self._refusing("goal"):
            goal = poses.from_message(message.pose)
            self._orders.goal(time.monotonic(), message.header.frame_id, goal)

    def _on_path(self, data: bytes) -> None:
        """Unpacking a long path takes longer than a control step, so another thread does it."""
        self._on_path_read()  # or a quick stream would replace each path before it is looked at
        with self._refusing("path"):
            if len(data) > MAX_PATH_BYTES:
                raise InputError(f"it has {len(data)} bytes, and the limit is {MAX_PATH_BYTES}")
            if self._reading:
                self._reading.cancel()
            self._task_at_path = self._balancer.task
            self._reading = self._reader.submit(lambda: read_path(deserialize_message(data, Path)))
            self._reading.add_done_callback(lambda _: self._path_read.trigger())

    def _on_path_read(self) -> None:
        if self._reading is None or not self._reading.done():
            return
        reading, self._reading = self._reading, None
        with self._refusing("path"):
            frame, waypoints = reading.result()
            overtaken = self._balancer.task is not self._task_at_path
            speed = self._settings["path_speed"]
            self._orders.path(time.monotonic(), frame, waypoints, speed, overtaken)

    def _on_twist(self, message: Twist | TwistStamped) -> None:
        twist = getattr(message, "twist", message)
        with self._refusing("velocity"):
            self._orders.velocity(time.monotonic(), Velocity(twist.linear.x, twist.angular.z))

    def _match_velocity_type(self) -> None:
        """A node can subscribe to a topic with one type only, so take the publishers' type."""
        node, topic = self._node, self._velocities.topic_name
        sent = {_VELOCITIES.get(p.topic_type) for p in node.get_publishers_info_by_topic(topic)}
        sent.discard(None)
        if sent and self._velocities.msg_type not in sent:
            node.destroy_subscription(self._velocities)
            self._velocities = node.create_subscription(
                sent.pop(), topics.VELOCITY, self._on_twist, _BEST_EFFORT
            )

    @contextmanager
    def _refusing(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._refuse(what, error)
