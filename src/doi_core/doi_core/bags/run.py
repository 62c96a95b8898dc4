"""A recorded run as arrays: each state with the command that answered it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from doi_core.bags.events import Event, read_events
from doi_core.bags.matching import find_answers, own_states, stamps
from doi_core.bags.messages import COMMAND, GOAL_NAMES, MOTORS, STATE, STATE_NAMES
from doi_core.bags.robot_messages import RobotMessages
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
    commands: np.ndarray  # (n, 2) left and right: duties, N·m or rad/s
    goals: np.ndarray  # (n, 3) x, y, yaw
    goal_counts: np.ndarray  # (n,) 0 while the robot holds its place, before any goal
    lambdas: np.ndarray  # (n,)
    warnings: tuple[str, ...]  # what was wrong with the bag
    episodes: np.ndarray = field(default_factory=lambda: np.empty(0))  # (n,) armings and resets
    events: tuple[Event, ...] = ()
    command_limit: float = 1.0  # in the commands' unit. A bag that does not say has duties


def read_run(path: str | Path, namespace: str | None = None) -> Run:
    """Read a bag folder or one of its files. Only a bag of several robots needs `namespace`."""
    recorded = RobotMessages(Path(path).expanduser(), namespace)
    all_states, commands = recorded.numbers(STATE), recorded.numbers(COMMAND)
    states, warnings = own_states(all_states), recorded.warnings
    if strangers := len(all_states) - len(states):
        warnings.append(f"{strangers} state(s) came from a replayed bag, and are left out")
    answers = find_answers(states, commands)

    # A waiting simulator sends its state again. Of such rows, keep the first with an answer.
    is_new = np.r_[True, np.diff(states["sequence"]) != 0]
    run_rows = np.cumsum(is_new) - 1
    events = [e._replace(row=int(run_rows[e.row])) for e in read_events(recorded, states)]
    kept = np.lexsort((answers < 0, run_rows))[is_new]
    states, answers = states[kept], answers[kept]

    answered = answers >= 0
    if not answered.any():
        raise InputError(f"no command in {path} answers any of its states")
    latest = np.where(answered, np.arange(len(states)), answered.argmax())
    commands = commands[answers[np.maximum.accumulate(latest)]]

    steps = np.diff(stamps(states))
    if (backwards := steps < 0).any():
        warnings.append(f"the clock jumped back {backwards.sum()} time(s); times continue over it")
        steps[backwards] = np.median(np.abs(steps))
    return Run(
        times=np.r_[0, np.cumsum(steps)] / 1e9,
        sequences=states["sequence"].astype(np.uint64).astype(np.int64),
        states=_stack(states, STATE_NAMES),
        armed=states["armed"] != 0,
        answered=answered,
        commands=np.where(answered[:, None], _stack(commands, ("left", "right")), 0.0),
        goals=_stack(commands, GOAL_NAMES),
        goal_counts=commands["goal_count"].astype(np.uint32),
        lambdas=commands["lam"].copy(),
        warnings=tuple(warnings),
        episodes=states["episode"].astype(np.uint32),
        events=tuple(events),
        command_limit=next((limit for *_, limit in recorded.rows(MOTORS) if limit > 0), 1.0),
    )


def _stack(table: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    return np.column_stack([table[name] for name in names])
