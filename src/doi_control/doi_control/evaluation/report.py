"""Write evaluations as a self-contained page and a CSV table."""

import base64
import csv
import io
from collections.abc import Sequence
from importlib import resources

import jinja2

from doi_control.evaluation import plots, tables
from doi_control.evaluation.scores import Evaluation, Settings

MAX_ROWS = 1000


def as_html(evaluations: Sequence[Evaluation], settings: Settings) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    bags = [
        {
            "name": evaluation.name,
            "warnings": evaluation.warnings,
            "tables": tables.details(evaluation, MAX_ROWS),
            "timeline": base64.b64encode(plots.timeline(evaluation)).decode(),
        }
        for evaluation in evaluations
    ]
    return (
        jinja2.Template(source, autoescape=True, trim_blocks=True)
        .render(
            bags=bags,
            comparison=tables.comparison(evaluations),
            paths=base64.b64encode(plots.paths(evaluations)).decode(),
            settings=settings,
        )
        .lstrip()
    )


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
