"""The original firmware's wire format: bare floats, with no header and no checksum."""

import math
import struct
from collections import Counter

from mip_robot.state import Pair, RobotState, limited

OPENING = b"\x00"
FULL_VOLTS = 10.5  # what the firmware makes of a command of 1
PAUSE = 0.003  # [s] A state takes 0.3 ms on the wire, and the next comes 10 ms later.

_STATE = struct.Struct("<7f")
_COMMAND = struct.Struct("<B2f")
_LIMITS = RobotState(
    x=1e6, y=1e6, yaw=1e6, tilt=math.tau, tilt_rate=60.0, speed=30.0, yaw_rate=100.0
)


def encode(commands: Pair) -> bytes:
    """One whole command. The firmware's clamp lets NaN through, so that becomes a stop."""
    if not all(map(math.isfinite, commands)):
        commands = (0.0, 0.0)
    return _COMMAND.pack(8, *(limited(command, 1.0) for command in commands))


class StateParser:
    """Tells states apart by their length and the pauses between them."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._unfinished = b""
        self._time = -math.inf

    def feed(self, now: float, data: bytes) -> RobotState | None:
        if not data:
            return None
        paused, self._time = now - self._time > PAUSE, now
        if paused and self._unfinished and len(self._unfinished) + len(data) != _STATE.size:
            self.drop()
        self._unfinished += data
        if len(self._unfinished) < _STATE.size:
            return None
        if len(self._unfinished) == _STATE.size:
            state = RobotState(*_STATE.unpack(self._unfinished))
            if all(abs(value) <= limit for value, limit in zip(state, _LIMITS, strict=True)):
                self._unfinished = b""
                return state
        self.drop()
        return None

    def drop(self) -> None:
        """Give up on the bytes so far."""
        self._counts["bad frames"] += bool(self._unfinished)
        self._unfinished = b""
