"""One panel for each parameter: the cost along its sweep, for each controller."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from doi_core.report import fit_scale, save_png
from doi_train.evaluation.words import heading
from doi_train.robustness.sweeps import Ray

_COLUMNS = 5
_RANGE_COLOUR = "0.9"


def plot_sweeps(path: Path, sweeps: Mapping[str, Sequence[Ray]], verdict: str) -> None:
    parameters = list(dict.fromkeys(ray.parameter for rays in sweeps.values() for ray in rays))
    rows = max(1, math.ceil(len(parameters) / _COLUMNS))
    columns = max(1, min(_COLUMNS, len(parameters)))
    figure = Figure(figsize=(3 * max(columns, 3), 2.1 * max(rows, 1.3) + 1), layout="constrained")
    panels = {p: figure.add_subplot(rows, columns, k + 1) for k, p in enumerate(parameters)}
    for p, ax in panels.items():
        ax.axvspan(p.low, p.high, color=_RANGE_COLOUR)
        ax.set_xlabel(heading(p), parse_math=False)
    for k, rays in enumerate(sweeps.values()):
        for ray in rays:
            ax, values = panels[ray.parameter], ray.values[: len(ray.costs)]
            ax.plot(values, ray.costs, f"C{k}.-", markersize=4)
            if ray.failed:
                at_top = ax.get_xaxis_transform()
                ax.plot(values[-1], 0.94 - 0.08 * k, f"C{k}x", transform=at_top, mew=2)
    for ax in panels.values():
        fit_scale(ax, "x")

    keys = [Line2D([], [], color=f"C{k}", label=name) for k, name in enumerate(sweeps)]
    keys += [Line2D([], [], color="k", marker="x", linestyle="", label="fails here")]
    keys += [Line2D([], [], color=_RANGE_COLOUR, linewidth=10, label="the plant's range")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    figure.supylabel("median cost, unless lost")
    figure.suptitle(textwrap.fill(verdict, 30 * max(columns, 3)), parse_math=False)
    save_png(figure, path)
