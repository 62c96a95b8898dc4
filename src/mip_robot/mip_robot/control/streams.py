"""Telling a new order from the repeats of one that was already being sent.

A message does not say who sent it, and a topic can have several senders. So each message joins the
stream that it goes on from, or begins one. Times are the wall clock's, on which senders run.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# A stream has stopped after a pause of a few of its periods, within these bounds [s].
_PERIODS, _SHORTEST_PAUSE, _LONGEST_PAUSE = 2.5, 0.6, 5.0
_FIRST_PAUSE = 1.5  # while its period is unknown. `ros2 topic pub` repeats once a second
_MISSED_BEAT = 1.7  # periods
_MOST_STREAMS = 8


@dataclass(eq=False)
class Stream:
    message: Any  # its last
    time: float
    period: float | None = None  # until it has been repeated
    shared: bool = False  # other messages come between its own
    takes_turns: bool = False  # with other orders, from its first message on, as on a patrol
    # The robot's task and its count of halts, after the last message that was not overruled:
    task: Any = None
    halts: int = 0

    def goes_on(self, gap: float, interrupted: bool) -> bool:
        """Whether it is still running after `gap`. Its sender may have sent other things since."""
        if self.period is None:
            return gap <= _FIRST_PAUSE
        if interrupted and not self.shared:
            return gap <= _MISSED_BEAT * self.period
        return gap <= min(max(_PERIODS * self.period, _SHORTEST_PAUSE), _LONGEST_PAUSE)


class Streams:
    """Those of one topic.

    `follows(last, message, gap)` says whether a message goes on from an earlier one.
    `in_line(older, last, message, gap)` may say so of one that only continues the last two.
    """

    def __init__(
        self,
        follows: Callable[[Any, Any, float], bool],
        in_line: Callable[[Any, Any, Any, float], bool] = lambda older, last, message, gap: False,
    ) -> None:
        self._follows, self._in_line = follows, in_line
        self._streams: deque[Stream] = deque(maxlen=_MOST_STREAMS)  # the newest first
        self._latest: Stream | None = None
        self._last_two: deque[Any] = deque(maxlen=2)

    def join(self, now: float, message: Any, halts: int) -> tuple[Stream, bool]:
        """The message's stream, and whether it is a repeat. The robot has had `halts` so far."""
        stream = self._stream_of(now, message)
        if stream is None:
            stream, repeat = Stream(message, now), False
        else:
            self._streams.remove(stream)
            gap, interrupted = now - stream.time, stream is not self._latest
            repeat = stream.goes_on(gap, interrupted)
            running = repeat or (gap <= _LONGEST_PAUSE and halts == stream.halts)
            alternates = interrupted and self._latest is not None
            stream.takes_turns = alternates and (stream.takes_turns or stream.period is None)
            # A burst is no new period.
            stream.period = max(gap, (stream.period or 0) / 2) if running else None
            stream.shared = running and (stream.shared or interrupted)
            stream.message, stream.time = message, now
        self._streams.appendleft(stream)
        self._latest = stream
        self._last_two.append(message)
        return stream, repeat

    def interrupt(self) -> None:
        """A message came that is no order."""
        self._latest = None

    def forget_single_messages(self) -> None:
        self._streams = deque((s for s in self._streams if s.period is not None), _MOST_STREAMS)
        self._latest = self._latest if self._latest in self._streams else None

    def _stream_of(self, now: float, message: Any) -> Stream | None:
        for stream in self._streams:
            if self._follows(stream.message, message, now - stream.time):
                return stream
        if self._latest is None or len(self._last_two) < 2:
            return None
        older, last = self._last_two
        return (
            self._latest if self._in_line(older, last, message, now - self._latest.time) else None
        )
