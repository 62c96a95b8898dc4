"""The robot on the workbench: a link that is kept alive, and a list of what was found."""

from collections.abc import Callable
from typing import Any

from mip_hw_bridge.bridge import make_link
from mip_hw_bridge.check.console import Console
from mip_hw_bridge.driver import Reading
from mip_hw_bridge.framed.driver import FramedDriver
from mip_robot.description.file import Robot
from mip_robot.description.wiring import Wiring
from mip_robot.state import Pair

MAX_DUTY = 0.4
START_TIME = 7.0  # [s] The thesis robot blinks for five.
LINK_TIME = 0.5  # [s]


class Stop(Exception):
    """A fault that must be mended before the check can go on."""


class Bench:
    def __init__(self, robot: Robot, port: str, protocol: str, console: Console) -> None:
        self.robot, self.console = robot, console
        self.port, self.driver = make_link(robot, port, protocol)
        self.changes: dict[str, Any] = {}  # to the robot file, by dotted key
        self.faults: list[str] = []  # that the robot file cannot mend
        self.consent = False  # to move the motors
        self._sent_time = self._reading_time = 0.0

    def connect(self) -> None:
        """Open the port and wait for the first reading."""
        start = self.console.now()
        self.port.connect(start)
        while not self._exchange(None):
            if self.console.now() - start > START_TIME:
                silence = self.driver.explain_silence()
                raise Stop(f"{self.port.name} sends no valid data. {silence}")

    def rewire(self, wiring: Wiring) -> None:
        """Read and drive the robot as if its file said this."""
        robot = self.robot.model_copy(update={"hardware": wiring})
        self.driver = FramedDriver(robot, MAX_DUTY)

    def record(self, seconds: float, commands: Pair | None = None) -> list[Reading]:
        end = self.console.now() + seconds
        return self._until(lambda: self.console.now() >= end, commands if self.consent else None)

    def instruct(self, text: str) -> list[Reading]:
        """Have the person do something, and return the readings of that time."""
        before = self.record(0.05)
        self.console.ask(f"{text}, then press Enter.")
        return before + self._until(lambda: self.console.reply() is not None, None)

    def confirm(self, question: str) -> bool:
        self.console.ask(f"{question} [y/N]")
        while (reply := self.console.reply()) is None:
            self._step(None)
        return reply.lower() in ("y", "yes")

    def passed(self, text: str) -> None:
        self.console.say(f"  ok      {text}")

    def change(self, key: str, value: Any, why: str) -> None:
        self.changes[key] = value
        self.console.say(f"  CHANGE  {why}")

    def fault(self, text: str) -> None:
        self.faults.append(text)
        self.console.say(f"  FAULT   {text}")

    def close(self) -> None:
        self.port.write(self.driver.farewell())
        self.port.close()

    def _until(self, done: Callable[[], bool], commands: Pair | None) -> list[Reading]:
        readings: list[Reading] = []
        while not (readings and done()):
            readings += self._step(commands)
        return readings

    def _step(self, commands: Pair | None) -> list[Reading]:
        readings = self._exchange(commands)
        if not readings and self.console.now() - self._reading_time > LINK_TIME:
            raise Stop(f"{self.port.name} has stopped sending")
        return readings

    def _exchange(self, commands: Pair | None) -> list[Reading]:
        self.console.wait(self.port)
        now = self.console.now()
        readings = self.driver.receive(now, self.port.read())
        if self.port.problem:
            raise Stop(self.port.problem)
        if readings:
            self._reading_time = self._sent_time = now
            self.port.write(self.driver.answer(now, commands))
        elif now - self._sent_time > self.driver.patience:
            self._sent_time = now
            self.port.write(self.driver.repeat(now, commands))
        return readings
