"""The report of a comparison: what differs, then the figures behind it."""

import itertools
from typing import Any

import numpy as np

from doi_core.metrics import end_errors, pose_columns
from doi_core.policy import Policy
from doi_core.report import Findings, Picture, Section, Table, fit_scale, number, panel
from doi_train.comparison.charts import add_legend, interval_chart, style
from doi_train.comparison.contest import Contest, Result
from doi_train.comparison.findings import findings
from doi_train.comparison.sensitivity import sensitivity
from doi_train.comparison.statistics import mean_interval, share_interval
from doi_train.evaluation.runs import arrived
from doi_train.evaluation.words import at_the_goal

_ORACLE_STAGES = "fit-", "tune-"
_EXCESS_TERMS = {
    "excess": "One case's cost less its optimum. 19 cases in 20 stay below the high excess.",
    "worst": "The largest of any one case. It tends to grow with the number of cases.",
}
_VIOLATION = "How far a run passes a constraint, as a share of the goal's distance to it."


def sections(contest: Contest, results: list[Result]) -> list[Section]:
    names = [result.entrant.name for result in results]
    excesses = [contest.over_optimum(result.runs.costs) for result in results]
    arrivals = [share_interval(arrived(contest.plant, result.runs)) for result in results]
    charts = [interval_chart("At the goal [%], more is better", names, arrivals)]
    if np.isfinite(contest.best).any():
        charts.insert(0, interval_chart("Over the optimum [%], less is better", names, excesses))
    dependence, by_parameter = sensitivity(contest, results)
    terms = {
        "cost": "The plant's cost, summed over a run. All controllers meet the same cases.",
        "optimum": "The lowest cost known for a case, with its parameters known and no delay or"
        f" noise. {np.isfinite(contest.best).sum()} of the {len(contest.cases)} cases have one.",
        "at the goal": at_the_goal(contest.plant),
        "failed": "The run met the plant's test of failure, such as a fall, or was not finite.",
    }
    if contest.floor:
        terms["floor"] = (
            f"Even resting at the goal costs {contest.floor:.1f}. Percentages of cost leave it out."
        )
    return [
        Findings("What differs", findings(contest, results) + dependence, terms=terms),
        Picture("Side by side", charts, "A black line is a 95% confidence interval."),
        _costs(contest, results),
        _ends(contest, results),
        _times(results),
        *by_parameter,
        *_learning(contest, results),
    ]


def _table(title: str, rows: list[dict[str, str]], note: str = "", **section: Any) -> Table:
    """Each row has its cells by heading. The last has them all."""
    cells = [[row.get(heading, "") for heading in rows[-1]] for row in rows]
    return Table(title, list(rows[-1]), cells, note, **section)


def _costs(contest: Contest, results: list[Result]) -> Table:
    """Thesis table 4.6, and the upper half of 5.3."""
    known = np.isfinite(contest.best)
    rows = [
        {"": r.entrant.name, "mean cost": f"{mean_interval(r.runs.costs):.1f}"} for r in results
    ]
    terms = {"brackets": "A 95% confidence interval over the cases. It omits the luck of training."}
    if known.any():
        for row, result in zip(rows, results, strict=True):
            excess = (result.runs.costs - contest.best)[known]
            row["over the optimum"] = f"{contest.over_optimum(result.runs.costs):.1%}"
            row["high excess"] = number(np.quantile(excess, 0.95), ".1f")
            row["worst excess"] = number(excess.max(), ".1f")
        rows.insert(0, {"": "Optimum", "mean cost": f"{mean_interval(contest.best[known]):.1f}"})
        terms |= _EXCESS_TERMS
    terms |= {r.entrant.name: r.entrant.meaning for r in results if r.entrant.meaning}
    hidden = [state.name for state in contest.plant.states if not state.observed]
    note = f"An oracle, LQR and MPC also read {', '.join(hidden)}, which a policy cannot."
    return _table("Cost", rows, note if hidden else "", terms=terms)


def _ends(contest: Contest, results: list[Result]) -> Table:
    """The lower half of thesis table 5.3."""
    plant, rows = contest.plant, []
    position, _ = pose_columns(plant)
    terms = {"end error": "The sum of the squared states at a run's end, with 1 − cos for angles."}
    for result in results:
        runs, errors = result.runs, end_errors(plant, result.runs.ends)
        row = {
            "": result.entrant.name,
            "at the goal": f"{share_interval(arrived(plant, runs)):.1%}",
            "failed": str(runs.failed.sum()),
            "mean end error": number(errors.mean(), ".3g"),
            "worst end error": number(errors.max(), ".3g"),
        }
        if position:
            distances = np.linalg.norm(runs.ends[:, position], axis=1)
            unit = plant.states[position[0]].unit
            row[f"mean distance left [{unit}]"] = number(distances.mean(), ".2g")
        if len(plant.margins):
            row["worst violation"] = number(runs.violations.max(), ".0%")
            terms["violation"] = _VIOLATION
        rows.append(row)
    return _table("In the end", rows, terms=terms)


def _times(results: list[Result]) -> Table:
    note = (
        "Training includes the oracle's, where one is needed. A step is one command for one plant."
    )
    return _table("Time", [_time_row(result) for result in results], note)


def _time_row(result: Result) -> dict[str, str]:
    entrant, controller = result.entrant, result.entrant.controller
    clock_seconds = sum(record.seconds for record in entrant.records)
    return {
        "": entrant.name,
        "weights": f"{controller.info.weights:,}" if isinstance(controller, Policy) else "",
        "training, processor": f"{entrant.processor_seconds:,.0f} s" if entrant.records else "",
        "training, clock": f"{clock_seconds:,.0f} s" if entrant.records else "",
        "median step": f"{1e3 * np.median(result.step_seconds):.3f} ms",
        "longest step": f"{1e3 * result.step_seconds.max():.3f} ms",
    }


def _learning(contest: Contest, results: list[Result]) -> list[Section]:
    """Processor time and validation cost, at each of a method's own stages."""
    figure, axes = panel(3.2, xlabel="processor time [s]", ylabel="mean cost")
    for index, entrant in enumerate(result.entrant for result in results):
        seconds = itertools.accumulate(record.processor_seconds for record in entrant.records)
        points = [
            (time, record.cost - contest.floor)
            for time, record in zip(seconds, entrant.records, strict=True)
            if record.cost is not None
            and record.stage.startswith(_ORACLE_STAGES) == entrant.is_oracle
        ]
        if points:
            axes.plot(*np.transpose(points), **style(index, entrant.name))
    if not axes.lines:
        return []
    fit_scale(axes, "x")
    fit_scale(axes, "y")
    add_legend(figure, axes)
    note = (
        "Each point ends a stage of training. The cost is that of training's own validation runs,"
        " whose starts and knobs vary more than those above, less what resting at the goal costs."
    )
    return [Picture("Learning", figure, note)]
