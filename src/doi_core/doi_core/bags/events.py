"""What the nodes said about a run, each at the state at which they said it."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from doi_core.bags.matching import find_states, stamps
from doi_core.bags.messages import DIAGNOSTICS, EVENT, IDENTITY, LOG, MOTORS, STATUS, Message
from doi_core.bags.robot_messages import RobotMessages

_DISARMED = "disarmed: "  # begins the motor owner's log line and diagnostic message
_SAME_MOMENT = 10**8  # [ns]


class Event(NamedTuple):
    """`kind` is one of doi_msgs/Event's, or "disarmed" with the reason as its text."""

    row: int  # of the state
    kind: str
    text: str
    goal_count: int = 0


def read_events(recorded: RobotMessages, states: np.ndarray) -> list[Event]:
    """In the order of `states`. Other topics stand in for mip/events and mip/motors if need be."""
    orders = [
        Event(row, kind, text.removeprefix(f"{kind}: "), goal_count)
        for row, (kind, goal_count, text) in _at_their_states(recorded, EVENT, states)
    ]
    cuts = [
        Event(row, "disarmed", reason)
        for row, (armed, reason, _limit) in _at_their_states(recorded, MOTORS, states)
        if not armed
    ]
    orders = orders or [
        Event(_row_at(states, log_time), "blocked", "something was in the way", goal_count)
        for log_time, status, goal_count in recorded.rows(STATUS)
        if status == "blocked"
    ]
    cuts = cuts or [
        Event(_row_at(states, log_time), "disarmed", text.removeprefix(_DISARMED))
        for log_time, node, text in _remarks(recorded)
        if text.startswith(_DISARMED) and node.rpartition("/")[0] == recorded.namespace
    ]
    return sorted(orders + cuts, key=lambda event: event.row)


def _at_their_states(
    recorded: RobotMessages, message: Message, states: np.ndarray
) -> Iterator[tuple[int, tuple]]:
    """The state's row and the remaining fields, for the messages that name one of `states`."""
    if rows := recorded.rows(message):
        layout = [(name, float) for name in ("log_time", *IDENTITY)]
        identities = np.array([row[: len(layout)] for row in rows], layout)
        found = find_states(states, identities)
        for index in np.flatnonzero(identities["sequence"] == 0):  # The virtual Teensy knows none.
            latest = _row_at(states, identities["log_time"][index])
            if abs(stamps(states[[latest]]) - stamps(identities[[index]])) < _SAME_MOMENT:
                found[index] = latest
        for state, row in zip(found.tolist(), rows, strict=True):
            if state >= 0:
                yield state, row[len(layout) :]


def _row_at(states: np.ndarray, log_time: float) -> int:
    """That of the last state which was recorded before."""
    return max(bisect_left(states["log_time"], log_time) - 1, 0)


def _remarks(recorded: RobotMessages) -> Iterator[tuple[int, str, str]]:
    """The log time, namespace/node and text of each log line and diagnostic message."""
    for log_time, logger, text in recorded.rows(LOG):
        yield log_time, logger.replace(".", "/"), text
    for log_time, _header, statuses in recorded.rows(DIAGNOSTICS):
        for status in statuses:
            yield log_time, status.name, status.message
