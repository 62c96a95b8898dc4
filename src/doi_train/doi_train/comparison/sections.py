"""The tables and pictures of a comparison."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from doi_core.metrics import arrivals, end_errors
from doi_core.policy import Policy
from doi_core.report import Picture, Section, Table
from doi_train.comparison.contest import Contest, Result
from doi_train.comparison.statistics import mean_interval, ratio_interval, share_interval
from doi_train.training.run_folder import Record

_BINS = 4
_ORACLE_STAGES = "fit-", "tune-"


def sections(contest: Contest, results: list[Result], absent: list[str]) -> list[Section]:
    if not results:
        return [_costs(contest, results, absent)]
    tables = [_costs(contest, results, absent), _ends(contest, results), _times(results)]
    return [*tables, *_by_parameter(contest, results), *_learning(contest, results)]


def _costs(contest: Contest, results: list[Result], absent: list[str]) -> Table:
    """Thesis table 4.6, and the upper half of 5.3."""
    known = np.isfinite(contest.best)
    best, floored = contest.best[known], bool(contest.floor)
    rows = []
    for name, costs in [("optimum", contest.best)] * bool(known.any()) + [
        (result.entrant.name, result.runs.costs) for result in results
    ]:
        mean = mean_interval(best if costs is contest.best else costs)
        ratios = [ratio_interval(costs[known], best)]
        ratios += [ratio_interval(*contest.above_floor(costs))] * floored
        excess = costs[known] - best if known.any() else np.array([np.nan])
        worst = f"{np.quantile(excess, 0.95):.1f}", f"{excess.max():.1f}"
        rows.append([name, f"{mean:.1f}", *(f"{ratio:.3f}" for ratio in ratios), *worst])
    header = ["", "mean cost", "÷ optimum", *["above the floor"] * floored, "95% excess", "worst"]
    notes = [
        f"{len(known)} cases, {known.sum()} with a known optimum. Brackets hold 95% confidence"
        " intervals. Excess is a case's cost less its optimum, which is a local one."
    ]
    notes += [f"The floor, {contest.floor:.1f}, is the cost of resting at the goal."] * floored
    if any(result.entrant.name == "oracle" for result in results):
        notes.append("The oracle is told the parameters, and runs on the ideal plant.")
    if not all(state.observed for state in contest.plant.states):
        notes.append("An oracle, lqr and mpc also read the states that are not observed.")
    return Table("Cost", header, rows, "\n".join(notes + absent))


def _ends(contest: Contest, results: list[Result]) -> Table:
    """The lower half of thesis table 5.3."""
    rows, limited = [], bool(len(contest.plant.margins))
    for result in results:
        ends, failed = result.runs.ends, result.runs.failed
        errors = end_errors(contest.plant, ends)
        arrived = share_interval(arrivals(contest.plant, ends) & ~failed)
        figures = f"{mean_interval(errors):.2g}", f"{errors.max():.2g}", f"{arrived:.1%}"
        passed = [f"{result.runs.violations.max():.0%}"] * limited
        rows.append([result.entrant.name, *figures, str(failed.sum()), *passed])
    header = ["", "mean end error", "worst", "at the goal", "failures"]
    notes = ["The end error is the sum of the squared states."]
    notes += [
        "The worst violation is a share of the constraint's margin at the goal. The optimum keeps"
        " the constraints, so one who does not can cost less."
    ] * limited
    return Table("In the end", header + ["worst violation"] * limited, rows, "\n".join(notes))


def _times(results: list[Result]) -> Table:
    rows = []
    for result in results:
        records, controller = result.entrant.records, result.entrant.controller
        weights = f"{controller.info.weights:,}" if isinstance(controller, Policy) else ""
        totals = sum(r.processor_seconds for r in records), sum(r.seconds for r in records)
        steps = 1e3 * np.median(result.step_seconds), 1e3 * result.step_seconds.max()
        training = [f"{total:.0f}" if records else "" for total in totals]
        rows.append([result.entrant.name, weights, *training, *(f"{ms:.3f}" for ms in steps)])
    header = ["", "weights", "training, processor [s]", "clock [s]", "a step [ms]", "longest [ms]"]
    note = "Training includes the oracle's, where one is needed. Steps are in processor time."
    return Table("Time", header, rows, note)


def _by_parameter(contest: Contest, results: list[Result]) -> list[Section]:
    varying = [(k, p) for k, p in enumerate(contest.plant.parameters) if p.high > p.low]
    if not varying:
        return []
    columns = min(3, len(varying))
    lines, rows = -(-len(varying) // columns), []
    figure = Figure((3.6 * columns + 1.5, 3 * lines), layout="constrained")
    for place, (k, parameter) in enumerate(varying, 1):
        edges = np.linspace(parameter.low, parameter.high, _BINS + 1)
        bins = np.digitize(contest.cases.parameters[:, k], edges[1:-1])
        ratios = [
            [ratio_interval(*contest.above_floor(r.runs.costs, bins == b)) for r in results]
            for b in range(_BINS)
        ]
        for (low, high), line in zip(itertools.pairwise(edges), ratios, strict=True):
            label = f"{parameter.name} {low:.3g} to {high:.3g}"
            rows.append([label, *(f"{ratio.value:.3f}" for ratio in line)])
        axes = figure.add_subplot(lines, columns, place, ylabel="over the optimum [%]")
        axes.set_yscale("symlog", linthresh=0.1)  # keeps the good apart beside the poor
        axes.set_xlabel(f"{parameter.name} [{parameter.unit or 1}]", parse_math=False)
        middles = (edges[:-1] + edges[1:]) / 2
        for index, curve in enumerate(zip(*ratios, strict=True)):
            values, low, high = 100 * np.transpose([(r.value, r.low, r.high) for r in curve]) - 100
            [drawn] = axes.plot(middles, values, **_style(index, results))
            axes.fill_between(middles, low, high, color=drawn.get_color(), alpha=0.12, linewidth=0)
        axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    names = [result.entrant.name for result in results]
    note = "The mean cost over the optimum's, both less the cost of resting at the goal."
    return [
        Table("Cost against each parameter", ["", *names], rows, note),
        Picture("The same, with 95% confidence bands", figure),
    ]


def _learning(contest: Contest, results: list[Result]) -> list[Section]:
    figure, rows = Figure((8.5, 4.5), layout="constrained"), []
    axes = figure.add_subplot(xlabel="processor time [s]", ylabel="cost above the floor")
    axes.set(xscale="log", yscale="log")
    for index, result in enumerate(results):
        if points := _curve(result.entrant.records, result.entrant.name == "oracle"):
            seconds, costs = np.transpose(points)
            axes.plot(seconds, costs - contest.floor, **_style(index, results))
            shown = np.unique(np.linspace(0, len(points) - 1, 4).round().astype(int))
            cells = [f"{costs[k]:.1f} at {seconds[k]:.0f} s" for k in shown]
            rows.append([result.entrant.name, *cells, *[""] * (4 - len(cells))])
    if not rows:
        return []
    figure.legend(loc="outside right upper")
    note = "The mean cost of training's validation episodes, whose starts and knobs vary more."
    return [
        Table("Learning", ["", "first", "later", "", ""], rows, note),
        Picture("Learning curves", figure),
    ]


def _curve(records: list[Record], oracle: bool) -> list[tuple[float, float]]:
    """Processor time and cost at each of the method's own stages."""
    seconds = itertools.accumulate(record.processor_seconds for record in records)
    return [
        (time, record.cost)
        for time, record in zip(seconds, records, strict=True)
        if record.cost is not None and record.stage.startswith(_ORACLE_STAGES) == oracle
    ]


def _style(index: int, results: list[Result]) -> dict:
    label = results[index].entrant.name.replace("$", r"\$")
    return {
        "label": label,
        "color": f"C{index % 11}".replace("C10", "k"),
        "marker": "os"[index // 11 % 2],
        "ms": 3,
    }
