"""Write evaluations as a self-contained page and a CSV table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from doi_control.evaluation import plots, tables
from doi_control.evaluation.scores import Evaluation, Scoring
from doi_core import report

MAX_ROWS = 1000
# New columns go at the end, since spreadsheets refer to them by their place.
_CSV_HEADER = (
    "bag,goal,x,y,yaw,holding,moving,lambda,start,duration,steps,state_cost,command_cost,cost,"
    "own_cost,lambda_min,lambda_max,rms_error,falls,disarms,settling_time,position_error,yaw_error,"
    "goals,settled,missing_states,missing_commands,"
    "kind,number,outcome,reason,first_arrival,pushes,pushed_away,"
    "arrived,replaced,blocked,stopped,fell,unfinished"
)


def as_html(evaluations: Sequence[Evaluation], scoring: Scoring) -> str:
    """A comparison leads with the totals, and folds each bag's own parts away."""
    several = len(evaluations) > 1
    totals = tables.totals(evaluations)
    sections: list[report.Section] = [tables.findings(evaluations)]
    if several:
        sections.append(totals)
    sections.append(plots.maps(evaluations))
    for evaluation in evaluations:
        sections.append(replace(tables.goals(evaluation, scoring, MAX_ROWS), folded=several))
        if not several:
            sections.append(totals)
        sections.append(plots.timeline(evaluation, folded=several))
        sections += tables.details(evaluation, MAX_ROWS)
    title = f"Evaluation of {', '.join(evaluation.name for evaluation in evaluations)}"
    warnings = [f"{e.name}: {warning}" for e in evaluations for warning in e.warnings]
    return report.as_html(title, sections, warnings)


def as_csv(evaluations: Sequence[Evaluation]) -> str:
    """A row for each stretch, and one for each bag's total."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_HEADER.split(","), lineterminator="\n")
    writer.writeheader()
    for evaluation in evaluations:
        for index, figures in [*enumerate(evaluation.goals, 1), ("total", evaluation.total)]:
            row = {"bag": evaluation.name, "goal": index, **figures}
            writer.writerow({name: _no_formula(value) for name, value in row.items()})
    return text.getvalue()


def _no_formula(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
