"""How a stretch ended and why, and when the robot got to its goal."""

from collections.abc import Sequence

import numpy as np

from doi_control.evaluation.incidents import between
from doi_control.evaluation.stretches import LAG, SHORTEST_GOAL, Stretch
from doi_core.bags import Event, Run
from mip_robot.state import DT

DWELL = 0.5  # [s] within the tolerances, so that driving through a goal is no arrival
SETTLED = 5.0  # [s] within them, after which leaving again does not undo the settling

OUTCOMES = {
    "arrived": "it got there, and was still on its wheels at the goal's end",
    "replaced": "another order came first",
    "blocked": "something was in the way, and it gave up",
    "stopped": "a hold, a reset or a cut of the motors came first, and it did not fall",
    "fell": "it ended on the floor, however the motors went off, and even if it had arrived",
    "unfinished": "the recording, or the time that is scored, ends on the way",
}
_ORDERS = {"goal": "a new goal", "path": "a path or a moving goal", "drive": "velocities"}


def find_arrival(
    run: Run, stretch: Stretch, at_goal: np.ndarray, incidents: Sequence[Event]
) -> tuple[float | None, float | None]:
    """The times from the stretch's start [s] to its first arrival, and until it settled.

    `at_goal` says for each row of the run whether the robot is within the tolerances.
    It has settled with the first stay there that lasts for `SETTLED`, or until the stretch's end
    or a push. So what happens to it minutes later does not change how long it took.
    """
    inside = np.r_[False, at_goal[stretch.rest : stretch.last + 1], False]
    edges = stretch.rest + np.flatnonzero(np.diff(inside))
    first = None
    for enter, leave in edges.reshape(-1, 2).tolist():
        stay = (leave - enter + 0.5) * DT
        if stay < DWELL:
            continue
        time = round(float(run.times[enter] - run.times[stretch.first]), 6)
        first = time if first is None else first
        pushed = any(event.kind == "pushed" for event in between(incidents, enter, leave))
        if stay >= SETTLED or leave > stretch.last or pushed:
            return first, time
    return first, None


def find_outcome(
    run: Run,
    stretch: Stretch,
    following: Stretch | None,
    arrived: bool,
    incidents: Sequence[Event],
) -> tuple[str | None, str]:
    """One of `OUTCOMES` and its reason. A hold has no outcome but a fall, and a drive may end."""
    own = between(incidents, stretch.first, stretch.last)
    if falls := [event for event in own if event.kind == "fell"]:
        late = arrived and stretch.kind in ("goal", "path")
        return "fell", f"it had arrived; {falls[0].text}" if late else falls[0].text
    if stretch.kind == "hold":
        return None, ""
    order = _hold_order(run, following)
    if order and order.kind == "blocked":
        return "blocked", order.text
    if stretch.kind == "drive":
        if run.times[stretch.last] - run.times[stretch.rest] >= SHORTEST_GOAL:
            return "ended", "the velocities stopped coming, or were zero"
    elif arrived:
        return "arrived", ""
    if cuts := [event for event in own if event.kind == "disarmed" and event.row == stretch.last]:
        return "stopped", cuts[0].text
    if following is None:
        return "unfinished", "the recording ends"
    if run.episodes[following.first] != run.episodes[stretch.last]:
        return "stopped", "the robot was reset"
    if following.kind == "hold":
        return "stopped", order.text if order else "it braked to hold its place"
    return "replaced", f"by {_ORDERS[following.kind]}"


def _hold_order(run: Run, stretch: Stretch | None) -> Event | None:
    """The event with which this stretch began, if it is a hold and the bag has one."""
    if stretch is None or stretch.kind != "hold":
        return None
    events = between(run.events, stretch.first - LAG, stretch.last)
    count = run.goal_counts[stretch.first]
    orders = (e for e in events if e.kind in ("hold", "blocked") and e.goal_count == count)
    return next(orders, None)
