"""Pick one robot's messages out of a bag."""

from array import array
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from doi_core.bags.decoding import Decoder
from doi_core.bags.messages import COMMAND, DIAGNOSTICS, EVENT, LOG, MOTORS, STATE, STATUS, Message
from doi_core.bags.storage import read_bag
from doi_core.bags.topic import Sink, Topic
from doi_core.errors import InputError

_NUMERIC = (STATE, COMMAND)
_WORDED = (EVENT, MOTORS, STATUS, LOG, DIAGNOSTICS)
_SHARED = (LOG, DIAGNOSTICS)  # by all robots


class RobotMessages:
    """The messages of one robot in a bag. `warnings` says what was wrong with the bag."""

    def __init__(self, path: Path, namespace: str | None) -> None:
        self._path = path
        self._types: dict[str, str] = {}  # of every topic in the bag
        self._decoders: dict[Topic, Decoder] = {}
        self._numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))  # by topic
        self._rows: dict[str, list[tuple]] = defaultdict(list)  # likewise
        self.warnings = read_bag(path, self._subscribe)
        self.namespace = (self._only_namespace() if namespace is None else namespace).strip("/")

    def numbers(self, message: Message) -> np.ndarray:
        """A structured array of floats with a row for each message: `log_time` and its fields."""
        name = self._checked_name(message)
        if name not in self._numbers:
            problem = f"lacks {name} ({message.message_type}); it has {self._listing()}"
        elif not self._numbers[name]:
            problem = f"has no readable message on {name}"
        else:
            row = [(field, float) for field in ("log_time", *message.fields)]
            return np.frombuffer(self._numbers.pop(name), row)
        raise InputError("; ".join([f"{self._path} {problem}", *self.warnings]))

    def rows(self, message: Message) -> list[tuple]:
        """The log time and the fields of each message, if the bag has any."""
        return self._rows[self._checked_name(message)]

    def _checked_name(self, message: Message) -> str:
        """The robot's topic for `message`. Warns of what could not be decoded on it."""
        name = message.topic
        if self.namespace and message not in _SHARED:
            name = f"/{self.namespace}{name}"
        for topic, decoder in self._decoders.items():
            if topic.name == name and decoder.undecodable:
                warning = f"{decoder.undecodable} message(s) on {name} could not be decoded"
                self.warnings.append(f"{warning}: {decoder.problem}".removesuffix(": "))
                decoder.undecodable = 0  # so that it is said once
        return name

    def _subscribe(self, topic: Topic) -> Sink | None:
        name = "/" + topic.name.lstrip("/")
        topic = replace(topic, name=name)
        self._types[name] = topic.message_type
        for message in (*_NUMERIC, *_WORDED):
            if name.endswith(message.topic) and topic.message_type == message.message_type:
                keep = (
                    self._numbers[name].extend if message in _NUMERIC else self._rows[name].append
                )
                if topic not in self._decoders:
                    self._decoders[topic] = Decoder(topic, message, keep)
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
