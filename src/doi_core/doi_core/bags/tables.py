"""Pick one robot's states and commands out of a bag."""

from array import array
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from doi_core.bags.decoding import Decoder
from doi_core.bags.messages import COMMAND, STATE, Message
from doi_core.bags.storage import read_bag
from doi_core.bags.topic import Sink, Topic
from doi_core.errors import InputError


class Tables:
    """The messages of one robot in a bag. `warnings` says what was wrong with the bag."""

    def __init__(self, path: Path, namespace: str | None) -> None:
        self._path = path
        self._types: dict[str, str] = {}  # of every topic in the bag
        self._decoders: dict[Topic, Decoder] = {}
        self._numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))  # by topic
        self.warnings = read_bag(path, self._subscribe)
        namespace = self._only_namespace() if namespace is None else namespace
        self.prefix = f"/{namespace.strip('/')}".rstrip("/")

    def numbers(self, message: Message) -> np.ndarray:
        """A structured array of floats with a row for each message: `log_time` and its fields."""
        name = self.prefix + message.topic
        if name not in self._numbers:
            problem = (
                f"{self._path} lacks {name} ({message.message_type}); it has {self._listing()}"
            )
            raise InputError("; ".join([problem, *self.warnings]))
        if count := sum(d.undecodable for topic, d in self._decoders.items() if topic.name == name):
            self.warnings.append(f"{count} message(s) on {name} could not be decoded")
        if not self._numbers[name]:
            problem = f"{self._path} has no readable message on {name}"
            raise InputError("; ".join([problem, *self.warnings]))
        row = [(field, float) for field in ("log_time", *message.fields)]
        return np.frombuffer(self._numbers.pop(name), row)

    def _subscribe(self, topic: Topic) -> Sink | None:
        topic = replace(topic, name="/" + topic.name.lstrip("/"))
        self._types[topic.name] = topic.message_type
        for message in (STATE, COMMAND):
            if topic.name.endswith(message.topic) and topic.message_type == message.message_type:
                if topic not in self._decoders:
                    self._decoders[topic] = Decoder(
                        topic, message, self._numbers[topic.name].extend
                    )
                return self._decoders[topic].add
        return None

    def _only_namespace(self) -> str:
        namespaces = sorted({name.rpartition("/mip/")[0] or "/" for name in self._numbers})
        if len(namespaces) > 1:
            names = ", ".join(namespaces)
            raise InputError(f"{self._path} holds several robots: choose a namespace from {names}")
        return namespaces[0] if namespaces else "/"

    def _listing(self, limit: int = 20) -> str:
        topics = [f"{name} ({kind})" for name, kind in sorted(self._types.items())]
        if len(topics) > limit:
            topics[limit:] = ["…"]
        return ", ".join(topics) or "no topics"
