"""The control loop: one command for each state."""

import secrets
import time

from rclpy.node import Node
from std_srvs.srv import Trigger

from doi_control.controller.actions import Actions
from doi_control.controller.inputs import Inputs
from doi_control.controller.settings import EXCITATION, GOAL_TOPICS, LAMBDA, POLICY, TUNING
from doi_control.controller.transforms import tf_lookup
from doi_core.errors import InputError
from doi_msgs.msg import Command, State, Status
from doi_ros import poses, topics
from doi_ros.diagnostics import OK, WARN, Report, publish_diagnostics
from doi_ros.parameters import Parameters
from doi_ros.running import run_node, wall_timer
from doi_ros.settings import ROBOT
from mip_robot.control.balancer import Pilot
from mip_robot.control.controllers import load_controller
from mip_robot.control.orders import Frames
from mip_robot.control.progress import Arrival, Tolerance
from mip_robot.control.steering import Velocity
from mip_robot.state import OFF

_SILENCE = 2.0  # [s] without a state, after which the robot is taken to be gone


class ControllerNode(Node):
    def __init__(self) -> None:
        super().__init__("doi_controller")
        settings = Parameters(self, ROBOT, POLICY, LAMBDA, EXCITATION, GOAL_TOPICS, *TUNING)
        controller = load_controller(settings["policy"], settings["robot"], settings["excitation"])
        pilot = Pilot(controller, Velocity(settings["max_speed"], settings["max_yaw_rate"]))
        self._settings, self._pilot, self._arrival = settings, pilot, Arrival(pilot)
        self._max_age = settings["max_state_age"]
        self._frames = Frames(pilot, tf_lookup(self))
        self._actions = Actions(self, pilot, self._frames, self._tolerance)
        self._inputs = Inputs(self, pilot, self._frames, self._arrival, settings)
        self.create_service(Trigger, topics.HOLD, self._on_hold)

        self._command = Command(sender=secrets.randbits(63))
        self._answered: tuple[int, int] | None = None  # episode and sequence
        self._state_time = time.monotonic()
        self._counts = {"commands": 0, "stale states": 0}
        self._reported: tuple[str, int] | None = None
        self._commands = self.create_publisher(Command, topics.COMMAND, topics.LOOP_PUBLISHER)
        self._statuses = self.create_publisher(Status, topics.STATUS, topics.LATCHED)
        self.loop = [
            self.create_subscription(State, topics.STATE, self._on_state, topics.LOOP_SUBSCRIBER)
        ]
        wall_timer(self, 0.1, self._watch)
        publish_diagnostics(self, self._report)
        self.get_logger().info(f"ready, with {settings['policy'] or 'the shipped policy'}")

    def _on_state(self, state: State) -> None:
        self._state_time = time.monotonic()
        command, pilot = self._command, self._pilot
        command.header = state.header
        if (state.episode, state.sequence) == self._answered:
            self._commands.publish(command)
            return
        stamp = state.header.stamp
        age = self.get_clock().now().nanoseconds * 1e-9 - stamp.sec - stamp.nanosec * 1e-9
        command.sequence, command.lam = state.sequence, self._settings["lambda"]
        if age > self._max_age > 0:
            self._refuse_stale(age)
            return
        values = (state.x, state.y, state.yaw)
        rates = (state.tilt, state.tilt_rate, state.speed, state.yaw_rate)
        command.left, command.right = pilot.step(
            values + rates, state.sequence, state.episode, state.armed, command.lam
        )
        command.goal_x, command.goal_y, command.goal_yaw = map(float, pilot.task.goal)
        command.goal_count = pilot.goal_count
        self._commands.publish(command)

        self._answered = state.episode, state.sequence
        self._counts["commands"] += 1
        self._frames.odom = state.header.frame_id or "odom"
        if pilot.state is not None:
            self._arrival.update(self._tolerance())
            self._actions.update()
            if (self._arrival.status, pilot.goal_count) != self._reported:
                self._publish_status()

    def _refuse_stale(self, age: float) -> None:
        self._command.left, self._command.right = OFF
        self._commands.publish(self._command)
        self._answered = None
        self._counts["stale states"] += 1
        self.get_logger().warning(
            f"zero duties for a state that is {age:.2f} s old; if this goes on, check that the"
            " clocks agree, and use_sim_time",
            throttle_duration_sec=2.0,
        )

    def _tolerance(self) -> Tolerance:
        return Tolerance(self._settings["position_tolerance"], self._settings["yaw_tolerance"])

    def _watch(self) -> None:
        if self._pilot.state is None:
            return
        if time.monotonic() - self._state_time > _SILENCE:
            self._pilot.lose_contact()
            self._actions.update()
        self._publish_status()

    def _publish_status(self) -> None:
        pilot, status = self._pilot, self._arrival.status
        if self._reported is None or status != self._reported[0]:
            self.get_logger().info(status)
        self._reported = status, pilot.goal_count
        message = Status(header=self._command.header, status=status, goal_count=pilot.goal_count)
        message.goal, message.lam = poses.to_message(pilot.task.goal), self._settings["lambda"]
        message.distance, message.yaw_error = pilot.errors
        self._statuses.publish(message)

    def _on_hold(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            self._pilot.hold()
            response.success, response.message = True, f"holding at {self._pilot.task.goal}"
        except InputError as error:
            response.message = str(error)
        return response

    def _report(self) -> Report:
        values = {**self._counts, "lambda": self._settings["lambda"]}
        if self._pilot.state is None or time.monotonic() - self._state_time > _SILENCE:
            return WARN, "waiting for states", values
        return OK if self._pilot.active else WARN, self._arrival.status, values


def main() -> int:
    return run_node(ControllerNode)
