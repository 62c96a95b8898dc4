"""The costs of thesis table 5.4, settling times and final errors, for each goal and in total."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from doi_core.bags import Run
from doi_core.errors import InputError
from doi_core.metrics import stage_costs
from doi_core.plants import load_plant
from mip_robot.state import FALL_TILT, to_goal_frame

SHORTEST_GOAL = 0.9  # [s] Goals that replace each other sooner are one moving goal.

Row = dict[str, Any]
"""Named figures in SI units, None where there is none. The names are those of the JSON and CSV."""


@dataclass(frozen=True)
class Settings:
    position_tolerance: float  # [m]
    yaw_tolerance: float  # [rad]
    start: float = 0.0  # [s] after the first armed state
    duration: float = np.inf  # [s]


@dataclass(frozen=True)
class Evaluation:
    name: str
    run: Run  # the part that was scored, with time 0 at the first armed state
    total: Row
    goals: list[Row]
    lambdas: list[Row]  # one for each value of λ
    warnings: list[str]


def evaluate(name: str, run: Run, settings: Settings) -> Evaluation:
    """Score the armed steps of a run."""
    run = _window(name, run, settings)
    steps = _Steps(run, settings)
    goals = [steps.goal(*span) for span in _goal_spans(run) if run.armed[span[0]].any()]
    order = np.argsort(run.lambdas, kind="stable")
    order = order[run.armed[order]]
    groups = np.split(order, np.flatnonzero(np.diff(run.lambdas[order])) + 1)
    lambdas = [
        {"lambda": run.lambdas[rows[0]].item(), **steps.sums(rows)}
        for rows in sorted(groups, key=lambda rows: rows[0])
    ]
    fixed = [goal for goal in goals if not goal["moving"] and not goal["holding"]]
    times = [goal["settling_time"] for goal in fixed if goal["settling_time"] is not None]
    total = {
        **steps.sums(slice(None)),
        "goals": len(fixed),
        "settled": len(times),
        "settling_time": _mean(times),
        "position_error": _mean([goal["position_error"] for goal in fixed]),
        "yaw_error": _mean([goal["yaw_error"] for goal in fixed]),
        "missing_states": int(np.maximum(np.diff(run.sequences) - 1, 0).sum()),
        "missing_commands": int((run.armed & ~run.answered)[run.answered.argmax() : -1].sum()),
    }
    return Evaluation(name, run, total, goals, lambdas, [*run.warnings, *_doubts(total)])


def _window(name: str, run: Run, settings: Settings) -> Run:
    """Cut the run to the time asked for. A step with a non-finite number counts as disarmed."""
    numbers = (run.states, run.commands, run.goals, run.lambdas[:, None])
    armed = run.armed & np.all([np.isfinite(part).all(axis=1) for part in numbers], axis=0)
    if not armed.any():
        raise InputError(f"the robot is never armed in {name}, so there is nothing to score")
    times = np.round(run.times - run.times[armed.argmax()], 9)
    rows = slice(*np.searchsorted(times, [settings.start, settings.start + settings.duration]))
    if not armed[rows].any():
        raise InputError(
            f"{name} has no armed step in the time asked for; its last is at {times[armed][-1]:g} s"
        )
    run = replace(run, times=times, armed=armed)
    names = [field.name for field in fields(run) if field.name != "warnings"]
    return replace(run, **{name: getattr(run, name)[rows] for name in names})


def _goal_spans(run: Run) -> list[tuple[slice, bool]]:
    """The rows of each goal, and whether it moves. A goal that is sent again stays one goal."""
    holding = run.goal_counts == 0
    moved = (np.diff(run.goals, axis=0) != 0).any(axis=1) & run.armed[1:]
    new = np.r_[True, moved | (holding[1:] != holding[:-1])]
    starts = np.flatnonzero(new)
    brief = np.diff(np.r_[run.times[starts], run.times[-1]]) < SHORTEST_GOAL
    brief &= ~holding[starts]
    continued = np.r_[False, brief[1:] & brief[:-1]]
    moving = np.r_[continued[1:], False][~continued]
    edges = np.r_[starts[~continued], len(new)].tolist()
    return [(slice(edges[i], edges[i + 1]), bool(moving[i])) for i in range(len(moving))]


class _Steps:
    """What each step contributes. Disarmed steps cost nothing."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self._run = run
        self._dt = float(np.median(np.diff(run.times))) if len(run.times) > 1 else 0.0
        armed = run.armed[:, None]
        states = to_goal_frame(np.where(armed, run.states, 0), np.where(armed, run.goals, 0))
        commands, lambdas = np.where(armed, run.commands, 0), np.where(run.armed, run.lambdas, 0)
        plant = load_plant("mip-thesis")
        self._state_cost, self._command_cost = stage_costs(plant, states, commands, 0.0)
        self._own_cost = np.add(*stage_costs(plant, states, commands, lambdas))
        self._distance = np.hypot(states[:, 0], states[:, 1])
        self._yaw_error = np.abs(states[:, 2])
        self._arrived = (
            run.armed
            & (self._distance <= settings.position_tolerance)
            & (self._yaw_error <= settings.yaw_tolerance)
        )
        # Both are charged to the last armed step.
        self._disarms = np.r_[run.armed[:-1] & ~run.armed[1:], False]
        self._falls = self._disarms & np.r_[np.abs(run.states[1:, 3]) >= FALL_TILT, False]

    def sums(self, rows: slice | np.ndarray) -> Row:
        armed = self._run.armed[rows]
        state_cost, command_cost, own_cost = (
            float(cost[rows][armed].sum())
            for cost in (self._state_cost, self._command_cost, self._own_cost)
        )
        lambdas = self._run.lambdas[rows][armed]
        return {
            "start": float(self._run.times[rows][armed][0]),
            "duration": round(int(armed.sum()) * self._dt, 6),
            "steps": int(armed.sum()),
            "state_cost": state_cost,
            "command_cost": command_cost,
            "cost": state_cost + command_cost,
            "own_cost": own_cost,
            "lambda_min": float(lambdas.min()),
            "lambda_max": float(lambdas.max()),
            "rms_error": float(np.sqrt(np.mean(self._distance[rows][armed] ** 2))),
            "falls": int(self._falls[rows].sum()),
            "disarms": int(self._disarms[rows].sum()),
        }

    def goal(self, rows: slice, moving: bool) -> Row:
        """A goal's figures. It ends with its last armed step, and a fall there is no arrival."""
        run = self._run
        first, last = rows.start + np.flatnonzero(run.armed[rows])[[0, -1]]
        away = np.flatnonzero(~self._arrived[first : last + 1])
        settled = first + (away[-1] + 1 if len(away) else 0)
        settles = settled <= last and not moving and not self._falls[last]
        x, y, yaw = run.goals[last].tolist()
        # Arming or a reset makes the very pose that was measured the goal.
        in_place = first > 0 and not moving and (run.goals[last] == run.states[first, :3]).all()
        return {
            "x": x,
            "y": y,
            "yaw": yaw,
            "holding": bool(run.goal_counts[last] == 0 or in_place),
            "moving": moving,
            "lambda": float(run.lambdas[last]),
            **self.sums(rows),
            "settling_time": round(float(run.times[settled] - run.times[first]), 6)
            if settles
            else None,
            "position_error": float(self._distance[last]),
            "yaw_error": float(self._yaw_error[last]),
        }


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None


def _doubts(total: Row) -> list[str]:
    """Why the totals may not be comparable with those of another run."""
    texts = {
        "falls": "the robot fell {} time(s); the costs leave out the time that it was disarmed",
        "missing_states": "{} state(s) were not recorded, and are not in the costs",
        "missing_commands": "{} state(s) have no recorded command, which counts as zero",
    }
    return [text.format(total[name]) for name, text in texts.items() if total[name]]
