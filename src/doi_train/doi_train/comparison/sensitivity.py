"""Which of the plant's parameters change what the controllers cost."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import kruskal, spearmanr

from doi_core.report import Picture, Section, Table, number, panel
from doi_train.comparison.charts import add_legend, literal, style
from doi_train.comparison.contest import Contest, Result
from doi_train.comparison.findings import listed
from doi_train.evaluation.words import name_and_unit, plain_name

_GROUPS, _LEAST_CASES = 4, 20
_LEAST_DRAWN, _MOST_DRAWN = 3, 6
_FALSE_ALARM = 0.05  # the chance of naming any parameter when none matters


@dataclass(frozen=True)
class _Effect:
    """The cases, sorted by one parameter and cut into `_GROUPS` of the same size."""

    name: str
    label: str
    middles: list[float]  # each group's median value
    ratios: np.ndarray  # (controllers, groups): cost ÷ optimum, above the floor
    chances: np.ndarray  # (controllers,) that the groups would differ so much by luck alone


def sensitivity(contest: Contest, results: list[Result]) -> tuple[list[str], list[Section]]:
    """A finding, and the plots and the table behind it. Without enough optima there are none."""
    known = np.flatnonzero(contest.best > contest.floor)
    if len(known) < _LEAST_CASES:
        return [], []
    varying = np.flatnonzero(np.ptp(contest.cases.parameters[known], axis=0))
    effects = [_effect(contest, results, known, column) for column in varying.tolist()]
    if not effects:
        return [], []
    effects.sort(key=lambda effect: effect.chances.min())
    bound, names = _FALSE_ALARM / (len(effects) * len(results)), [r.entrant.name for r in results]
    clear = [
        f"{effect.name} ({', '.join(np.compress(effect.chances < bound, names))})"
        for effect in effects[:_MOST_DRAWN]
        if effect.chances.min() < bound
    ]
    finding = "In these cases, no parameter has a clear effect on the cost over the optimum."
    if clear:
        finding = f"How close a controller comes to the optimum depends on: {listed(clear)}."
    panels = [_plot(effect, names) for effect in effects[: max(_LEAST_DRAWN, len(clear))]]
    note = (
        "Each point is a quarter of the cases, sorted by the parameter. It shows their cost ÷"
        " optimum against that controller's own average, so a flat line is a controller that the"
        " parameter does not trouble. The clearest effects come first, and one that is not named at"
        " the top of this report may be luck."
    )
    rows = [
        [e.label, *(" → ".join(number(r - 1, "+.1%") for r in row[[0, -1]]) for row in e.ratios)]
        for e in effects
    ]
    key = "Over the optimum, in the quarter of the cases with the lowest values → the highest."
    return [finding], [
        Picture("The parameters that matter most", panels, note, folded=not clear),
        Table("Every parameter", ["", *names], rows, key, folded=True),
    ]


def _effect(contest: Contest, results: list[Result], known: np.ndarray, column: int) -> _Effect:
    plant, values = contest.plant, contest.cases.parameters[known, column]
    costs = np.array([result.runs.costs[known] for result in results]) - contest.floor
    best = contest.best[known] - contest.floor
    groups = np.array_split(values.argsort(kind="stable"), _GROUPS)
    ratios = np.transpose([costs[:, rows].sum(axis=1) / best[rows].sum() for rows in groups])
    chances = [_chance(values, row, groups) for row in costs / best]
    parameter, middles = plant.parameters[column], [np.median(values[rows]) for rows in groups]
    name, label = plain_name(plant, parameter), name_and_unit(plant, parameter)
    return _Effect(name, label, middles, ratios, np.nan_to_num(chances, nan=1.0))


def _chance(values: np.ndarray, ratios: np.ndarray, groups: list[np.ndarray]) -> float:
    """The p-value of a steady trend, or of any other shape, such as a dip at the nominal value."""
    if not np.ptp(ratios) > 0:
        return 1.0
    any_shape = kruskal(*(ratios[rows] for rows in groups))
    return 2 * min(spearmanr(values, ratios).pvalue, any_shape.pvalue)


def _plot(effect: _Effect, names: list[str]) -> Figure:
    figure, axes = panel(
        xlabel=literal(textwrap.fill(effect.label, 40)), ylabel="change in cost [%]"
    )
    for index, (name, ratios) in enumerate(zip(names, effect.ratios, strict=True)):
        axes.plot(effect.middles, 100 * (ratios / ratios.mean() - 1), **style(index, name))
    axes.locator_params(nbins=4, min_n_ticks=3)
    return add_legend(figure, axes)
