"""Plots in which each controller keeps its own colour."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doi_core.report import panel
from doi_train.comparison.statistics import Estimate

_COLOURS = [*(f"C{k}" for k in range(10)), "k"]
_LEGEND_COLUMNS, _LEGEND_LINE = 2, 0.2  # [inch]
_LONGEST_NAME = 24


def literal(text: str) -> str:
    """Text that matplotlib shows as it is, and that a legend does not take for hidden."""
    return re.sub("^_", "\N{ZERO WIDTH SPACE}_", text.replace("$", r"\$"))


def style(index: int, name: str) -> dict[str, Any]:
    """Keywords for the line of the controller at this `index`."""
    turn, colour = divmod(index, len(_COLOURS))
    short = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
    return {"label": literal(short), "color": _COLOURS[colour], "marker": "os^"[turn % 3], "ms": 4}


def add_legend(figure: Figure, axes: Axes) -> Figure:
    """Under the plot, which keeps its height."""
    lines = math.ceil(len(axes.get_legend_handles_labels()[1]) / _LEGEND_COLUMNS)
    figure.set_figheight(figure.get_figheight() + _LEGEND_LINE * lines)
    figure.legend(loc="outside lower center", ncols=_LEGEND_COLUMNS, frameon=False, fontsize=9)
    return figure


def interval_chart(title: str, names: Sequence[str], shares: Sequence[Estimate]) -> Figure:
    """A row for each controller, with its share in percent as a bar, a figure and an interval."""
    figure, axes = panel(0.9 + 0.3 * len(names))
    figure.suptitle(title, fontsize=10)
    styles = [style(row, name) for row, name in enumerate(names)]
    for row, (share, look) in enumerate(zip(shares, styles, strict=True)):
        if math.isfinite(share.value):
            value, low, high = 100 * np.array([share.value, share.low, share.high])
            axes.barh(row, value, color=look["color"], alpha=0.7)
            axes.plot([low, high], [row, row], "k", linewidth=1)
            end = np.nanmax([0, value, high]), row
            axes.annotate(f"{value:.1f}", end, (3, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(names)), [look["label"] for look in styles])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(False)
    return figure
