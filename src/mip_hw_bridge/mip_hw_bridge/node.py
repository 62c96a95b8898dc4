"""The node /mip_hw_bridge."""

import statistics
import threading
import time
from typing import Any

from rclpy.node import Node

from doi_ros import claims
from doi_ros.base import MobileBase
from doi_ros.parameters import Parameters
from doi_ros.running import run_node, wall_timer
from doi_ros.settings import PORT, PROTOCOL, ROBOT
from mip_hw_bridge.bridge import Bridge, make_link
from mip_hw_bridge.driver import Reading
from mip_hw_bridge.sensor_topics import SensorTopics
from mip_robot.description.file import load_robot

_SETTLING = 3.0  # [s] in which a board may appear before its absence is worth a warning


class BridgeNode(Node):
    """An executor cannot wait on a file, so a thread serves the port, under the same lock."""

    def __init__(self) -> None:
        super().__init__("mip_hw_bridge")
        self._claim = claims.claim(self.get_namespace(), claims.ROBOT)
        parameters = Parameters(self, ROBOT, PORT, PROTOCOL)
        robot = load_robot(parameters["robot"])
        port, driver = make_link(robot, parameters["port"], parameters["protocol"])
        self._lock = threading.RLock()
        self._base = MobileBase(
            self,
            robot,
            on_command=self._forward,
            veto=lambda: self._bridge.problem(time.monotonic()),
            diagnostics=self._diagnostics,
            lock=self._lock,
        )
        self._bridge: Bridge = Bridge(port, driver, self._base.arming, self._publish)
        self._sensors = SensorTopics(self, self._base.frame("imu_link"))
        self._logged: str | None = ""
        self._quiet_until = time.monotonic() + _SETTLING
        self._stopping = False
        self._thread = threading.Thread(target=self._serve_port, daemon=True)
        self.loop = [self._base.commands]
        wall_timer(self, 0.5, self._watch)
        self._thread.start()

    def destroy_node(self) -> None:
        self._stopping = True
        self._thread.join()
        super().destroy_node()

    def _serve_port(self) -> None:
        bridge = self._bridge
        try:
            while not self._stopping:
                bridge.port.wait(max(0.0, bridge.deadline - time.monotonic()))
                with self._lock:
                    bridge.poll(time.monotonic())
        finally:
            with self._lock:
                bridge.close()

    def _forward(self) -> None:
        self._bridge.forward(time.monotonic())

    def _publish(self, reading: Reading) -> None:
        stamp = self.get_clock().now().to_msg()
        self._base.battery_warning = reading.battery_warning
        self._base.publish(reading.state, stamp, reading.wheel_angles)
        self._sensors.publish(stamp, reading)

    def _watch(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the thread that serves the port has failed")
        with self._lock:
            problem, absent = self._bridge.problem(time.monotonic()), self._bridge.port.problem
        if problem == self._logged or (absent and time.monotonic() < self._quiet_until):
            return
        self._logged = problem
        if problem:
            self.get_logger().warning(problem)
        elif not self._base.arming.armed:
            self.get_logger().info(
                f"ready on {self._bridge.port.name}; `mip arm` starts the motors"
            )

    def _diagnostics(self) -> dict[str, Any]:
        bridge, driver = self._bridge, self._bridge.driver
        values = {"port": bridge.port.name, "link": bridge.problem(time.monotonic()) or "ready"}
        if driver.delays:
            values["median delay [ms]"] = f"{1e3 * statistics.median(driver.delays):.2f}"
            values["worst delay [ms]"] = f"{1e3 * max(driver.delays):.2f}"
        if bridge.reading and bridge.reading.battery is not None:
            values["battery [V]"] = f"{bridge.reading.battery:.2f}"
        return {**values, **driver.counts}


def main() -> int:
    return run_node(BridgeNode)
