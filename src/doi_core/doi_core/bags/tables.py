"""Pick one robot's states and commands out of a bag."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from doi_core.bags.columns import Columns
from doi_core.bags.messages import COMMAND, STATE, Message
from doi_core.bags.storage import read_bag
from doi_core.bags.topic import Sink, Topic
from doi_core.errors import InputError


def read_tables(path: Path, namespace: str | None) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The states, the commands (see `Columns.table`) and what was wrong with the bag."""
    found = _Topics()
    warnings = read_bag(path, found.subscribe)
    context = "".join(f"; {warning}" for warning in warnings)
    if namespace is None:
        namespace = found.only_namespace(path)
    tables = []
    for message in (STATE, COMMAND):
        name = f"/{namespace.strip('/')}".rstrip("/") + message.topic
        parts = found.columns[name].values()
        if not parts:
            raise InputError(f"{path} lacks {name} ({message.message_type}); {found}{context}")
        tables.append(np.concatenate([part.table() for part in parts]))
        if undecodable := sum(part.undecodable for part in parts):
            warnings.append(f"{undecodable} message(s) on {name} could not be decoded")
        if not len(tables[-1]):
            raise InputError("; ".join([f"{path} has no readable message on {name}", *warnings]))
    return tables[0], tables[1], warnings


class _Topics:
    """Every topic seen, and the messages of those that belong to a run."""

    def __init__(self) -> None:
        self.columns: dict[str, dict[Topic, Columns]] = defaultdict(dict)
        self._types: dict[str, str] = {}
        self._namespaces: set[str] = set()

    def subscribe(self, topic: Topic) -> Sink | None:
        topic = replace(topic, name="/" + topic.name.lstrip("/"))
        self._types[topic.name] = topic.message_type
        for message in (STATE, COMMAND):
            if topic.name.endswith(message.topic) and topic.message_type == message.message_type:
                return self._columns_of(topic, message).add
        return None

    def _columns_of(self, topic: Topic, message: Message) -> Columns:
        topic = replace(topic, definition=topic.definition or message.definition)
        self._namespaces.add(topic.name.removesuffix(message.topic) or "/")
        known = self.columns[topic.name]
        if topic not in known:
            known[topic] = Columns(topic, message.fields)
        return known[topic]

    def only_namespace(self, path: Path) -> str:
        if len(self._namespaces) > 1:
            names = ", ".join(sorted(self._namespaces))
            raise InputError(f"{path} holds several robots: choose a namespace from {names}")
        return next(iter(self._namespaces), "/")

    def __str__(self) -> str:
        topics = [f"{name} ({kind})" for name, kind in sorted(self._types.items())]
        return f"it has {', '.join(topics[:20]) or 'no topics'}{', …' * (len(topics) > 20)}"
