"""Read an MCAP file from front to back, so that it needs no index and no end."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import InvalidMagic, McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from doi_core.bags.topic import MAX_RECORD_BYTES, DamageError, Sink, Subscribe, Topic

# What mcap and its decompressors raise on damaged bytes, such as an absurd length.
_ABSURD_VALUES = (ValueError, RuntimeError, MemoryError, OverflowError)
_DAMAGE = (McapError, struct.error, zstandard.ZstdError, *_ABSURD_VALUES)


def read_mcap(stream: IO[bytes], subscribe: Subscribe) -> None:
    """Deliver the messages in the order in which they were written, skipping corrupt chunks."""
    types: dict[int, tuple[str, str]] = {}  # name and definition, by schema
    sinks: dict[int, Sink | None] = {}  # by channel
    for record in _records(stream):
        if isinstance(record, Message):
            if sink := sinks.get(record.channel_id):
                sink(record.log_time, record.data)
        elif isinstance(record, Schema):
            text = record.data.decode(errors="replace") if record.encoding == "ros2msg" else ""
            types[record.id] = record.name, text
        elif isinstance(record, Channel):
            message_type, definition = types.get(record.schema_id, ("", ""))
            sinks[record.id] = subscribe(Topic(record.topic, message_type, definition))


def _records(stream: IO[bytes]) -> Iterator[McapRecord]:
    """Every record that can be read, with the chunks unpacked."""
    reader = StreamReader(stream, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
    corrupt_chunks = intact_bytes = 0
    problems = []
    try:
        for record in reader.records:
            intact_bytes = stream.tell()
            try:
                yield from _unpack(record) if isinstance(record, Chunk) else [record]
            except _DAMAGE:
                corrupt_chunks += 1
    except InvalidMagic:
        problems.append("is cut off" if intact_bytes else "is not an MCAP file")
    except _DAMAGE:
        problems.append("is cut off" if stream.tell() else "is empty")
        stream.seek(intact_bytes)
        with suppress(*_DAMAGE):
            yield from _salvage_chunk(ReadDataStream(stream))
    if corrupt_chunks:
        problems.insert(0, f"has {corrupt_chunks} corrupt part(s)")
    if problems:
        raise DamageError(" and ".join(problems))


def _unpack(chunk: Chunk) -> list[McapRecord]:
    if chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError("oversized chunk")
    return breakup_chunk(chunk, validate_crc=True)


def _salvage_chunk(stream: ReadDataStream) -> Iterator[McapRecord]:
    """The first records of a chunk that the file's end cuts short. It can hold half a minute."""
    opcode, _length = stream.read1(), stream.read8()
    if opcode == Opcode.CHUNK:
        chunk = Chunk.read(stream)
        data, size = chunk.data, min(chunk.uncompressed_size, MAX_RECORD_BYTES)
        if chunk.compression == "zstd":
            data = zstandard.ZstdDecompressor().stream_reader(data).read(size)
        elif chunk.compression == "lz4":
            data = lz4.frame.LZ4FrameDecompressor().decompress(data, max_length=size)
        yield from StreamReader(io.BytesIO(data), skip_magic=True).records
