"""Divide a run into stretches, in each of which the robot had one order."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from doi_core.bags import Run
from mip_robot.state import columns, wrap

Kind = Literal["goal", "path", "drive", "hold"]  # A goal that moves is a path.

SHORTEST_GOAL = 0.9  # [s] A goal that changes sooner is on the move.
_LONGEST_MOVE = 1.0  # [m] of a moving goal at once
_LONGEST_HOP = 0.3  # [m] likewise, where the controller counted a new goal
_BRAKING_TIME = 0.35  # [s] A hold's goal lies this far ahead, at the robot's speed.
_LAG = 3  # states by which a hold's goal may follow the one that it was made from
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


def split(run: Run) -> list[Stretch]:
    """The stretches in order. A goal that is sent again at the same pose stays one goal."""
    armed = np.flatnonzero(run.armed)
    changes = np.r_[0, 1 + np.flatnonzero(_is_change(run, armed[:-1], armed[1:]))]
    firsts, lasts = armed[changes], armed[np.r_[changes[1:], len(armed)] - 1]
    brief = run.times[lasts] - run.times[firsts] < SHORTEST_GOAL
    braking = _is_stopping_place(run, firsts)

    stretches: list[Stretch] = []
    for index, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        moves_on = False
        if index and run.armed[first - 1] and run.episodes[first] == run.episodes[first - 1]:
            latest = stretches[-1]
            hop = math.dist(run.goals[first, :2], run.goals[first - 1, :2])
            if run.goal_counts[first] == run.goal_counts[first - 1]:
                moves_on = hop < _LONGEST_MOVE and (latest.moving or brief[index - 1])
            else:
                alike = braking[index] == braking[index - 1]
                moves_on = hop < _LONGEST_HOP and alike and brief[index - 1] and brief[index]
        holds = run.goal_counts[first] == 0
        if moves_on and not holds:
            latest.kind = "drive" if braking[index] else "path"
            latest.rest, latest.last = first, last
        else:
            holds = holds or (braking[index] and first > 0)
            stretches.append(Stretch("hold" if holds else "goal", first, first, last))
    _apply_events(run, stretches)
    return stretches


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
    for lag in range(_LAG + 1):
        state = columns(run.states[np.maximum(rows - lag, 0)])
        for ahead in (0.0, _BRAKING_TIME * state.speed):
            x, y = state.x + ahead * np.cos(state.yaw), state.y + ahead * np.sin(state.yaw)
            found |= np.hypot(goal_x - x, goal_y - y) + abs(wrap(goal_yaw - state.yaw)) < _EXACT
    return found


def _apply_events(run: Run, stretches: list[Stretch]) -> None:
    """What the controller said of an order outweighs what its goal looks like."""
    orders = {
        (event.goal_count, event.row + lag): _KIND_BY_EVENT[event.kind]
        for event in run.events
        if event.kind in _KIND_BY_EVENT
        for lag in range(_LAG + 1)
    }
    for stretch in stretches:
        if kind := orders.get((int(run.goal_counts[stretch.first]), stretch.first)):
            stretch.kind = "path" if kind == "goal" and stretch.moving else kind
