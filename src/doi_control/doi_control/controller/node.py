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
from doi_msgs.msg import Command, Event, Motors, State, Status
from doi_ros import claims, poses, states, topics
from doi_ros.diagnostics import OK, WARN, Diagnosis, publish_diagnostics
from doi_ros.events import Events
from doi_ros.parameters import Parameters
from doi_ros.recorded import recorder_listens
from doi_ros.running import run_node, wall_timer
from doi_ros.settings import ROBOT, WAIT_FOR_RECORDER
from mip_robot.control.balancer import Balancer
from mip_robot.control.frames import Frames
from mip_robot.control.orders import Orders
from mip_robot.control.progress import Tolerance
from mip_robot.control.source import Origin, Source
from mip_robot.state import OFF

_SILENCE = 2.0  # [s] without a state, after which the robot is taken to be gone
_STATUS_PERIOD = 0.1  # [s]


class ControllerNode(Node):
    def __init__(self) -> None:
        super().__init__("doi_controller")
        self._claim = claims.claim(self.get_namespace(), claims.CONTROLLER)
        settings = Parameters(
            self, ROBOT, POLICY, LAMBDA, EXCITATION, GOAL_TOPICS, WAIT_FOR_RECORDER, *TUNING
        )
        balancer = Balancer(
            settings["robot"],
            settings["policy"],
            max_speed=settings["max_speed"],
            max_yaw_rate=settings["max_yaw_rate"],
            excitation=settings["excitation"],
        )
        self._settings, self._balancer = settings, balancer
        self._max_age = settings["max_state_age"]
        self._needs_recorder = settings["wait_for_recorder"]
        self._command = Command(sender=secrets.randbits(63))
        self._events = Events(self, self._command)
        balancer.on_event = self._tell
        self._frames = Frames(balancer, tf_lookup(self))
        self._orders = Orders(balancer, self._frames)
        self._actions = Actions(self, balancer, self._frames, self._refuse)
        self._inputs = Inputs(self, balancer, self._orders, settings, self._refuse)
        self.create_service(Trigger, topics.HOLD, self._on_hold)
        self.create_subscription(Motors, topics.MOTORS, self._on_motors, topics.LATCHED)

        self._source = Source()
        self._answered: Origin | None = None
        self._state_time = time.monotonic()
        self._counts = {"commands": 0, "stale states": 0, "foreign states": 0}
        self._reported: tuple[str, int] | None = None
        self._commands = self.create_publisher(Command, topics.COMMAND, topics.LOOP_PUBLISHER)
        self._statuses = self.create_publisher(Status, topics.STATUS, topics.LATCHED)
        self.loop = [
            self.create_subscription(State, topics.STATE, self._on_state, topics.LOOP_SUBSCRIBER)
        ]
        wall_timer(self, _STATUS_PERIOD, self._watch)
        publish_diagnostics(self, self._diagnose)
        self.get_logger().info(f"ready, with {settings['policy'] or 'the shipped policy'}")

    def _on_state(self, state: State) -> None:
        if self._needs_recorder and not recorder_listens(self, topics.COMMAND):
            return  # the simulator holds the robot until it is answered
        self._needs_recorder = False
        now, command = time.monotonic(), self._command
        origin = Origin(state.episode, state.sequence, states.seconds(state.header.stamp))
        age = self.get_clock().now().nanoseconds * 1e-9 - origin.stamp
        fresh = age <= self._max_age if self._max_age else None
        if not self._source.admits(now, origin, fresh):
            self._counts["foreign states"] += 1
            return
        self._state_time = now
        command.header, last = state.header, self._answered
        if last and origin.same_state(last) and command.sequence == state.sequence:
            self._commands.publish(command)
            return
        command.sequence, command.lam = state.sequence, self._settings["lambda"]
        if fresh is False:
            self._answer_stale(age)
            return
        self._answer(state, origin.steps_since(last))
        self._answered = origin

    def _answer(self, state: State, elapsed_steps: int | None) -> None:
        """`elapsed_steps` is None if the robot was reset or armed since its last state."""
        command, balancer, settings = self._command, self._balancer, self._settings
        if elapsed_steps is None and balancer.active and state.armed:
            balancer.restart()
            self._orders.forget_single_messages()
        balancer.lam = command.lam
        balancer.tolerance = Tolerance(settings["position_tolerance"], settings["yaw_tolerance"])
        measured = states.from_message(state)
        command.left, command.right = balancer.step(measured, state.armed, elapsed_steps or 1)
        command.goal_x, command.goal_y, command.goal_yaw = map(float, balancer.goal)
        command.goal_count = balancer.goal_count
        self._commands.publish(command)

        self._counts["commands"] += 1
        self._frames.odom = state.header.frame_id or "odom"
        if balancer.state is not None:
            self._actions.update()
            if (balancer.status, balancer.goal_count) != self._reported:
                self._publish_status()

    def _answer_stale(self, age: float) -> None:
        self._command.left, self._command.right = OFF
        self._commands.publish(self._command)
        self._counts["stale states"] += 1
        self.get_logger().warning(
            f"zero commands for a state that is {age:.2f} s old; if this goes on, check that the"
            " clocks agree, and use_sim_time",
            throttle_duration_sec=2.0,
        )

    def _on_motors(self, motors: Motors) -> None:
        if self._source.is_recent(motors.sequence, states.seconds(motors.header.stamp)):
            self._balancer.restrict(motors.reason if motors.battery_low else "")

    def _on_hold(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            self._balancer.known_state()
            self._balancer.hold()
            response.success, response.message = True, f"holding at {self._balancer.goal}"
        except InputError as error:
            response.message = str(error)
        return response

    def _tell(self, kind: str, text: str) -> None:
        self._events.tell(kind, text, self._balancer.goal_count)

    def _refuse(self, what: str, error: InputError) -> None:
        self._tell(Event.REFUSED, f"{what} refused: {error}")

    def _watch(self) -> None:
        if self._balancer.state is None:
            return
        if time.monotonic() - self._state_time > _SILENCE:
            self._balancer.lose_contact()
            self._actions.update()
        self._publish_status()

    def _publish_status(self) -> None:
        balancer, status = self._balancer, self._balancer.status
        if self._reported is None or status != self._reported[0]:
            self.get_logger().info(status)
        self._reported = status, balancer.goal_count
        message = Status(header=self._command.header, status=status, goal_count=balancer.goal_count)
        message.goal, message.lam = poses.to_message(balancer.goal), self._settings["lambda"]
        message.distance, message.yaw_error = balancer.errors
        self._statuses.publish(message)

    def _diagnose(self) -> Diagnosis:
        values = {**self._counts, "lambda": self._settings["lambda"]}
        if self._balancer.state is None or time.monotonic() - self._state_time > _SILENCE:
            return WARN, "waiting for states", values
        return OK if self._balancer.active else WARN, self._balancer.status, values


def main() -> int:
    return run_node(ControllerNode)
