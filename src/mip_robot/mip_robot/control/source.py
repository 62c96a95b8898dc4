"""Telling the states of the robot being driven from a stranger's, such as a replayed bag's."""

import math
from typing import NamedTuple

from mip_robot.state import DT

_SILENCE = 0.4  # [s] without a fresh state, after which any robot may take this one's place
_MISSED = 25  # states that may be lost, beyond those that the time since the last one explains


class Origin(NamedTuple):
    """What a state says of its origin."""

    episode: int
    sequence: int
    stamp: float  # [s]

    def same_state(self, other: "Origin") -> bool:
        return (self.episode, self.sequence) == (other.episode, other.sequence)

    def steps_since(self, last: "Origin | None") -> int | None:
        """None if the robot was reset, armed or restarted in between."""
        if last is None or self.episode != last.episode or self.sequence < last.sequence:
            return None
        return self.sequence - last.sequence


class Source:
    """Follows one robot for as long as it keeps reporting."""

    def __init__(self) -> None:
        self._last = Origin(0, 0, 0.0)
        self._time = -math.inf

    def admits(self, now: float, origin: Origin, fresh: bool | None) -> bool:
        """Whether this state comes from that robot. `fresh` is None if its age cannot be told."""
        last, silence = self._last, now - self._time
        ahead = origin.sequence - last.sequence
        in_order = origin.episode >= last.episode and 0 <= ahead <= _MISSED + silence / DT
        # A fresh state with an earlier stamp only means that the clock was set back.
        from_the_past = origin.stamp < last.stamp and not fresh
        if silence < _SILENCE and (from_the_past or not in_order):
            return False
        if fresh is not False:
            self._last, self._time = origin, now
        return True

    def is_recent(self, sequence: int, stamp: float) -> bool:
        """Whether another message that names this state speaks of that robot as it is now."""
        last = self._last
        return abs(sequence - last.sequence) <= _MISSED and abs(stamp - last.stamp) <= _SILENCE
