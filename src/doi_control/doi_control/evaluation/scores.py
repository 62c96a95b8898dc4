"""Outcomes, times, errors and the costs of thesis table 5.4, for each goal and in total."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from doi_control.evaluation.incidents import between, find_incidents
from doi_control.evaluation.outcomes import OUTCOMES, find_arrival, find_outcome
from doi_control.evaluation.stretches import Stretch, split
from doi_core.bags import Event, Run
from doi_core.errors import InputError
from doi_core.metrics import stage_costs
from doi_core.plants import load_plant
from mip_robot.state import DT, columns, to_goal_frame

_FIRST_SEQUENCES = 10  # A bag that begins later has joined a running robot.

Row = dict[str, Any]
"""Named figures in SI units, None where there is none. The names are those of the JSON and CSV."""


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """What counts as being at the goal, and which part of a run is scored."""

    position_tolerance: float  # [m]
    yaw_tolerance: float  # [rad]
    start: float = 0.0  # [s] after the first armed state
    duration: float = np.inf  # [s]


@dataclass(frozen=True)
class Evaluation:
    name: str
    run: Run  # with time 0 at the first armed state
    scored: slice  # of its rows
    total: Row
    goals: list[Row]  # one for each stretch, so holds and drives are among them
    lambdas: list[Row]  # one for each value of λ
    events: list[Row]  # the incidents
    warnings: list[str]


def evaluate(name: str, run: Run, scoring: Scoring) -> Evaluation:
    """Score the armed steps of a run."""
    run, scored = _prepare(name, run, scoring)
    scorer = _Scorer(run, scored, scoring)
    goals, events = scorer.goals(), scorer.events()
    armed_rows = scored.start + np.flatnonzero(run.armed[scored])
    unanswered = (run.armed & ~run.answered)[scored]
    total = {
        **scorer.sums(armed_rows),
        **_goal_totals(goals),
        "pushes": sum(event["kind"] == "pushed" for event in events),
        "missing_states": int(np.maximum(np.diff(run.sequences[scored]) - 1, 0).sum()),
        "missing_commands": int(unanswered[run.answered[scored].argmax() : -1].sum()),
    }
    by_lambda = armed_rows[np.argsort(run.lambdas[armed_rows], kind="stable")]
    groups = np.split(by_lambda, np.flatnonzero(np.diff(run.lambdas[by_lambda])) + 1)
    lambdas = [
        {"lambda": run.lambdas[rows[0]].item(), **scorer.sums(rows)}
        for rows in sorted(groups, key=lambda rows: rows[0])
    ]
    warnings = [*run.warnings, *_doubts(total)]
    return Evaluation(name, run, scored, total, goals, lambdas, events, warnings)


def _prepare(name: str, run: Run, scoring: Scoring) -> tuple[Run, slice]:
    """The run timed from its first armed step, and the rows to score.

    A step with a non-finite number counts as disarmed.
    """
    numbers = (run.states, run.commands, run.goals, run.lambdas[:, None])
    armed = run.armed & np.all([np.isfinite(part).all(axis=1) for part in numbers], axis=0)
    if not armed.any():
        raise InputError(f"the robot is never armed in {name}, so there is nothing to score")
    times = np.round(run.times - run.times[armed.argmax()], 9)
    start, stop = np.searchsorted(times, [scoring.start, scoring.start + scoring.duration]).tolist()
    if not armed[start:stop].any():
        raise InputError(
            f"{name} has no armed step in the time asked for; its last is at {times[armed][-1]:g} s"
        )
    return replace(run, times=times, armed=armed), slice(start, stop)


class _Scorer:
    """Knows what each step contributes. Disarmed steps cost nothing."""

    def __init__(self, run: Run, scored: slice, scoring: Scoring) -> None:
        self._run, self._scored = run, scored
        self._dt = float(np.median(np.diff(run.times))) if len(run.times) > 1 else DT
        armed = run.armed[:, None]
        states = to_goal_frame(np.where(armed, run.states, 0), np.where(armed, run.goals, 0))
        commands = np.where(armed, run.commands, 0) / run.command_limit  # the cost takes shares
        lambdas = np.where(run.armed, run.lambdas, 0)
        plant = load_plant("mip-thesis")
        self._state_cost, self._command_cost = stage_costs(plant, states, commands, 0.0)
        self._own_cost = np.add(*stage_costs(plant, states, commands, lambdas))
        offset = columns(states)
        self._distance, self._yaw_error = np.hypot(offset.x, offset.y), np.abs(offset.yaw)
        self._at_goal = (
            run.armed
            & (self._distance <= scoring.position_tolerance)
            & (self._yaw_error <= scoring.yaw_tolerance)
        )
        self._incidents = find_incidents(run)
        self._disarms = np.r_[run.armed[:-1] & ~run.armed[1:], False]
        self._falls = np.zeros_like(self._disarms)
        self._falls[[event.row for event in self._incidents if event.kind == "fell"]] = True

    def sums(self, rows: np.ndarray) -> Row:
        """The figures that add up, over these armed rows."""
        state_cost = float(self._state_cost[rows].sum())
        command_cost = float(self._command_cost[rows].sum())
        return {
            "start": float(self._run.times[rows[0]]),
            "duration": round(len(rows) * self._dt, 6),
            "steps": len(rows),
            "state_cost": state_cost,
            "command_cost": command_cost,
            "cost": state_cost + command_cost,
            "own_cost": float(self._own_cost[rows].sum()),
            "lambda_min": float(self._run.lambdas[rows].min()),
            "lambda_max": float(self._run.lambdas[rows].max()),
            "rms_error": self._rms_error(rows),
            "falls": int(self._falls[rows].sum()),
            "disarms": int(self._disarms[rows].sum()),
        }

    def goals(self) -> list[Row]:
        """A row for each stretch that is scored. A goal has the same number in any part."""
        stretches = split(self._run)
        goals, count = [], 0
        for stretch, following in zip(stretches, [*stretches[1:], None], strict=True):
            is_goal = stretch.kind in ("goal", "path")
            count += is_goal
            first = max(stretch.first, self._scored.start)
            stop = min(stretch.last + 1, self._scored.stop)
            if len(rows := first + np.flatnonzero(self._run.armed[first:stop])):
                figures = self._figures(stretch, rows) | self._ending(stretch, following, rows)
                goals.append({**figures, "number": count if is_goal else None})
        return goals

    def events(self) -> list[Row]:
        incidents = between(self._incidents, self._scored.start, self._scored.stop - 1)
        return [self._event(incident) for incident in incidents]

    def _event(self, incident: Event) -> Row:
        state = columns(self._run.states[incident.row])
        x, y = (float(value) if np.isfinite(value) else None for value in (state.x, state.y))
        time = float(self._run.times[incident.row])
        return {"time": time, "kind": incident.kind, "text": incident.text, "x": x, "y": y}

    def _figures(self, stretch: Stretch, rows: np.ndarray) -> Row:
        last = rows[-1]
        x, y, yaw = self._run.goals[last].tolist()
        figures = {
            "x": x,
            "y": y,
            "yaw": yaw,
            "holding": stretch.kind == "hold",
            "moving": stretch.kind in ("path", "drive"),
            "lambda": float(self._run.lambdas[last]),
            **self.sums(rows),
            "position_error": float(self._distance[last]),
            "yaw_error": float(self._yaw_error[last]),
            "kind": stretch.kind,
        }
        if len(on_the_move := rows[rows < stretch.rest]):
            figures["rms_error"] = self._rms_error(on_the_move)
        return figures

    def _ending(self, stretch: Stretch, following: Stretch | None, rows: np.ndarray) -> Row:
        """Times count from the goal's own start, even where the scored part begins later."""
        run, last = self._run, int(rows[-1])
        cut_short = last < stretch.last
        if cut_short:
            stretch, following = replace(stretch, rest=min(stretch.rest, last), last=last), None
        first_arrival, settling_time = find_arrival(run, stretch, self._at_goal, self._incidents)
        arrived = first_arrival is not None
        outcome, reason = find_outcome(run, stretch, following, arrived, self._incidents)
        if outcome == "unfinished" and cut_short:
            reason = "the time that is scored ends"
        pushes = [e for e in between(self._incidents, rows[0], last) if e.kind == "pushed"]
        pushed_away = bool(pushes) and outcome == "arrived" and not self._at_goal[last]
        if pushed_away:
            reason = "then a push took it away"
        if stretch.moving or self._falls[last] or outcome == "blocked":
            settling_time = None
        if stretch.kind in ("hold", "drive"):
            first_arrival = None
        elif stretch.first == 0 and run.sequences[0] > _FIRST_SEQUENCES:
            first_arrival = settling_time = None
            reason = reason or "it was sent before the recording began"
        return {
            "settling_time": settling_time,
            "outcome": outcome,
            "reason": reason,
            "first_arrival": first_arrival,
            "pushes": len(pushes),
            "pushed_away": pushed_away,
        }

    def _rms_error(self, rows: np.ndarray) -> float:
        return float(np.sqrt(np.mean(self._distance[rows] ** 2)))


def _goal_totals(stretches: list[Row]) -> Row:
    """The means are over the goals that stayed put and that arrived."""
    fixed = [goal for goal in stretches if goal["kind"] == "goal"]
    arrived = [goal for goal in fixed if goal["outcome"] == "arrived"]
    undisturbed = [goal for goal in arrived if not goal["pushed_away"]]
    outcomes = [goal["outcome"] for goal in stretches if goal["number"]]
    return {
        "goals": len(fixed),
        "settled": sum(goal["settling_time"] is not None for goal in arrived),
        "settling_time": _mean(arrived, "settling_time"),
        "position_error": _mean(undisturbed, "position_error"),
        "yaw_error": _mean(undisturbed, "yaw_error"),
        "first_arrival": _mean(arrived, "first_arrival"),
        **{outcome: outcomes.count(outcome) for outcome in OUTCOMES},
    }


def _mean(goals: list[Row], name: str) -> float | None:
    values = [goal[name] for goal in goals if goal[name] is not None]
    return float(np.mean(values)) if values else None


def _doubts(total: Row) -> list[str]:
    """Why the totals may not be comparable with those of another run."""
    texts = {
        "falls": "the robot fell {} time(s); the costs leave out the time that it was disarmed",
        "missing_states": "{} state(s) were not recorded, and are not in the costs",
        "missing_commands": "{} state(s) have no recorded command, which counts as zero",
    }
    return [text.format(total[name]) for name, text in texts.items() if total[name]]
