"""Divide a run into stretches, in each of which the robot had one order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from doi_core.bags import Run
from mip_robot.control.defaults import BRAKING_TIME
from mip_robot.state import Pose, columns, wrap

Kind = Literal["goal", "path", "drive", "hold"]  # A goal that moves is a path.

SHORTEST_GOAL = 0.9  # [s] A goal that changes sooner is on the move.
LAG = 3  # states by which an order's first command may follow the state at which it was taken

_LONGEST_MOVE = 1.0  # [m] of a moving goal at once
_LONGEST_HOP = 0.3  # [m] likewise, where the controller counted a new goal
_EXACT = 1e-9
_KIND_BY_EVENT: dict[str, Kind] = {
    "goal": "goal",
    "drive": "drive",
    "hold": "hold",
    "blocked": "hold",
}


@dataclass
class Stretch:
    """`first`, `rest` and `last` are armed rows of the run. From `rest` on the goal stays put."""

    kind: Kind
    first: int
    rest: int
    last: int

    @property
    def moving(self) -> bool:
        return self.rest > self.first

    @property
    def rows(self) -> slice:
        return slice(self.first, self.last + 1)


class _Piece(NamedTuple):
    """Armed rows with the very same goal."""

    first: int
    last: int
    kind: Kind  # as the controller said or, failing that, as it looks by itself
    brief: bool
    braking: bool  # whether its goal is where the robot would stop


def split(run: Run) -> list[Stretch]:
    """The stretches in order. A goal that is sent again at the same pose stays one goal."""
    stretches: list[Stretch] = []
    previous = None
    for piece in _pieces(run):
        if previous and _moves_on(run, stretches[-1], previous, piece):
            stretch = stretches[-1]
            stretch.kind = "drive" if piece.braking or stretch.kind == "drive" else "path"
            stretch.rest, stretch.last = piece.first, piece.last
        else:
            stretches.append(Stretch(piece.kind, piece.first, piece.first, piece.last))
        previous = piece
    return stretches


def _pieces(run: Run) -> Iterator[_Piece]:
    armed = np.flatnonzero(run.armed)
    changes = np.r_[0, 1 + np.flatnonzero(_is_change(run, armed[:-1], armed[1:]))]
    firsts, lasts = armed[changes], armed[np.r_[changes[1:], len(armed)] - 1]
    told = {
        (event.goal_count, event.row + lag): _KIND_BY_EVENT[event.kind]
        for event in run.events
        if event.kind in _KIND_BY_EVENT
        for lag in range(LAG + 1)
    }
    stopping_places = _is_stopping_place(run, firsts).tolist()
    for first, last, braking in zip(firsts.tolist(), lasts.tolist(), stopping_places, strict=True):
        count = int(run.goal_counts[first])
        guess: Kind = "hold" if count == 0 or (braking and first > 0) else "goal"
        brief = run.times[last] - run.times[first] < SHORTEST_GOAL
        yield _Piece(first, last, told.get((count, first), guess), brief, braking)


def _moves_on(run: Run, stretch: Stretch, previous: _Piece, piece: _Piece) -> bool:
    """Whether `piece` is the goal of `stretch`, which ends with `previous`, a little further on."""
    before, after = previous.last, piece.first
    if after > before + 1 or run.episodes[before] != run.episodes[after]:
        return False
    hop = Pose(*run.goals[before]).distance_to(Pose(*run.goals[after]))
    if run.goal_counts[before] == run.goal_counts[after] != 0:
        return hop < _LONGEST_MOVE and (stretch.moving or previous.brief)
    both_goals = previous.kind == piece.kind == "goal"
    return hop < _LONGEST_HOP and both_goals and previous.brief and piece.brief


def _is_change(run: Run, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether the goal differs between these armed rows, or the robot began afresh."""
    moved = (run.goals[before] != run.goals[after]).any(axis=1)
    first_goal = (run.goal_counts[before] == 0) != (run.goal_counts[after] == 0)
    resumed = (after > before + 1) & (run.goal_counts[before] == run.goal_counts[after])
    return moved | first_goal | ((run.episodes[before] != run.episodes[after]) & ~resumed)


def _is_stopping_place(run: Run, rows: np.ndarray) -> np.ndarray:
    """Whether the goal in these rows was made from a measured state, as nobody's own goal is.

    Arming makes the measured pose the goal. A hold and a velocity take where the robot would stop.
    """
    goal_x, goal_y, goal_yaw = run.goals[rows].T
    found = np.zeros(len(rows), bool)
    for lag in range(LAG + 1):
        state = columns(run.states[np.maximum(rows - lag, 0)])
        for ahead in (0.0, BRAKING_TIME * state.speed):
            x, y = state.x + ahead * np.cos(state.yaw), state.y + ahead * np.sin(state.yaw)
            found |= np.hypot(goal_x - x, goal_y - y) + abs(wrap(goal_yaw - state.yaw)) < _EXACT
    return found
