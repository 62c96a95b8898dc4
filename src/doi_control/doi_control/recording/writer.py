"""Write a rosbag2 in MCAP whose content survives the death of the writer."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from doi_control.recording.folder import check_new
from doi_core.files import replacing

METADATA_VERSION = 8  # The newest whose fields Humble can parse too.
FLUSHES_PER_FILE = 2400  # Each flush adds to an index that stays in memory until the file ends.


@dataclass(frozen=True)
class Channel:
    """A topic with what rosbag2 stores about it. `offered_qos` is YAML, as in metadata.yaml."""

    topic: str
    message_type: str
    definition: str
    type_hash: str
    offered_qos: str = ""


@dataclass
class _Span:
    """How many messages there are, and from when to when [ns]."""

    count: int = 0
    first: int = 2**63 - 1
    last: int = 0

    def add(self, time: int) -> None:
        self.count += 1
        self.first, self.last = min(self.first, time), max(self.last, time)

    def metadata(self) -> dict[str, Any]:
        return {
            "starting_time": {"nanoseconds_since_epoch": self.first},
            "duration": {"nanoseconds": max(0, self.last - self.first)},
            "message_count": self.count,
        }


class _File:
    """One MCAP file of a bag."""

    def __init__(self, path: Path) -> None:
        self.span = _Span()
        self.flushes = 0
        self._keys: dict[Channel, int] = {}
        self._stream = path.open("xb")
        self._mcap = Writer(self._stream)
        self._mcap.start(profile="ros2")
        self._mcap.flush()
        self._disk = ThreadPoolExecutor(1)  # A slow card must not hold up the next flush.
        self._synced = self._disk.submit(os.fsync, self._stream.fileno())

    def write(self, channel: Channel, log_time: int, publish_time: int, data: bytes) -> None:
        key = self._keys.get(channel) or self._register(channel)
        self._mcap.add_message(key, log_time, data, publish_time)
        self.span.add(log_time)

    def flush(self) -> None:
        self.flushes += 1
        self._mcap.flush()
        if self._synced.done():
            self._synced.result()
            self._synced = self._disk.submit(os.fsync, self._stream.fileno())

    def close(self) -> None:
        self._disk.shutdown()
        self._mcap.finish()
        self._stream.close()

    def _register(self, channel: Channel) -> int:
        definition = channel.definition.encode()
        schema = self._mcap.register_schema(channel.message_type, "ros2msg", definition)
        details = {
            "offered_qos_profiles": channel.offered_qos,
            "topic_type_hash": channel.type_hash,
        }
        self._keys[channel] = self._mcap.register_channel(channel.topic, "cdr", schema, details)
        return self._keys[channel]


class BagWriter:
    """A new bag in `folder`. What was written before a `flush` is readable without a `close`."""

    def __init__(self, folder: str | Path, flushes_per_file: int = FLUSHES_PER_FILE) -> None:
        self.folder = check_new(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.counts: Counter[Channel] = Counter()
        self._flushes_per_file = flushes_per_file
        self._span = _Span()
        self._spans: dict[str, _Span] = {}  # by file name
        self._file = self._next_file()

    def write(self, channel: Channel, log_time: int, publish_time: int, data: bytes) -> None:
        """Add a serialised message. Times are in nanoseconds since the epoch."""
        if self._file.flushes >= self._flushes_per_file and self._file.span.count:
            self._file.close()
            self._file = self._next_file()
        self._file.write(channel, log_time, publish_time, data)
        self._span.add(log_time)
        self.counts[channel] += 1

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        """Write the index and metadata.yaml."""
        self._file.close()
        with replacing(self.folder / "metadata.yaml") as file:
            yaml.safe_dump(self._metadata(), file, encoding="utf-8", sort_keys=False)

    def _next_file(self) -> _File:
        name = f"{self.folder.name}_{len(self._spans)}.mcap"
        file = _File(self.folder / name)
        self._spans[name] = file.span
        return file

    def _metadata(self) -> dict[str, Any]:
        topics = [
            {
                "topic_metadata": {
                    "name": channel.topic,
                    "type": channel.message_type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": channel.offered_qos,
                    "type_description_hash": channel.type_hash,
                },
                "message_count": count,
            }
            for channel, count in self.counts.items()
        ]
        return {
            "rosbag2_bagfile_information": {
                "version": METADATA_VERSION,
                "storage_identifier": "mcap",
                **self._span.metadata(),
                "topics_with_message_count": topics,
                "compression_format": "",
                "compression_mode": "",
                "relative_file_paths": list(self._spans),
                "files": [{"path": name, **span.metadata()} for name, span in self._spans.items()],
                "custom_data": {},
                "ros_distro": os.environ.get("ROS_DISTRO", ""),
            }
        }
