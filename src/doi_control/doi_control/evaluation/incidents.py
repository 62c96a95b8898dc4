"""Pushes, falls, other cuts of the motors, and orders that were given up or refused."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from doi_control.evaluation.jumps import SAME_PUSH, find_jumps
from doi_core.bags import Event, Run
from mip_robot.state import DT, FALL_TILT, columns

DOWN_TILT = 0.7  # [rad] from which a robot without power is on the floor, or bound for it

_PUSH_TO_FALL = 2.0  # [s] within which a fall is said to follow a push
_EARLY_REASON = 10  # states by which a log line may overtake the state that it explains


def find_incidents(run: Run) -> list[Event]:
    """Events of the kinds pushed, fell, disarmed, hold, blocked and refused, in order.

    Each of the first three is at the last armed row before it took effect.
    """
    cuts = _power_cuts(run)
    pushes = [event for event in run.events if event.kind == "pushed"]
    # A robot that stays up without power is in someone's hand, where its wheels speed up freely.
    explained = sorted(pushes + [cut for cut in cuts if cut.kind == "disarmed"])
    for jump in find_jumps(run):
        if not between(explained, jump.row - SAME_PUSH, jump.row + SAME_PUSH):
            pushes.append(jump)
    pushes.sort()
    for index, cut in enumerate(cuts):
        if between(pushes, cut.row - round(_PUSH_TO_FALL / DT), cut.row):
            cuts[index] = cut._replace(text=f"after a push, {cut.text}")
    orders = [event for event in run.events if event.kind in ("hold", "blocked", "refused")]
    return sorted(pushes + cuts + orders, key=attrgetter("row"))


def between(events: Sequence[Event], first: int, last: int) -> Sequence[Event]:
    """Those of the ordered `events` that are in these rows."""
    start, stop = (bisect_left(events, row, key=attrgetter("row")) for row in (first, last + 1))
    return events[start:stop]


def _power_cuts(run: Run) -> list[Event]:
    """A robot that goes down before it is armed again has fallen, however the motors went off."""
    tilts = np.abs(columns(run.states).tilt)
    reasons = [event for event in run.events if event.kind == "disarmed"]
    armings = np.r_[np.flatnonzero(~run.armed[:-1] & run.armed[1:]) + 1, len(run.armed)]
    cuts = []
    for row in np.flatnonzero(run.armed & ~np.r_[run.armed[1:], False]).tolist():
        end = int(armings[np.searchsorted(armings, row, side="right")])
        unpowered = tilts[row + 1 : end]
        given = between(reasons, row - _EARLY_REASON if len(unpowered) else row, end - 1)
        if not (given or len(unpowered)):
            continue  # The recording ends here, and not the run.
        if (tilts[row : row + 2] >= FALL_TILT).any() and tilts[row] >= DOWN_TILT:
            text = "it lost its balance"
        elif given:
            text = f"the motors went off: {given[0].text}"
        else:
            text = "the motors went off, and the bag does not say why"
        cuts.append(Event(row, "fell" if (unpowered >= DOWN_TILT).any() else "disarmed", text))
    return cuts
