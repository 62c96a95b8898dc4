"""`/doi_recorder`: writes the robot's topics to a new bag."""

import time
from importlib import import_module

from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from doi_control.recording.channels import describe
from doi_control.recording.writer import BagWriter, Channel
from doi_core.bags.messages import COMMAND, STATE
from doi_core.errors import InputError
from doi_ros import topics
from doi_ros.inbox import Inbox
from doi_ros.parameters import declare
from doi_ros.running import run_node, wall_timer

TAKE_PERIOD = 0.05  # [s]
FLUSH_PERIOD = 0.4  # [s]
SEARCH_PERIOD = 0.5  # [s]
QUEUE_DEPTH = 50_000  # ten seconds of lock step
LAST_CALL = 0.1  # [s] for messages under way at shut-down

# Recorded once somebody publishes them. The goal topics are left out on purpose: each command holds
# its goal, and `ros2 topic pub --once` would take the recorder for the listener that it waits for.
# The first events are not lost meanwhile, since their publishers keep them for late listeners.
OWN_TOPICS = (topics.STATUS, topics.MOTORS, topics.EVENTS)
SENSOR_TOPICS = ("odom", "joint_states", "robot_description", "imu/data", "battery_state")
SHARED_TOPICS = ("/tf", "/tf_static", "/clock", "/diagnostics", "/rosout")


class Recorder(Node):
    def __init__(self, folder: str = "", namespace: str | None = None) -> None:
        wall_clock = Parameter("use_sim_time", value=False)
        try:
            super().__init__("doi_recorder", namespace=namespace, parameter_overrides=[wall_clock])
        except InvalidNamespaceException as error:
            raise InputError(str(error)) from None
        folder = declare(self, "folder", folder, "A new or empty folder for the bag")
        try:
            self._bag = BagWriter(folder)
        except OSError as error:
            raise InputError(f"cannot record into {folder}: {error.strerror}") from None
        self._failed = False
        self._inboxes: dict[Channel, Inbox] = {}
        self._awaited = set(
            map(self.resolve_topic_name, OWN_TOPICS + SENSOR_TOPICS + SHARED_TOPICS)
        )
        self._essential = [
            self._subscribe(self.resolve_topic_name(topic), message.message_type, [])
            for topic, message in ((topics.STATE, STATE), (topics.COMMAND, COMMAND))
        ]
        self._flushed = time.monotonic()
        self._search()
        wall_timer(self, SEARCH_PERIOD, self._search)
        wall_timer(self, TAKE_PERIOD, self._write)
        self.get_logger().info(f"Recording into {self._bag.folder}")

    def destroy_node(self) -> None:
        if not self._failed:
            time.sleep(LAST_CALL)
            self._write(close=True)
            counts = (f"{self._bag.counts[c]} messages on {c.topic}" for c in self._essential)
            self.get_logger().info(f"Closed {self._bag.folder} with {' and '.join(counts)}")
        super().destroy_node()

    def _search(self) -> None:
        for topic in list(self._awaited):
            if publishers := self.get_publishers_info_by_topic(topic):
                self._awaited.remove(topic)
                kind = publishers[0].topic_type
                try:
                    self._subscribe(topic, kind, [p.qos_profile for p in publishers])
                except (ImportError, AttributeError, LookupError, OSError):
                    self.get_logger().warning(f"Not recording {topic}: {kind} is not installed")

    def _subscribe(self, topic: str, kind: str, offers: list[QoSProfile]) -> Channel:
        """Ask for as much as every publisher offers."""
        qos = QoSProfile(depth=QUEUE_DEPTH)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        channel = describe(topic, kind, offers)
        package, _, name = kind.split("/")
        message_type = getattr(import_module(f"{package}.msg"), name)
        self._inboxes[channel] = Inbox(self, message_type, topic, qos, raw=True)
        return channel

    def _write(self, close: bool = False) -> None:
        now = time.time_ns()  # for a middleware that does not stamp what it receives
        batch = [
            (channel, info["received_timestamp"] or now, info["source_timestamp"] or now, data)
            for channel, inbox in self._inboxes.items()
            for data, info in inbox.take()
        ]
        try:
            for message in sorted(batch, key=lambda message: message[1]):
                self._bag.write(*message)
            if close:
                self._bag.close()
            elif time.monotonic() - self._flushed >= FLUSH_PERIOD:
                self._flushed = time.monotonic()
                self._bag.flush()
        except OSError as error:
            self._failed = True
            self.get_logger().error(
                f"Recording stopped: {error.strerror}. What {self._bag.folder} holds is readable."
            )
            raise SystemExit(2) from None


def main() -> int:
    return run_node(Recorder)
