"""Read an MCAP file from front to back, so that it needs no index and no end.

The layout is that of https://mcap.dev/spec. The records are walked here because the library's
readers build an object for each message, and an hour's bag has millions.
"""

import struct
import zlib
from typing import IO

import lz4.frame
import zstandard

from doi_core.bags.topic import MAX_RECORD_BYTES, DamageError, Sink, Subscribe, Topic

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = struct.Struct("<16xQI")  # uncompressed size, checksum
_CORRUPT = (ValueError, RuntimeError, struct.error, zstandard.ZstdError)


def read_mcap(stream: IO[bytes], subscribe: Subscribe) -> None:
    """Deliver the messages in the order in which they were written, skipping corrupt chunks."""
    magic = stream.read(len(MAGIC))
    if magic != MAGIC:
        raise DamageError("is empty" if MAGIC.startswith(magic) else "is not an MCAP file")
    records = _Records(subscribe)
    corrupt = 0
    ended = False
    while not ended and len(head := stream.read(_RECORD.size)) == _RECORD.size:
        opcode, length = _RECORD.unpack(head)
        if opcode == 0 or length > MAX_RECORD_BYTES:  # A power loss can leave zeros or noise.
            break
        body = stream.read(length)
        ended = opcode == _FOOTER
        try:
            if opcode == _CHUNK:
                records.walk(_unpack_chunk(body, whole=len(body) == length))
            else:
                records.walk(head + body)
        except _CORRUPT:
            corrupt += len(body) == length
    problems = [f"has {corrupt} corrupt part(s)"] * bool(corrupt) + ["is cut off"] * (not ended)
    if problems:
        raise DamageError(" and ".join(problems))


def _unpack_chunk(body: bytes, whole: bool) -> bytes:
    """The records inside a chunk, or as many as survive of one that is not whole."""
    size, checksum = _CHUNK_HEAD.unpack_from(body)
    (compression,), offset = _strings(body, _CHUNK_HEAD.size, 1)
    (length,) = struct.unpack_from("<Q", body, offset)
    data = body[offset + 8 : offset + 8 + length]
    if size > MAX_RECORD_BYTES:
        raise ValueError("oversized chunk")
    if compression == "zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(size)
    elif compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, max_length=size)
    elif compression:
        raise ValueError("unknown compression")
    if whole and (len(data) != size or (checksum and zlib.crc32(data) != checksum)):
        raise ValueError("wrong size or checksum")
    return data


def _strings(data: bytes, offset: int, count: int) -> tuple[list[str], int]:
    """Length-prefixed strings, and the offset after them."""
    strings = []
    for _ in range(count):
        (length,) = struct.unpack_from("<I", data, offset)
        offset += 4 + length
        strings.append(data[offset - length : offset].decode(errors="replace"))
    return strings, offset


class _Records:
    """Routes messages to sinks by the schemas and channels seen so far."""

    def __init__(self, subscribe: Subscribe) -> None:
        self._subscribe = subscribe
        self._schemas: dict[int, tuple[str, str]] = {}
        self._sinks: dict[int, Sink | None] = {}

    def walk(self, data: bytes) -> None:
        """Handle each complete record in `data`."""
        record, message, sinks = _RECORD.unpack_from, _MESSAGE_HEAD.unpack_from, self._sinks
        record_size, message_size, size = _RECORD.size, _MESSAGE_HEAD.size, len(data)
        end = 0
        while (start := end + record_size) <= size:
            opcode, length = record(data, end)
            end = start + length
            if end > size or opcode == 0:
                return
            if opcode == _MESSAGE:
                channel, log_time = message(data, start)
                if sink := sinks.get(channel):
                    sink(log_time, data[start + message_size : end])
            elif opcode == _SCHEMA:
                (key,) = struct.unpack_from("<H", data, start)
                (name, encoding, text), _ = _strings(data, start + 2, 3)
                self._schemas[key] = name, text if encoding == "ros2msg" else ""
            elif opcode == _CHANNEL:
                key, schema = struct.unpack_from("<HH", data, start)
                (name,), _ = _strings(data, start + 4, 1)
                sinks[key] = self._subscribe(Topic(name, *self._schemas.get(schema, ("", ""))))
