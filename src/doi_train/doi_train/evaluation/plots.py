"""Pictures of closed-loop runs."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from doi_core.metrics import pose_columns
from doi_core.plant import Plant, Variables
from doi_core.report import save_png
from doi_core.simulation.closed_loop import Runs
from doi_train.evaluation.words import heading


def draw(plant: Plant, runs: Runs, parameters: np.ndarray, folder: Path) -> list[Path]:
    """Time plots of the kept cases, their paths if the plant moves in a plane, and an animation of
    the first, whose `parameters` these are, if it has a sketch."""
    figures = {"time": _time_plots(plant, runs)}
    if len(position := pose_columns(plant)[0]) >= 2:
        figures["paths"] = _paths(plant, runs, position[:2])
    paths = [folder / f"{name}.png" for name in figures]
    for figure, path in zip(figures.values(), paths, strict=True):
        save_png(figure, path)
    if plant.sketch is not None:
        from doi_train.evaluation.animation import animate

        paths.append(folder / "animation.gif")
        animate(plant, runs.states[0], parameters, paths[-1])
    return paths


def _time_plots(plant: Plant, runs: Runs) -> Figure:
    series = [*np.moveaxis(runs.states, -1, 0), *np.moveaxis(runs.commands, -1, 0)]
    variables: Variables = [*plant.states, *plant.commands]
    rows = -(-len(series) // 3)
    figure = Figure((13, 2.6 * rows))
    figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 0.98, wspace=0.25)
    for k, (variable, values) in enumerate(zip(variables, series, strict=True)):
        axes = figure.add_subplot(rows, 3, k + 1)
        axes.plot(plant.dt * np.arange(values.shape[1]), values.T, linewidth=0.8)
        axes.set_ylabel(heading(variable), parse_math=False)
        axes.set_xlabel("time [s]" if k >= len(series) - 3 else "")
        axes.grid(alpha=0.3)
    return figure


def _paths(plant: Plant, runs: Runs, columns: list[int]) -> Figure:
    across, up = (heading(plant.states[k]) for k in columns)
    figure = Figure((6.5, 6.5))
    axes = figure.add_subplot(aspect="equal")
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    axes.set_title("From each start (dot) to the goal (star)")
    for x, y in runs.states[..., columns].swapaxes(1, 2):
        axes.plot(x, y, marker="o", markevery=[0], linewidth=1)
    axes.plot(0, 0, "k*", markersize=12)
    axes.grid(alpha=0.3)
    return figure
