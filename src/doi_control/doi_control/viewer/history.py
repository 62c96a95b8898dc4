"""What the page shows of the past, in bounded memory."""

import math
from collections import deque
from itertools import islice
from typing import Any

from doi_ros import states

MAX_SAMPLES = 1000  # 10 s
TRAIL_STEP = 0.01  # [m]
TRAIL_POINTS = 1500
DECIMALS = 3  # of the plots and the trail: mm, mm/s and mrad


class Feed:
    """The newest rows of something. A page gets each row once, and keeps a copy."""

    def __init__(self, length: int) -> None:
        self.rows: deque[Any] = deque(maxlen=length)
        self.total = 0  # rows ever added

    def add(self, row: Any) -> None:
        self.rows.append(row)
        self.total += 1

    def since(self, total: int) -> dict[str, Any]:
        """For a copy made at that `total`: the rows to add, and how many to keep afterwards."""
        newest_first = list(islice(reversed(self.rows), self.total - total))
        return {"add": newest_first[::-1], "keep": len(self.rows)}


class History:
    """The last seconds of motion and commands, the trail and the wheels' angles."""

    def __init__(self, wheel_radius: float, track: float) -> None:
        self._radius, self._track = wheel_radius, track
        self.motion = Feed(MAX_SAMPLES)  # time, tilt, speed
        self.commands = Feed(MAX_SAMPLES)  # time, left, right
        self.trail = Feed(TRAIL_POINTS)  # x, y
        self.wheel_angles = [0.0, 0.0]  # left, right [rad], about the axle, against the floor

    def add_state(self, state: Any) -> None:
        """Take a doi_msgs/State."""
        elapsed = _add_sample(self.motion, state.header, state.tilt, state.speed)
        turn = state.yaw_rate * self._track / 2
        for side, speed in enumerate((state.speed - turn, state.speed + turn)):
            self.wheel_angles[side] += speed * elapsed / self._radius
        place = round(state.x, DECIMALS), round(state.y, DECIMALS)
        if not self.trail.rows or math.dist(self.trail.rows[-1], place) >= TRAIL_STEP:
            self.trail.add(place)

    def add_command(self, command: Any) -> None:
        """Take a doi_msgs/Command."""
        _add_sample(self.commands, command.header, command.left, command.right)


def _add_sample(feed: Feed, header: Any, *values: float) -> float:
    """Add a sample and return the time since the last. A clock that ran back starts afresh."""
    row = [round(value, DECIMALS) for value in (states.seconds(header.stamp), *values)]
    elapsed = row[0] - feed.rows[-1][0] if feed.rows else 0.0
    if elapsed < 0:
        feed.rows.clear()
    feed.add(row)
    return max(elapsed, 0.0)
