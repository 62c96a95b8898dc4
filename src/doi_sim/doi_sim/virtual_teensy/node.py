"""The node /virtual_teensy."""

import threading
from pathlib import Path

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from doi_core.errors import InputError
from doi_msgs.msg import Event, State
from doi_msgs.srv import Push
from doi_ros import claims, topics
from doi_ros.events import Events
from doi_ros.parameters import Parameters
from doi_ros.running import run_in_real_time, run_node, wall_timer
from doi_ros.settings import PRIORITY, PROTOCOL, ROBOT, Setting
from doi_sim.settings import SEED
from doi_sim.virtual_teensy.faults import FAULTS, checked
from doi_sim.virtual_teensy.teensy import VirtualTeensy
from doi_sim.world import check_push, describe_push

SETTINGS = (
    ROBOT,
    Setting("port", "", "Where to create the link to the virtual serial port."),
    PROTOCOL,
    SEED,
    PRIORITY,
    Setting("faults", "", f"Any of these, with commas: {', '.join(FAULTS)}.", live=True),
)


def _names(text: str) -> list[str]:
    return [name for name in text.replace(",", " ").split() if name != "none"]


class VirtualTeensyNode(Node):
    def __init__(self) -> None:
        super().__init__("virtual_teensy")
        self._claim = claims.claim(self.get_namespace(), claims.VIRTUAL_TEENSY)
        parameters = Parameters(self, *SETTINGS)
        if not parameters["port"]:
            raise InputError("The virtual Teensy needs a port: the path of a link to create.")
        faults = checked(_names(parameters["faults"]))
        self._teensy = VirtualTeensy(
            parameters["robot"],
            Path(parameters["port"]),
            parameters["protocol"],
            None if parameters["seed"] < 0 else parameters["seed"],
        )
        self._teensy.set_faults(faults)
        self._lock = threading.Lock()
        self._stopping = False
        self._dated = State()  # the board knows no sequence, so a push goes by its time alone
        self._events = Events(self, self._dated)
        self.add_on_set_parameters_callback(self._set_faults)
        self.create_service(Trigger, topics.RESET, self._stand_up)
        self.create_service(Push, topics.PUSH, self._push)
        wall_timer(self, 0.5, self._watch)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        if parameters["priority"]:
            run_in_real_time(
                priority=parameters["priority"]
            )  # nothing holds up a real board either

    def destroy_node(self) -> None:
        self._stopping = True
        self._thread.join()
        self._teensy.close()
        super().destroy_node()

    def _run(self) -> None:
        while not self._stopping:
            self._teensy.wait()
            with self._lock:
                self._teensy.follow_wall_clock()

    def _watch(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the thread that runs the robot has failed")

    def _set_faults(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "faults":
                    self._teensy.set_faults(_names(str(parameter.value or "")))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _stand_up(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._lock:
            self._teensy.body.held_at = 0.0
        response.success, response.message = True, "a hand stands the robot up; then `mip arm`"
        return response

    def _push(self, request: Push.Request, response: Push.Response) -> Push.Response:
        rates = (request.speed, request.tilt_rate, request.yaw_rate)
        body = self._teensy.body
        try:
            check_push(*rates)
            with self._lock:
                if body.held_at is not None:
                    raise InputError("the robot is held, or lying on the floor")
                body.push(*rates)
            self._dated.header.stamp = self.get_clock().now().to_msg()
            self._events.tell(Event.PUSHED, describe_push(*rates))
            response.success, response.message = True, "pushed"
        except InputError as error:
            response.message = str(error)
        return response


def main() -> int:
    return run_node(VirtualTeensyNode)
