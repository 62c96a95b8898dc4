"""The tables of a report as text cells."""

import math
from collections.abc import Callable, Sequence

from doi_control.evaluation.scores import Evaluation, Row
from doi_core.report import Table


def _figure(name: str, digits: int, scale: float = 1.0) -> Callable[[Row], str]:
    return lambda row: "–" if row[name] is None else f"{row[name] * scale:.{digits}f}"


def _lambda(row: Row) -> str:
    low, high = row["lambda_min"], row["lambda_max"]
    return f"{low:.3g}" if low == high else f"{low:.3g}…{high:.3g}"


def _place(goal: Row) -> str:
    if goal["moving"]:
        return f"moving, RMS {100 * goal['rms_error']:.1f} cm"
    if goal["holding"]:
        return "hold"
    x, y = (round(goal[name], 2) + 0.0 for name in "xy")  # never -0.00
    return f"{x:.2f}, {y:.2f}, {round(math.degrees(goal['yaw']))}°"


_DEGREES = math.degrees(1)
_COSTS = {"Σc_x": _figure("state_cost", 2), "Σc_u": _figure("command_cost", 2)}
_TOTALS: dict[str, Callable[[Row], str]] = {
    "state cost Σc_x": _figure("state_cost", 2),
    "command cost Σc_u": _figure("command_cost", 2),
    "total cost Σc": _figure("cost", 2),
    "λ": _lambda,
    "total cost at the run's own λ": _figure("own_cost", 2),
    "armed time [s]": _figure("duration", 2),
    "goals settled": lambda total: f"{total['settled']} of {total['goals']}",
    "mean settling time [s]": _figure("settling_time", 2),
    "mean final error [cm]": _figure("position_error", 1, 100),
    "mean final yaw error [°]": _figure("yaw_error", 1, _DEGREES),
    "falls": _figure("falls", 0),
    "disarms, falls included": _figure("disarms", 0),
}
_GOALS: dict[str, Callable[[Row], str]] = {
    "at [s]": _figure("start", 1),
    "goal x, y, yaw": _place,
    "λ": _lambda,
    **_COSTS,
    "settled [s]": lambda goal: "fell" if goal["falls"] else _figure("settling_time", 2)(goal),
    "error [cm]": _figure("position_error", 1, 100),
    "yaw [°]": _figure("yaw_error", 1, _DEGREES),
}
_LAMBDAS: dict[str, Callable[[Row], str]] = {
    "λ": _lambda,
    "first at [s]": _figure("start", 1),
    "for [s]": _figure("duration", 2),
    **_COSTS,
    "Σc at this λ": _figure("own_cost", 2),
}


def comparison(evaluations: Sequence[Evaluation]) -> Table:
    """A column for each bag, as in thesis table 5.4."""
    rows = [[label, *(cell(e.total) for e in evaluations)] for label, cell in _TOTALS.items()]
    return Table("Totals (costs at λ = 0)", ["", *(e.name for e in evaluations)], rows)


def details(evaluation: Evaluation, max_rows: int) -> list[Table]:
    """A row for each goal and, if λ changed, one for each of its values."""
    parts = [("Goals", _GOALS, evaluation.goals)]
    if len(evaluation.lambdas) > 1:
        parts.append(("Values of λ", _LAMBDAS, evaluation.lambdas))
    return [
        Table(
            f"{title} in {evaluation.name}",
            list(columns),
            [[cell(row) for cell in columns.values()] for row in rows[:max_rows]],
            f"and {len(rows) - max_rows} more, in goals.csv or --json" * (len(rows) > max_rows),
        )
        for title, columns, rows in parts
    ]
