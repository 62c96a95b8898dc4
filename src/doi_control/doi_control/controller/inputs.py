"""Goals, paths and velocities from topics. A bad one is logged and changes nothing."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from doi_core.errors import InputError
from doi_ros import poses, topics
from doi_ros.parameters import Parameters
from doi_ros.running import wall_timer
from mip_robot.control.balancer import Pilot
from mip_robot.control.orders import Frames
from mip_robot.control.progress import Arrival
from mip_robot.control.steering import Velocity
from mip_robot.state import Pose

MAX_PATH_BYTES = 500_000  # about 6,000 poses

_VELOCITIES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_ANY_PUBLISHER = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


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
        self, node: Node, pilot: Pilot, frames: Frames, arrival: Arrival, settings: Parameters
    ) -> None:
        self._node, self._pilot, self._frames = node, pilot, frames
        self._arrival, self._settings = arrival, settings
        self._logged: dict[str, float] = {}
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future | None = None
        self._task_at_path = pilot.task
        self._path_read = node.create_guard_condition(self._on_path_read)
        sys.setswitchinterval(5e-4)  # or that thread keeps the loop waiting for 5 ms at a time
        if settings["goal_topics"]:
            for topic in (topics.GOAL, "move_base_simple/goal"):
                node.create_subscription(PoseStamped, topic, self._on_goal, 1)
            node.create_subscription(Path, "goal_path", self._on_path, 1, raw=True)
        self._velocities = node.create_subscription(
            Twist, "cmd_vel", self._on_twist, _ANY_PUBLISHER
        )
        wall_timer(node, 0.25, self._match_velocity_type)

    def _on_goal(self, message: PoseStamped) -> None:
        with self._refusing("goal"):
            goal, frame = poses.from_message(message.pose), message.header.frame_id
            now, arrived = time.monotonic(), self._arrival.arrived
            new = self._frames.order(now, frame, [goal], arrived, lambda at: self._pilot.go(*at))
            if new and self._may_log("goal"):
                self._node.get_logger().info(f"goal: {self._pilot.task.goal}")

    def _on_path(self, data: bytes) -> None:
        """Unpacking a long path takes longer than a control step, so another thread does it."""
        with self._refusing("path"):
            if len(data) > MAX_PATH_BYTES:
                raise InputError(f"it has {len(data)} bytes, and the limit is {MAX_PATH_BYTES}")
            if self._reading:
                self._reading.cancel()
            self._task_at_path = self._pilot.task
            self._reading = self._reader.submit(lambda: read_path(deserialize_message(data, Path)))
            self._reading.add_done_callback(lambda _: self._path_read.trigger())

    def _on_path_read(self) -> None:
        if self._reading is None or not self._reading.done():
            return
        reading, self._reading = self._reading, None
        with self._refusing("path"):
            frame, waypoints = reading.result()
            if self._pilot.task is not self._task_at_path:
                raise InputError(f"meanwhile {self._pilot.cause}")
            now, speed = time.monotonic(), self._settings["path_speed"]
            new = self._frames.order(
                now,
                frame,
                waypoints,
                self._arrival.arrived,
                lambda at: self._pilot.follow_path(at, speed),
            )
            if new and self._may_log("path"):
                self._node.get_logger().info(f"path of {len(waypoints)} poses")

    def _on_twist(self, message: Twist | TwistStamped) -> None:
        twist = getattr(message, "twist", message)
        with self._refusing("velocity"):
            self._pilot.drive(Velocity(twist.linear.x, twist.angular.z))

    def _match_velocity_type(self) -> None:
        """A node can subscribe to a topic with one type only, so take the publishers' type."""
        node, topic = self._node, self._velocities.topic_name
        sent = {_VELOCITIES.get(p.topic_type) for p in node.get_publishers_info_by_topic(topic)}
        sent.discard(None)
        if sent and self._velocities.msg_type not in sent:
            node.destroy_subscription(self._velocities)
            self._velocities = node.create_subscription(
                sent.pop(), "cmd_vel", self._on_twist, _ANY_PUBLISHER
            )

    @contextmanager
    def _refusing(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self._may_log(what + str(error)[:12]):
                self._node.get_logger().warning(f"{what} refused: {error}")

    def _may_log(self, kind: str) -> bool:
        """True twice a second at most for each kind of line."""
        now = time.monotonic()
        self._logged = {key: when for key, when in self._logged.items() if when > now - 0.5}
        return self._logged.setdefault(kind, now) == now
