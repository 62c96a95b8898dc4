"""A serial port that never blocks, never raises, and reopens itself."""

import contextlib
import errno
import math
import os
import select
import termios

import serial
from serial.tools import list_ports

BAUD = 1_000_000  # the thesis robot's UART; USB ignores it
RETRY = 0.2  # [s]

_ADVICE = {
    errno.ENOENT: "no such device. Is the board plugged in?",
    errno.EACCES: "permission denied. Install the udev rule and join the group dialout",
    errno.EAGAIN: "another program has it open. Stop that `mip up` or `mip check` first",
    errno.EBUSY: "another program has it open. If that is ModemManager, install the udev rule",
}


class Port:
    """With an empty `path`, the one device with the USB id `usb_id` (such as 16c0:0483)."""

    def __init__(self, path: str, usb_id: str) -> None:
        self.name = path or f"USB {usb_id}"
        self.problem: str | None = "the port has not been opened yet"
        self._path, self._usb_id = path, tuple(int(part, 16) for part in usb_id.split(":"))
        self._serial: serial.Serial | None = None
        self._retry_time = -math.inf

    def connect(self, now: float) -> bool:
        """Try to open the port if it is not working. True if it has just been opened."""
        if self.problem is None:
            return False
        self.close()  # at once, or a replugged board comes back under another name
        if now < self._retry_time:
            return False
        self._retry_time = now + RETRY
        if path := self._path or self._find():
            try:
                self._serial = serial.Serial(path, BAUD, exclusive=True)
                self.name, self.problem = path, None
            except (OSError, termios.error) as error:
                advice = _ADVICE.get(error.args[0], error)
                self.problem = f"cannot open {path}: {advice}"
        return self.problem is None

    def wait(self, timeout: float) -> None:
        """Sleep until there is something to read, at most `timeout` seconds."""
        select.select([self._serial] if self._serial else [], [], [], timeout)

    def read(self) -> bytes:
        if self.problem or not self._serial or not select.select([self._serial], [], [], 0)[0]:
            return b""
        with contextlib.suppress(OSError):
            if data := os.read(self._serial.fileno(), 4096):
                return data
        self.problem = f"{self.name} was unplugged"
        return b""

    def write(self, data: bytes) -> None:
        """Write in one piece. (pyserial's own `write` spins while the buffer is full.)"""
        if self.problem or not self._serial:
            return
        with contextlib.suppress(OSError):
            if os.write(self._serial.fileno(), data) == len(data):
                return
        self.problem = f"{self.name} takes no data"

    def close(self) -> None:
        if self._serial is None:
            return
        if self.problem:  # closing would wait for the unsent bytes
            with contextlib.suppress(termios.error):
                self._serial.reset_output_buffer()
        self._serial.close()
        self._serial = None
        self.problem = self.problem or "the port is closed"

    def _find(self) -> str | None:
        found = sorted(p.device for p in list_ports.comports() if (p.vid, p.pid) == self._usb_id)
        if len(found) == 1:
            return found[0]
        usb_id = "{:04x}:{:04x}".format(*self._usb_id)
        self.problem = (
            f"several devices have the USB id {usb_id} ({', '.join(found)}): name the port"
            if found
            else f"no device has the USB id {usb_id}. Is the board plugged in and flashed?"
        )
        return None
