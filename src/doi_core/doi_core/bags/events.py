"""What the nodes said about a run, each at the state at which they said it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doi_core.bags.matching import IDENTITY, find_states
from doi_core.bags.messages import DIAGNOSTICS, EVENT, LOG, MOTORS, STATUS, Message
from doi_core.bags.tables import Tables

_DISARMED = "disarmed: "  # begins the motor owner's log line and diagnostic message


class Event(NamedTuple):
    """`kind` is one of doi_msgs/Event's, or "disarmed" with the reason as its text."""

    row: int  # of the state
    kind: str
    text: str
    goal_count: int = 0


def read_events(tables: Tables, states: np.ndarray) -> list[Event]:
    """In the order of `states`. Other topics stand in for mip/events and mip/motors if need be."""
    orders = [
        Event(row, kind, text, goal_count)
        for row, (kind, goal_count, text) in _at_their_states(tables, EVENT, states)
    ]
    cuts = [
        Event(row, "disarmed", reason)
        for row, (armed, reason) in _at_their_states(tables, MOTORS, states)
        if not armed
    ]
    log_times = np.ascontiguousarray(states["log_time"])

    def row_at(log_time: int) -> int:
        return max(int(np.searchsorted(log_times, log_time)) - 1, 0)

    orders = orders or [
        Event(row_at(log_time), "blocked", "something was in the way", goal_count)
        for log_time, status, goal_count in tables.rows(STATUS)
        if status == "blocked"
    ]
    cuts = cuts or [
        Event(row_at(log_time), "disarmed", text.removeprefix(_DISARMED))
        for log_time, node, text in _remarks(tables)
        if text.startswith(_DISARMED) and node.rpartition("/")[0] == tables.namespace
    ]
    return sorted(orders + cuts, key=lambda event: event.row)


def _at_their_states(
    tables: Tables, message: Message, states: np.ndarray
) -> Iterator[tuple[int, tuple]]:
    """The state's row and the remaining fields, for the messages that name one of `states`."""
    if rows := tables.rows(message):
        count = len(IDENTITY)
        identities = np.array([row[:count] for row in rows], [(name, float) for name in IDENTITY])
        for state, row in zip(find_states(states, identities).tolist(), rows, strict=True):
            if state >= 0:
                yield state, row[count:]


def _remarks(tables: Tables) -> Iterator[tuple[int, str, str]]:
    """The log time, namespace/node and text of each log line and diagnostic message."""
    for log_time, logger, text in tables.rows(LOG):
        yield log_time, logger.replace(".", "/"), text
    for log_time, _header, statuses in tables.rows(DIAGNOSTICS):
        for status in statuses:
            yield log_time, status.name, status.message
