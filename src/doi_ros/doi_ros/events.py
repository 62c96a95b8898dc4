"""Telling people what happened: on mip/events, and in the log."""

import time

from rclpy.node import Node

from doi_msgs.msg import Command, Event, State
from doi_ros import topics

_QUIET_TIME = 0.5  # [s] before a like line is logged again
_LIKENESS = 28  # characters at the start by which two refusals count as alike


class Events:
    """Each event is dated by the header and sequence that `latest` has at that time."""

    def __init__(self, node: Node, latest: State | Command) -> None:
        self._log, self._latest = node.get_logger(), latest
        self._publisher = node.create_publisher(Event, topics.EVENTS, topics.RECENT)
        self._logged: dict[str, float] = {}

    def tell(self, kind: str, text: str, goal_count: int = 0) -> None:
        """A stream of refusals is thinned out. Every other event is published."""
        refused = kind == Event.REFUSED
        worth_a_line = self._is_news(text[:_LIKENESS] if refused else kind)
        if worth_a_line or not refused:
            event = Event(kind=kind, text=text, goal_count=goal_count)
            event.header, event.sequence = self._latest.header, self._latest.sequence
            self._publisher.publish(event)
        if worth_a_line and kind in (Event.REFUSED, Event.BLOCKED):
            self._log.warning(text)
        elif worth_a_line:
            self._log.info(text)

    def _is_news(self, key: str) -> bool:
        now = time.monotonic()
        self._logged = {k: when for k, when in self._logged.items() if when > now - _QUIET_TIME}
        return self._logged.setdefault(key, now) == now
