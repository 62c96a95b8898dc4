"""The whole virtual robot, on a clock that its owner advances."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from doi_core.errors import InputError
from doi_sim.virtual_teensy.body import VirtualBody
from doi_sim.virtual_teensy.cable import Cable
from doi_sim.virtual_teensy.electronics import Electronics
from doi_sim.virtual_teensy.faults import LOSS, checked
from doi_sim.virtual_teensy.framed_board import FramedBoard
from doi_sim.virtual_teensy.thesis_board import ThesisBoard
from mip_robot.description.file import load_robot

TICK_US = 10_000
PROTOCOLS = ("framed", "thesis")


class VirtualTeensy:
    """`port` becomes a link to its serial port. `seed` and `values` are those of `VirtualBody`."""

    def __init__(
        self,
        robot: str,
        port: Path,
        protocol: str = "framed",
        seed: int | None = None,
        values: Mapping[str, float] | None = None,
    ) -> None:
        if protocol not in PROTOCOLS:
            raise InputError(f"There is no protocol '{protocol}'. Use {' or '.join(PROTOCOLS)}.")
        self.now_us = 0
        self._robot, self._protocol = load_robot(robot), protocol
        self._rng = np.random.default_rng(seed or 0)
        self.body = VirtualBody(robot, seed, values)
        self.electronics = Electronics(self._robot, self.body, self._rng)
        self._board: FramedBoard | ThesisBoard | None = self._boot()
        self._duty_time = np.zeros(2)  # [µs] the integral of each duty over this tick
        self._wall_time: float | None = None
        self.cable = Cable(port)

    @property
    def duties(self) -> tuple[float, float]:
        """On the board's two PWM pins."""
        return self._board.duties if self._board else (0.0, 0.0)

    def set_faults(self, names: Iterable[str]) -> None:
        """Replace the present faults. They take effect at the next `advance`."""
        self.electronics.faults = checked(names)

    def advance(self, microseconds: int) -> None:
        """Let time pass. The board takes what the host has sent at the end, and at each tick."""
        end = self.now_us + microseconds
        while True:
            passed = min(end - self.now_us, TICK_US - self.now_us % TICK_US)
            self._duty_time += np.multiply(self.duties, passed)
            self.now_us += passed
            if passed and self.now_us % TICK_US == 0:
                self._tick()
            self._exchange()
            if self.now_us == end:
                return

    def wait(self) -> None:
        """Sleep until the host sends something or the next tick is due on the wall clock."""
        since = time.monotonic() - self._wall_time if self._wall_time else 0.0
        self.cable.wait(max(0.0, (TICK_US - self.now_us % TICK_US) * 1e-6 - since))

    def follow_wall_clock(self) -> None:
        """Advance in real time. When this process was held up, the robot's world was too."""
        now = time.monotonic()
        passed, self._wall_time = now - (self._wall_time or now), now
        self.advance(min(round(passed * 1e6), TICK_US + TICK_US // 2))

    def close(self) -> None:
        self.cable.unplug()

    def _boot(self) -> FramedBoard | ThesisBoard:
        if self._protocol == "framed":
            return FramedBoard(self.electronics, self.now_us)
        return ThesisBoard(self._robot, self.body, self.electronics, self.now_us)

    def _tick(self) -> None:
        faults = self.electronics.faults
        self.body.step(self.electronics.drive(self._duty_time / TICK_US), "lifted" in faults)
        self._duty_time[:] = 0
        if self._board:
            self._board.sense()
        elif "reset" not in faults:
            self._board = self._boot()

    def _exchange(self) -> None:
        faults = self.electronics.faults
        if "reset" in faults:
            self._board = None
        if "unplugged" in faults or (self._protocol == "framed" and not self._board):
            self.cable.unplug()  # a USB port goes with its board; a UART stays
        else:
            self.cable.plug()
        received = self._spoil(self.cable.read())
        if self._board:
            self.cable.write(self._spoil(self._board.run(self.now_us, received)))

    def _spoil(self, data: bytes) -> bytes:
        faults = self.electronics.faults
        if not data or ("lossy" in faults and self._rng.random() < LOSS):
            return b""
        if "noisy" in faults and self._rng.random() < LOSS:
            spoilt = bytearray(data)
            spoilt[self._rng.integers(len(data))] ^= int(self._rng.integers(1, 256))
            return bytes(spoilt)
        return data
