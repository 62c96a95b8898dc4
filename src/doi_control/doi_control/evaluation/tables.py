"""The words and tables of a report."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from doi_control.evaluation.outcomes import DWELL, OUTCOMES
from doi_control.evaluation.scores import Evaluation, Row, Scoring
from doi_core.report import MISSING, Findings, Table

Columns = Mapping[str, Callable[[Row], str]]  # by heading, what makes the cell

_MAX_FALLS = 5  # that the findings spell out
_CM, _DEGREES = 100, math.degrees(1)


def _figure(name: str, digits: int, scale: float = 1, absent: str = "") -> Callable[[Row], str]:
    return lambda row: absent if row[name] is None else f"{row[name] * scale:.{digits}f}"


def _of_goals(cell: Callable[[Row], str]) -> Callable[[Row], str]:
    """Leaves the cell empty for a hold or a drive."""
    return lambda stretch: cell(stretch) if stretch["number"] else ""


def _lambda(row: Row) -> str:
    low, high = row["lambda_min"], row["lambda_max"]
    return f"{low:.3g}" if low == high else f"{low:.3g}…{high:.3g}"


def _label(stretch: Row) -> str:
    if stretch["kind"] == "path":
        return f"goal {stretch['number']}, moving"
    return f"goal {stretch['number']}" if stretch["number"] else stretch["kind"]


def _place(goal: Row) -> str:
    x, y = (round(goal[name], 2) + 0.0 for name in "xy")  # never -0.00
    return f"{x:.2f}, {y:.2f}, {round(math.degrees(goal['yaw']))}°"


def _goal_count(total: Row) -> int:
    return sum(total[outcome] for outcome in OUTCOMES)


_COSTS = {"Σc_x": _figure("state_cost", 2), "Σc_u": _figure("command_cost", 2)}
_TOTALS: Columns = {
    "mean first arrival [s]": _figure("first_arrival", 2, absent=MISSING),
    "mean final error [cm]": _figure("position_error", 1, _CM, MISSING),
    "mean yaw error [°]": _figure("yaw_error", 1, _DEGREES, MISSING),
    "pushes": _figure("pushes", 0),
    "falls": _figure("falls", 0),
    "disarms, with falls": _figure("disarms", 0),
    "armed time [s]": _figure("duration", 2),
    "λ": _lambda,
    "state cost Σc_x": _figure("state_cost", 2),
    "command cost Σc_u": _figure("command_cost", 2),
    "total cost Σc": _figure("cost", 2),
    "Σc at the run's own λ": _figure("own_cost", 2),
}
_GOALS: Columns = {
    "": _label,
    "outcome": lambda stretch: stretch["outcome"] or "",
    "reason": lambda stretch: stretch["reason"],
    "start [s]": _figure("start", 1),
    "x, y [m], heading": _of_goals(_place),
    "first arrival [s]": _figure("first_arrival", 2),
    "final error [cm]": _of_goals(_figure("position_error", 1, _CM)),
    "yaw error [°]": _of_goals(_figure("yaw_error", 1, _DEGREES)),
    "pushes": lambda stretch: str(stretch["pushes"] or ""),
}
_STRETCH_COSTS: Columns = {
    "": _label,
    "start [s]": _figure("start", 1),
    "λ": _lambda,
    **_COSTS,
    "RMS error [cm]": _figure("rms_error", 1, _CM),
}
_LAMBDAS: Columns = {
    "λ": _lambda,
    "first at [s]": _figure("start", 1),
    "for [s]": _figure("duration", 2),
    **_COSTS,
    "Σc at this λ": _figure("own_cost", 2),
}
_EVENTS: Columns = {
    "time [s]": _figure("time", 2),
    "event": lambda event: event["kind"],
    "detail": lambda event: event["text"],
}


def findings(evaluations: Sequence[Evaluation]) -> Findings:
    """For each bag, what came of its goals, and each fall."""
    sentences = []
    for evaluation in evaluations:
        prefix = f"{evaluation.name}: " if len(evaluations) > 1 else ""
        sentences.append(prefix + _summary(evaluation.total))
        for goal in evaluation.goals:
            if goal["outcome"] == "fell" and (seconds := goal["first_arrival"]) is not None:
                text = f"Goal {goal['number']} was reached, after {seconds:.1f} s, before its fall."
                sentences.append(prefix + text)
        if pushes := evaluation.total["pushes"]:
            times = "once" if pushes == 1 else f"{pushes} times"
            sentences.append(f"{prefix}It was pushed {times}.")
        falls = [event for event in evaluation.events if event["kind"] == "fell"]
        for fall in falls[:_MAX_FALLS]:
            reason = fall["text"].rstrip(".?")
            sentences.append(f"{prefix}It fell at {fall['time']:.1f} s; {reason}.")
        if len(falls) > _MAX_FALLS:
            sentences.append(f"{prefix}It fell {len(falls)} times in all.")
    return Findings("What happened", sentences)


def _summary(total: Row) -> str:
    if not _goal_count(total):
        return "The robot had no goal."
    text = f"{total['arrived']} of {_goal_count(total)} goals arrived"
    if total["first_arrival"] is not None:
        text += f", after {total['first_arrival']:.1f} s on average"
    others = [f"{total[name]} {name}" for name in OUTCOMES if total[name] and name != "arrived"]
    return f"{text}; {', '.join(others)}." if others else f"{text}."


def totals(evaluations: Sequence[Evaluation]) -> Table:
    """A column for each bag, as in thesis table 5.4."""
    seen = [outcome for outcome in OUTCOMES if any(e.total[outcome] for e in evaluations)]
    cells = {
        "goals": lambda total: str(_goal_count(total)),
        **{f"goals: {outcome}": _figure(outcome, 0) for outcome in seen},
        **_TOTALS,
    }
    rows = [[label, *(cell(e.total) for e in evaluations)] for label, cell in cells.items()]
    terms = {
        "mean": "over the goals that arrived. Goals that moved are left out, and so are the errors"
        " of those that a push took away again",
        "falls": "times that it ended on the floor, with a goal or without",
        "λ": "the trade-off that was set, from −1 for gentle to 1 for brisk",
        "Σc_x, Σc_u": "what straying from the goal and using the motors cost, summed over the armed"
        " steps at λ = 0. Lower is better, but only between runs of equal length",
    }
    return Table("Totals", ["", *(e.name for e in evaluations)], rows, terms=terms)


def goals(evaluation: Evaluation, scoring: Scoring, max_rows: int) -> Table:
    """A row for each goal and drive, and for a hold in which something happened."""
    rows = [row for row in evaluation.goals if row["outcome"] or row["pushes"]]
    seen = {row["outcome"] for row in rows} | {row["kind"] for row in rows}
    meanings = {
        **OUTCOMES,
        "hold": "it kept its place. That is no goal",
        "drive": "it followed velocities, such as a joystick's. That is no goal",
    }
    terms = {
        **{word: meaning for word, meaning in meanings.items() if word in seen},
        "first arrival": f"from the goal's start until the robot first stayed for {DWELL:g} s"
        f" within {_CM * scoring.position_tolerance:g} cm and"
        f" {math.degrees(scoring.yaw_tolerance):.1f}° of it",
        "final error, yaw error": "how far off its place and heading were at the goal's end",
    }
    return _table(f"Goals in {evaluation.name}", _GOALS, rows, max_rows, terms=terms)


def details(evaluation: Evaluation, max_rows: int) -> list[Table]:
    """The events if there are any, the costs of each stretch and, if λ changed, of each value."""
    parts = [("Costs", _STRETCH_COSTS, evaluation.goals)]
    if evaluation.events:
        parts.insert(0, ("Events", _EVENTS, evaluation.events))
    if len(evaluation.lambdas) > 1:
        parts.append(("Values of λ", _LAMBDAS, evaluation.lambdas))
    return [
        _table(f"{title} in {evaluation.name}", columns, rows, max_rows, folded=True)
        for title, columns, rows in parts
    ]


def _table(title: str, columns: Columns, rows: list[Row], max_rows: int, **section: Any) -> Table:
    cells = [[cell(row) for cell in columns.values()] for row in rows[:max_rows]]
    note = f"and {len(rows) - max_rows} more, which --json gives" if len(rows) > max_rows else ""
    return Table(title, list(columns), cells, note, **section)
