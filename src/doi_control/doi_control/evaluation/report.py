"""Write evaluations as a self-contained page and a CSV table."""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace

from doi_control.evaluation import plots, tables
from doi_control.evaluation.scores import Evaluation, Settings
from doi_core import report

MAX_ROWS = 1000


def as_html(evaluations: Sequence[Evaluation], settings: Settings) -> str:
    note = (
        "Costs are summed over the armed steps, from the measured state in the goal's frame. A goal"
        f" has settled once the robot stays within {100 * settings.position_tolerance:g} cm and"
        f" {settings.yaw_tolerance:g} rad of it."
    )
    sections: list[report.Section] = [
        replace(tables.comparison(evaluations), note=note),
        report.Picture("Paths and goals", plots.paths(evaluations)),
    ]
    for evaluation in evaluations:
        sections += tables.details(evaluation, MAX_ROWS)
        sections.append(report.Picture(f"{evaluation.name} over time", plots.timeline(evaluation)))
    title = f"Evaluation of {', '.join(evaluation.name for evaluation in evaluations)}"
    warnings = [f"{e.name}: {warning}" for e in evaluations for warning in e.warnings]
    return report.as_html(title, sections, warnings)


def as_csv(evaluations: Sequence[Evaluation]) -> str:
    """A row for each goal, and one for each bag's total."""
    rows = []
    for evaluation in evaluations:
        name = evaluation.name
        if name.lstrip().startswith(("=", "+", "-", "@")):  # A spreadsheet would run it.
            name = f"'{name}"
        rows += [{"bag": name, "goal": i, **goal} for i, goal in enumerate(evaluation.goals, 1)]
        rows.append({"bag": name, "goal": "total", **evaluation.total})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0] | rows[-1]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
