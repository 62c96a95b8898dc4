"""The ROS side of whoever owns the motors: the simulator, or the bridge to a real robot."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_srvs.srv import Trigger

from doi_msgs.msg import Command, Motors, State
from doi_ros import states, topics
from doi_ros.diagnostics import ERROR, OK, WARN, Diagnosis, publish_diagnostics
from doi_ros.newcomer import NewcomerCheck
from doi_ros.parameters import Parameters
from doi_ros.settings import FRAME_PREFIX, MAP_IS_ODOM
from doi_ros.standard_topics import StandardTopics
from mip_robot.control.arming import Arming, Reason
from mip_robot.description.file import Robot
from mip_robot.state import Pair, RobotState

_REMEMBERED_STATES = 100  # that a controller which has just come may answer
_CHARGE = "It keeps balancing for now. Take hold of it, cut its power, and charge the battery."


class MobileBase:
    """Publishes states, and feeds commands and the arm and stop services to `arming`.

    `on_command` is called whenever `arming.output` may have changed. `veto` may give a reason not
    to arm. `diagnostics` adds values to the report. The callbacks hold `lock`. `advice` replaces
    what to do about a robot that is disarmed.
    """

    def __init__(
        self,
        node: Node,
        robot: Robot,
        *,
        clock: Callable[[], float] = time.monotonic,
        on_command: Callable[[], None] = lambda: None,
        veto: Callable[[], str | None] = lambda: None,
        diagnostics: Callable[[], Mapping[str, Any]] = dict,
        lock: AbstractContextManager | None = None,
        advice: str = "",
    ) -> None:
        self.arming = Arming(robot)
        self.battery_warning = ""  # set by the owner while the battery is low
        self.answered = 0  # the newest state that got an answer, even one that was dropped
        self.message = State()  # the newest
        self._node, self._clock, self._lock = node, clock, lock or nullcontext()
        self._on_command, self._veto, self._diagnostics = on_command, veto, diagnostics
        self._advice = advice
        self._logged, self._told = self.arming.summary, ("", "")
        self._newcomer_check = NewcomerCheck(node, self.message)
        parameters = Parameters(node, FRAME_PREFIX, MAP_IS_ODOM)
        self._prefix = parameters["frame_prefix"]
        self._standard = StandardTopics(node, robot, self._prefix, parameters["map_is_odom"])
        self._state = RobotState()
        self._sent: deque[tuple[int, Time]] = deque(maxlen=_REMEMBERED_STATES)
        self.message.header.frame_id = self.frame("odom")
        self._states = node.create_publisher(State, topics.STATE, topics.LOOP_PUBLISHER)
        self._motors = node.create_publisher(Motors, topics.MOTORS, topics.LATCHED)
        self.commands = node.create_subscription(
            Command, topics.COMMAND, self._receive, topics.LOOP_SUBSCRIBER
        )
        node.create_service(Trigger, topics.ARM, self._arm)
        node.create_service(Trigger, topics.STOP, self._stop)
        publish_diagnostics(node, self._diagnose)

    def frame(self, name: str) -> str:
        return self._prefix + name

    def publish(
        self, state: RobotState, stamp: Time | None = None, wheel_angles: Pair | None = None
    ) -> None:
        self._state = state
        self.message.sequence = self.arming.observe(self._clock(), state)
        states.fill_message(self.message, state)
        self.repeat(stamp, wheel_angles)

    def repeat(self, stamp: Time | None = None, wheel_angles: Pair | None = None) -> None:
        """Publish the last state under the same sequence number."""
        message = self.message
        message.header.stamp = stamp = stamp or self._node.get_clock().now().to_msg()
        message.armed, message.episode = self.arming.armed, self.arming.episode
        self._sent.append((message.sequence, stamp))
        self._states.publish(message)
        if self._state.finite:
            self._standard.publish(stamp, self._state, wheel_angles)
        if (self.arming.summary, self.battery_warning) != self._told:
            self._tell()

    def _receive(self, command: Command) -> None:
        """A new sender must first echo a state of ours, which no replayed command does."""
        with self._lock:
            arming, echo = self.arming, (command.sequence, command.header.stamp)
            if command.sender == arming.sender or echo in reversed(self._sent):
                both = (command.left, command.right)
                arming.receive(self._clock(), command.sequence, both, command.sender)
                if command.sequence == arming.sequence:
                    self.answered = command.sequence
                self._on_command()
            else:
                arming.counts["foreign commands"] += 1

    def _arm(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            refusal = (None if self.arming.armed else self._veto()) or self.arming.arm(
                self._clock()
            )
            response.success, response.message = refusal is None, refusal or "armed"
            self._on_command()
        return response

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            self.arming.disarm(Reason.STOPPED)
            response.success, response.message = True, self.arming.summary
            self._on_command()
        return response

    def _tell(self) -> None:
        """Publish why the motors are on or off, and log it if that has changed."""
        arming, warning = self.arming, self.battery_warning
        self._told = arming.summary, warning
        message = Motors(header=self.message.header, sequence=arming.sequence, armed=arming.armed)
        message.battery_low, message.limit = bool(warning), float(arming.limits.max_command)
        if arming.reason:
            message.cause, message.reason = arming.reason.name.lower(), arming.explanation
            message.advice = self._advice or arming.reason.advice
            if (veto := self._veto()) and veto != message.reason:
                message.reason += f"; {veto}"
        elif warning:
            message.reason, message.advice = warning, _CHARGE
        self._motors.publish(message)
        if arming.summary != self._logged:
            self._logged = arming.summary
            if arming.armed:
                self._node.get_logger().info(self._logged)
            else:
                self._node.get_logger().warning(self._logged)

    def _diagnose(self) -> Diagnosis:
        with self._lock:
            self._tell()
            arming = self.arming
            values = {"states": arming.sequence, **arming.counts, **self._diagnostics()}
            if arming.armed and self.battery_warning:
                return WARN, f"armed, but {self.battery_warning}", values
            levels = {None: OK, Reason.START: WARN, Reason.STOPPED: WARN}
            return levels.get(arming.reason, ERROR), arming.summary, values
