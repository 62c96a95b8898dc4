"""The wire format of docs/protocol.md."""

import struct
import zlib
from collections import Counter
from enum import IntFlag
from itertools import islice
from typing import NamedTuple

from cobs import cobs

VERSION = 1
FULL_DUTY = 32767
MAX_FRAME = 64  # [bytes]

_REPORT_KIND, _COMMAND_KIND = 1, 2
_REPORT = struct.Struct("<BBII3h3h2iHB?2h4H")
_VECTOR_SIZES = {"accel": 3, "gyro": 3, "encoders": 2, "duty": 2}  # in a report
_COMMAND = struct.Struct("<BBHI?2h3bH")


class Fault(IntFlag):
    BOOTED = 1
    TIMEOUT = 2
    FALLEN = 4
    LOW_BATTERY = 8
    IMU = 16


class Report(NamedTuple):
    """Raw counts, in the IMU's axes and the board's channels."""

    sequence: int
    time_us: int
    accel: tuple[int, ...]
    gyro: tuple[int, ...]
    encoders: tuple[int, ...]
    battery: int
    faults: int
    motors_on: bool
    duty: tuple[int, ...]
    delay_us: int
    bad_frames: int
    lost_commands: int
    unsent_reports: int


class CommandFrame(NamedTuple):
    sequence: int
    echo_us: int  # `time_us` of the report that this answers
    enable: bool
    duty: tuple[int, ...]  # by channel, within ±FULL_DUTY
    up: tuple[int, ...]  # the robot's vertical in the IMU's axes, within ±127
    battery_limit: int  # [counts]


def encode(command: CommandFrame) -> bytes:
    payload = _COMMAND.pack(
        VERSION,
        _COMMAND_KIND,
        command.sequence % 2**16,
        command.echo_us,
        command.enable,
        *command.duty,
        *command.up,
        command.battery_limit,
    )
    return b"\0" + cobs.encode(payload + zlib.crc32(payload).to_bytes(4, "little")) + b"\0"


class ReportParser:
    """Finds the valid reports in a stream that arrives in any pieces."""

    def __init__(self, counts: Counter[str]) -> None:
        self.foreign_version: int | None = None  # of the newest intact frame, if not ours
        self._counts = counts
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Report]:
        *frames, unfinished = (self._unfinished + data).split(b"\0")
        self._unfinished = unfinished[:MAX_FRAME]  # too long to be valid, however it ends
        reports = []
        for frame in filter(None, frames):
            if report := self._decode(frame):
                reports.append(report)
            else:
                self._counts["bad frames"] += 1
        return reports

    def _decode(self, frame: bytes) -> Report | None:
        try:
            decoded = cobs.decode(frame)
        except cobs.DecodeError:
            return None
        payload, crc = decoded[:-4], decoded[-4:]
        if not payload or zlib.crc32(payload) != int.from_bytes(crc, "little"):
            return None
        self.foreign_version = None if payload[0] == VERSION else payload[0]
        if payload[0] != VERSION or len(payload) != _REPORT.size or payload[1] != _REPORT_KIND:
            return None
        values = iter(_REPORT.unpack(payload)[2:])  # after the version and the kind
        return Report._make(
            tuple(islice(values, _VECTOR_SIZES[name])) if name in _VECTOR_SIZES else next(values)
            for name in Report._fields
        )


def wrapped(difference: int, bits: int) -> int:
    """The signed difference between two readings of a counter that wraps."""
    half = 1 << (bits - 1)
    return (difference + half) % (2 * half) - half
