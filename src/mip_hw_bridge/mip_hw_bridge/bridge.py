"""The bridge's logic, with no ROS and no clock."""

import math
from collections.abc import Callable

from doi_core.errors import InputError
from mip_hw_bridge.driver import Driver, Reading
from mip_hw_bridge.framed.driver import FramedDriver
from mip_hw_bridge.port import Port
from mip_hw_bridge.thesis.driver import ThesisDriver
from mip_robot.control.arming import Arming, Reason
from mip_robot.description.file import Robot
from mip_robot.state import Pair

DRIVERS: dict[str, Callable[[Robot], Driver]] = {"framed": FramedDriver, "thesis": ThesisDriver}
QUIET = 0.5  # [s] without a reading, after which the link is reported as down


def make_link(robot: Robot, port: str, protocol: str) -> tuple[Port, Driver]:
    if protocol not in DRIVERS:
        raise InputError(f"There is no protocol '{protocol}'. Use {' or '.join(DRIVERS)}.")
    if protocol == "thesis" and not port:
        raise InputError(
            "The thesis protocol runs on a UART, which has no USB id to search for. "
            "Name the port, such as /dev/ttyAMA0."
        )
    return Port(port, robot.hardware.usb_id), DRIVERS[protocol](robot)


class Bridge:
    """Joins a port to an arming state machine.

    `publish` is called with each reading, and must pass its state to `arming.observe`.
    Call `poll` whenever the port has data, and by `deadline` at the latest.
    """

    def __init__(
        self, port: Port, driver: Driver, arming: Arming, publish: Callable[[Reading], None]
    ) -> None:
        self.port, self.driver = port, driver
        self.reading: Reading | None = None
        self.deadline = -math.inf
        self._arming, self._publish = arming, publish
        self._reading_time = -math.inf
        self._connections = 0
        self._answered = 0
        self._driving = False

    def poll(self, now: float) -> None:
        """Reconnect, publish what has arrived, and keep the link alive."""
        if self.port.connect(now):
            self.driver.restart()
            self.driver.counts["reconnections"] = self._connections
            self._connections += 1
        readings = self.driver.receive(now, self.port.read())
        if self.port.problem:
            self._arming.disarm(Reason.LINK_LOST, self.port.problem)
        for reading in readings:
            self.reading, self._reading_time = reading, now
            if reading.problem:
                self._arming.disarm(reading.reason, reading.problem)
            elif reading.timed_out:
                self._arming.interrupt(Reason.LINK_LOST)
            self._publish(reading)
        commands = self._commands(now)
        if commands is None and (readings or self._driving):
            self._write(now, self.driver.answer(now, None))
        elif now >= self.deadline:
            self.deadline = now + self.driver.patience
            self._write(now, self.driver.repeat(now, commands))
        self._driving = commands is not None

    def forward(self, now: float) -> None:
        """Pass on at once a disarming, or a new command."""
        answered = self._arming.answered
        commands = self._commands(now)
        if commands is None and self._driving:
            self._write(now, self.driver.answer(now, None))
        elif commands is not None and answered > self._answered:
            self._answered = answered
            self._write(now, self.driver.answer(now, commands, self._arming.sequence - answered))
        self._driving = commands is not None

    def problem(self, now: float) -> str | None:
        """Why the robot cannot be armed, as far as the link and the board are concerned."""
        if self.port.problem:
            return self.port.problem
        if self.reading is None or now - self._reading_time > QUIET:
            return f"{self.port.name} sends no valid data. {self.driver.explain_silence()}"
        return self.reading.problem or self.reading.battery_warning or None

    def close(self) -> None:
        self._arming.disarm(Reason.STOPPED)
        self.port.write(self.driver.farewell())
        self.port.close()

    def _commands(self, now: float) -> Pair | None:
        commands = self._arming.output(now)
        return commands if self._arming.armed else None

    def _write(self, now: float, data: bytes) -> None:
        if data:
            self.port.write(data)
            self.deadline = now + self.driver.patience
