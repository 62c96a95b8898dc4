"""Which state a message belongs to, and which states belong to the robot.

The tables are those of `RobotMessages.numbers`.
"""

import numpy as np

from doi_core.errors import InputError

_SECOND = 10**9  # [ns]
_MAX_RESTARTS = 2  # in a second. With more, two sources take turns.


def stamps(table: np.ndarray) -> np.ndarray:
    """The stamps of the headers [ns]."""
    seconds, nanoseconds = table["header.stamp.sec"], table["header.stamp.nanosec"]
    return seconds.astype(np.int64) * _SECOND + nanoseconds.astype(np.int64)


def own_states(states: np.ndarray) -> np.ndarray:
    """Leave out those of a bag that was replayed meanwhile, which have kept their old stamps."""
    if not _interleaved(states):
        return states
    fresh = states[np.abs(states["log_time"] - stamps(states)) < _SECOND]
    if not len(fresh) or _interleaved(fresh):
        raise InputError(
            "two sources published mip/state at once, such as the robot and a replayed bag, and"
            " their stamps do not tell which is the robot. Record again, with the other source in"
            " a ROS_DOMAIN_ID or namespace of its own"
        )
    return fresh


def _interleaved(states: np.ndarray) -> bool:
    restarts = states["log_time"][1:][np.diff(states["sequence"]) < 0]
    return bool((restarts[_MAX_RESTARTS:] - restarts[:-_MAX_RESTARTS] < _SECOND).any())


def find_states(states: np.ndarray, messages: np.ndarray) -> np.ndarray:
    """For each message the row of the state whose stamp and sequence number it repeats, or -1.

    A restarted simulator uses the same ones again, so a message goes to the matching state that
    was recorded closest to it.
    """
    stamp = np.r_[stamps(states), stamps(messages)]
    sequence = np.r_[states["sequence"], messages["sequence"]]
    recorded = np.r_[states["log_time"], messages["log_time"]]
    # Sorted so, a message has its state just before or after it, other messages aside.
    order = np.lexsort((recorded, sequence, stamp))
    is_state = order < len(states)
    state_rows, own_rows = order[is_state], order[~is_state]
    following = np.cumsum(is_state)[~is_state]
    neighbours = state_rows[np.clip([following - 1, following], 0, len(states) - 1)]  # (2, m)
    matches = (stamp[neighbours] == stamp[own_rows]) & (sequence[neighbours] == sequence[own_rows])
    gap_before, gap_after = np.where(
        matches, abs(recorded[neighbours] - recorded[own_rows]), np.inf
    )
    nearest = np.where(gap_before <= gap_after, *neighbours)
    rows = np.empty(len(messages), int)
    rows[own_rows - len(states)] = np.where(matches.any(axis=0), nearest, -1)
    return rows


def find_answers(states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """For each state the row of its command, or -1. Of several, the motors get the promptest."""
    asked = find_states(states, commands)
    candidates = np.flatnonzero(asked >= 0)
    delays = np.abs(commands["log_time"][candidates] - states["log_time"][asked[candidates]])
    candidates = candidates[np.argsort(delays, kind="stable")]
    answered, promptest = np.unique(asked[candidates], return_index=True)
    answers = np.full(len(states), -1)
    answers[answered] = candidates[promptest]
    return answers
