"""Decode many CDR messages at once, into one array for each numeric field.

Messages whose strings and sequences are equally long have each field at the same offset. So the
offsets are worked out for one message, and numpy reads all those that are laid out like it.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import zstandard
from rosbags.interfaces import Nodetype
from rosbags.typesys import TypesysError, get_types_from_msg

from doi_core.bags.topic import MAX_RECORD_BYTES, Topic
from doi_core.errors import InputError

_BATCH = 20_000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BYTE_ORDERS = {b"\x00\x00": ">", b"\x00\x01": "<"}  # the first two bytes of plain CDR
_PREFIX = 4  # bytes before the first field; alignment counts from there
_ONE_BYTE = {"byte": "uint8", "char": "uint8", "octet": "uint8"}


class Columns:
    """Collects one topic's messages. `fields` are dotted names, such as `header.stamp.sec`."""

    def __init__(self, topic: Topic, fields: np.dtype) -> None:
        self.topic = topic
        self.undecodable = 0
        self._fields = list(fields.names or ())
        self._row = np.dtype([("log_time", "u8"), *fields.descr])
        self._log_times: list[int] = []
        self._payloads: list[bytes] = []
        self._tables: list[np.ndarray] = []
        self._unzip = zstandard.ZstdDecompressor()
        try:
            self._types = get_types_from_msg(topic.definition, topic.message_type)
        except TypesysError:
            raise InputError(f"the bag's definition of {topic.message_type} is corrupt") from None

    def add(self, log_time: int, payload: bytes) -> None:
        self._log_times.append(log_time)
        self._payloads.append(payload)
        if len(self._payloads) == _BATCH:
            self._decode_batch()

    def table(self) -> np.ndarray:
        """A structured array with a row for each message: `log_time` [ns] and the fields."""
        self._decode_batch()
        tables, self._tables = self._tables, []
        return np.concatenate(tables)

    def _decode_batch(self) -> None:
        payloads = [self._inflate(p) if p[:4] == _ZSTD_MAGIC else p for p in self._payloads]
        table = np.zeros(len(payloads), self._row)
        table["log_time"] = self._log_times
        decoded = np.zeros(len(payloads), bool)
        by_size = defaultdict(list)
        for index, payload in enumerate(payloads):
            by_size[len(payload)].append(index)
        for size, indices in by_size.items():
            rows = np.array(indices)
            raw = np.frombuffer(b"".join([payloads[i] for i in indices]), np.uint8)
            raw = raw.reshape(len(rows), size)
            while len(rows):
                layout = _Layout(self._types, self.topic.message_type, raw[0].tobytes())
                alike = (raw[:, layout.markers] == raw[0, layout.markers]).all(axis=1)
                if layout.valid:
                    values = raw[alike].view(self._select(layout, size))[:, 0]
                    for name in self._fields:
                        table[name][rows[alike]] = values[name]
                    decoded[rows[alike]] = True
                rows, raw = rows[~alike], raw[~alike]
        self.undecodable += int((~decoded).sum())
        self._tables.append(table[decoded])
        self._log_times, self._payloads = [], []

    def _inflate(self, payload: bytes) -> bytes:
        """Undo rosbag2's compression of single messages."""
        try:
            if zstandard.frame_content_size(payload) <= MAX_RECORD_BYTES:
                return self._unzip.decompress(payload, max_output_size=1 << 16)
        except zstandard.ZstdError:
            pass
        return b""

    def _select(self, layout: "_Layout", size: int) -> np.dtype:
        if missing := [name for name in self._fields if name not in layout.fields]:
            raise InputError(
                f"{self.topic.name} was recorded with a {self.topic.message_type} that lacks "
                f"{', '.join(missing)}"
            )
        formats, offsets = zip(*(layout.fields[name] for name in self._fields), strict=True)
        return np.dtype(
            {"names": self._fields, "formats": formats, "offsets": offsets, "itemsize": size}
        )


class _Layout:
    """Where one message has its fields, and which bytes (`markers`) decided that."""

    def __init__(self, types: Any, message_type: str, payload: bytes) -> None:
        self.fields: dict[str, tuple[np.dtype, int]] = {}
        self.markers = list(range(min(2, len(payload))))
        self._types, self._payload, self._offset = types, payload, _PREFIX
        try:
            self._order = _BYTE_ORDERS[payload[:2]]
            self._walk("", (Nodetype.NAME, message_type))
            self.valid = 0 <= len(payload) - self._offset < 4  # Writers may pad to four bytes.
        except (KeyError, ValueError, TypeError, RecursionError):
            self.valid = False

    def _walk(self, name: str, node: tuple[Nodetype, Any]) -> None:
        kind, detail = node
        if kind == Nodetype.NAME:
            for member, child in self._types[detail][1]:
                self._walk(f"{name}.{member}".lstrip("."), child)
        elif kind != Nodetype.BASE:
            child, count = detail
            for index in range(count if kind == Nodetype.ARRAY else self._take_length()):
                self._walk(f"{name}.{index}", child)
        elif detail[0] == "string":
            length = self._take_length()
            self._offset += length
        else:
            self.fields[name] = self._take(_ONE_BYTE.get(detail[0], detail[0]))

    def _take(self, scalar: str) -> tuple[np.dtype, int]:
        dtype = np.dtype(self._order + np.dtype(scalar).str[1:])
        start = self._offset + (_PREFIX - self._offset) % dtype.itemsize
        self._offset = start + dtype.itemsize
        if self._offset > len(self._payload):
            raise ValueError("the message ends early")
        return dtype, start

    def _take_length(self) -> int:
        dtype, start = self._take("uint32")
        self.markers += range(start, self._offset)
        return int(np.frombuffer(self._payload, dtype, 1, start)[0])
