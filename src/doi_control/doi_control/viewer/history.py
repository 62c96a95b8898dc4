"""What the page shows of the past, in bounded memory."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

WINDOW = 10.0  # [s] of plots
MAX_SAMPLES = 1000
TRAIL_STEP = 0.01  # [m]
TRAIL_POINTS = 1500


class History:
    """The last seconds of states and commands, the trail and the wheels' angles."""

    def __init__(self, wheel_radius: float, track: float) -> None:
        self._radius, self._track = wheel_radius, track
        self._episode: int | None = None
        self.states: deque[tuple[float, ...]] = deque(maxlen=MAX_SAMPLES)  # time, then the state
        self.commands: deque[tuple[float, ...]] = deque(maxlen=MAX_SAMPLES)  # time, left, right
        self.trail: deque[tuple[float, float]] = deque(maxlen=TRAIL_POINTS)
        self.wheel_angles = np.zeros(2)  # left, right [rad], about the axle, against the floor

    def add_state(self, time: float, episode: int, state: Sequence[float]) -> None:
        if not all(map(math.isfinite, state)):
            return
        if episode != self._episode:
            self._episode = episode
            self.trail.clear()
        x, y, _, _, _, speed, yaw_rate = state
        elapsed = _append(self.states, (time, *state))
        turn = yaw_rate * self._track / 2
        self.wheel_angles += np.array([speed - turn, speed + turn]) * elapsed / self._radius
        if not self.trail or math.dist(self.trail[-1], (x, y)) >= TRAIL_STEP:
            self.trail.append((x, y))

    def add_command(self, time: float, left: float, right: float) -> None:
        _append(self.commands, (time, left, right))


def recent(samples: deque[tuple[float, ...]]) -> np.ndarray:
    """The samples within the window as columns, with times counted back from the newest."""
    table = np.array(samples)
    table[:, 0] -= table[-1, 0]
    return table[table[:, 0] >= -WINDOW].T.astype(np.float32)


def _append(samples: deque[tuple[float, ...]], sample: tuple[float, ...]) -> float:
    """Add a sample and return the time since the last. A clock that ran back starts afresh."""
    elapsed = sample[0] - samples[-1][0] if samples else 0.0
    if elapsed < 0:
        samples.clear()
    samples.append(sample)
    return max(elapsed, 0.0)
