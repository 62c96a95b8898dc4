"""A recorded run as arrays: each state with the command that answered it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doi_core.bags.messages import COMMAND, GOAL_NAMES, STATE, STATE_NAMES
from doi_core.bags.tables import Tables
from doi_core.errors import InputError


@dataclass(frozen=True)
class Run:
    """One row for each state. Poses are in the odometry frame.

    Where a state has no answer, its command is zero, and its goal and λ are the last ones known.
    """

    times: np.ndarray  # (n,) [s] from the first state, by the states' own stamps
    sequences: np.ndarray  # (n,) a step of more than 1 means that states are missing
    states: np.ndarray  # (n, 7) as measured
    armed: np.ndarray  # (n,) bool
    answered: np.ndarray  # (n,) bool
    commands: np.ndarray  # (n, 2) left and right duty
    goals: np.ndarray  # (n, 3) x, y, yaw
    goal_counts: np.ndarray  # (n,) 0 while the robot holds its place, before any goal
    lambdas: np.ndarray  # (n,)
    warnings: tuple[str, ...]  # what was wrong with the bag


def read_run(path: str | Path, namespace: str | None = None) -> Run:
    """Read a bag folder or one of its files. Only a bag of several robots needs `namespace`."""
    tables = Tables(Path(path).expanduser(), namespace)
    states, commands, warnings = tables.numbers(STATE), tables.numbers(COMMAND), tables.warnings
    answers = _find_answers(states, commands)
    kept = _without_repeats(states["sequence"], answers >= 0)
    states, answers = states[kept], answers[kept]
    answered = answers >= 0
    if not answered.any():
        raise InputError(f"no command in {path} answers any of its states")
    latest = np.where(answered, np.arange(len(states)), answered.argmax())
    commands = commands[answers[np.maximum.accumulate(latest)]]

    steps = np.diff(_stamps(states))
    if (backwards := steps < 0).any():
        warnings.append(f"the clock jumped back {backwards.sum()} time(s); times continue over it")
        steps[backwards] = np.median(np.abs(steps))
    return Run(
        times=np.r_[0, np.cumsum(steps)] / 1e9,
        sequences=states["sequence"].astype(np.int64),
        states=_stack(states, STATE_NAMES),
        armed=states["armed"] != 0,
        answered=answered,
        commands=np.where(answered[:, None], _stack(commands, ("left", "right")), 0.0),
        goals=_stack(commands, GOAL_NAMES),
        goal_counts=commands["goal_count"].astype(np.uint32),
        lambdas=commands["lam"].copy(),
        warnings=tuple(warnings),
    )


def _stamps(table: np.ndarray) -> np.ndarray:
    seconds, nanoseconds = table["header.stamp.sec"], table["header.stamp.nanosec"]
    return seconds.astype(np.int64) * 10**9 + nanoseconds.astype(np.int64)


def _stack(table: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([table[name] for name in names])


def _without_repeats(sequences: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """A waiting simulator sends its state again. Of these rows, keep the first with an answer."""
    new = np.r_[True, np.diff(sequences) != 0]
    return np.lexsort((~answered, np.cumsum(new)))[new]


def _find_answers(states: np.ndarray, commands: np.ndarray) -> np.ndarray:
    """For each state the row of its command, or -1.

    A command repeats its state's stamp and sequence number. A restarted simulator uses the same
    ones again, so each command goes to the matching state that was recorded closest to it.
    """
    stamps = np.r_[_stamps(states), _stamps(commands)]
    sequences = np.r_[states["sequence"], commands["sequence"]]
    recorded = np.r_[states["log_time"], commands["log_time"]]
    order = np.lexsort((recorded, sequences, stamps))
    is_state = order < len(states)
    state_rows, command_rows = order[is_state], order[~is_state]
    following = np.cumsum(is_state)[~is_state]
    neighbours = state_rows[np.clip([following - 1, following], 0, len(states) - 1)]
    matches = (stamps[neighbours] == stamps[command_rows]) & (
        sequences[neighbours] == sequences[command_rows]
    )
    distances = np.where(matches, np.abs(recorded[neighbours] - recorded[command_rows]), np.inf)
    nearest = np.where(distances[0] <= distances[1], *neighbours)
    matched = matches.any(axis=0)
    # Of several answers to one state, the motors get the first.
    answered, first = np.unique(nearest[matched], return_index=True)
    answers = np.full(len(states), -1)
    answers[answered] = command_rows[matched][first] - len(states)
    return answers
