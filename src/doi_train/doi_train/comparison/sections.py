"""The report of a comparison: what differs, then the figures behind it."""

import itertools

import numpy as np

from doi_core.metrics import end_errors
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


def _costs(contest: Contest, results: list[Result]) -> Table:
    """Thesis table 4.6, and the upper half of 5.3."""
    known = np.isfinite(contest.best)
    header = ["", "mean cost"]
    rows = [[result.entrant.name, f"{mean_interval(result.runs.costs):.1f}"] for result in results]
    terms = {"brackets": "A 95% confidence interval over the cases. It omits the luck of training."}
    if known.any():
        header += ["over the optimum", "95% excess", "worst excess"]
        for row, result in zip(rows, results, strict=True):
            excess = (result.runs.costs - contest.best)[known]
            row.append(f"{contest.over_optimum(result.runs.costs):.1%}")
            row += [number(value, ".1f") for value in (np.quantile(excess, 0.95), excess.max())]
        rows.insert(0, ["Optimum", f"{mean_interval(contest.best[known]):.1f}", "", "", ""])
        terms["excess"] = (
            "One case's cost less its optimum. 95% of cases stay below the 95% excess."
        )
        terms["worst"] = "The largest of any one case. It tends to grow with the number of cases."
    terms |= {r.entrant.name: r.entrant.meaning for r in results if r.entrant.meaning}
    hidden = [state.name for state in contest.plant.states if not state.observed]
    note = f"An oracle, LQR and MPC also read {', '.join(hidden)}, which a policy cannot."
    return Table("Cost", header, rows, note if hidden else "", terms=terms)


def _ends(contest: Contest, results: list[Result]) -> Table:
    """The lower half of thesis table 5.3."""
    plant, rows = contest.plant, []
    for result in results:
        runs, errors = result.runs, end_errors(plant, result.runs.ends)
        counts = f"{share_interval(arrived(plant, runs)):.1%}", str(runs.failed.sum())
        ends = number(errors.mean(), ".3g"), number(errors.max(), ".3g")
        rows.append([result.entrant.name, *counts, *ends])
    header = ["", "at the goal", "failed", "mean end error", "worst end error"]
    terms = {"end error": "The sum of the squared states at a run's end, with 1 − cos for angles."}
    if len(plant.margins):
        header.append("worst violation")
        terms["violation"] = (
            "How far a run passes a constraint, as a share of the goal's distance to it."
        )
        for row, result in zip(rows, results, strict=True):
            row.append(number(result.runs.violations.max(), ".0%"))
    return Table("In the end", header, rows, terms=terms)


def _times(results: list[Result]) -> Table:
    rows = []
    for result in results:
        entrant, controller = result.entrant, result.entrant.controller
        weights = f"{controller.info.weights:,}" if isinstance(controller, Policy) else ""
        totals = entrant.processor_seconds, sum(record.seconds for record in entrant.records)
        training = [f"{total:,.0f} s" if entrant.records else "" for total in totals]
        steps = 1e3 * np.median(result.step_seconds), 1e3 * result.step_seconds.max()
        rows.append([entrant.name, weights, *training, *(f"{ms:.3f} ms" for ms in steps)])
    header = [
        "",
        "weights",
        "training, processor",
        "training, clock",
        "median step",
        "longest step",
    ]
    note = (
        "Training includes the oracle's, where one is needed. A step is one command for one plant."
    )
    return Table("Time", header, rows, note)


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
