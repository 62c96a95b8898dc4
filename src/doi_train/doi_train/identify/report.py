"""Showing a fit: its estimates, what the log leaves open, and how it does on held-out data."""

from pathlib import Path

import numpy as np

from doi_core.plant import Plant
from doi_core.report import Table, save_png
from doi_train.identify.fit import Fit
from doi_train.identify.logs import CHANNELS, Log
from doi_train.identify.robot_file import shown_unit, written
from doi_train.identify.validation import BLIND_STEPS, Forecast
from mip_robot.state import DT

_PLOTTED_STEPS = 600
_NEVER_DETERMINED = """\
No log determines these, so check them yourself:
  The masses and the wheels' inertias. A robot with twice the mass and torque moves alike.
  wheels.radius and wheels.track, through which the encoders measure.
  Payload and battery sag. The fit assumes no payload, and finds the motors at the log's voltage."""


def estimates(plant: Plant, found: Fit) -> Table:
    known, rows = {parameter.name: parameter for parameter in plant.parameters}, []
    shown = [estimate for estimate in found.estimates if estimate.unknown.key]
    for estimate in shown:
        unknown, before = estimate.unknown, known[estimate.unknown.name]
        after = written(estimate.value, estimate.width, unknown.unit)
        unit, factor = shown_unit(unknown.unit)
        span = f"{factor * before.low:.3g} to {factor * before.high:.3g} {unit}".rstrip()
        rows.append([unknown.key, span, after if estimate.determined else "not determined"])
    notes = []
    if open_keys := [estimate.unknown.key for estimate in shown if not estimate.determined]:
        notes.append(f"This log does not determine {', '.join(open_keys)}. The file's values stay.")
    if len(open_keys) > 1:
        notes.append("A longer log with policy:=lqr excitation:=1 determines more.")
    header = ["", "robot file", "from the log"]
    return Table("Estimates", header, rows, "\n".join([*notes, _NEVER_DETERMINED]))


def doubts(found: Fit) -> list[str]:
    """A sentence for each estimate that is stranded. The others have made up for it."""
    return [
        f"The fit ends on a bound of its search: {estimate.unknown.key} at"
        f" {written(estimate.value, estimate.width, estimate.unknown.unit)}."
        for estimate in found.estimates
        if estimate.stranded and estimate.unknown.key
    ]


def forecasts(held_out: Log, before: Forecast, after: Forecast) -> Table:
    rows = []
    for k, (name, unit) in enumerate(CHANNELS.items()):
        errors = (f"{forecast.errors[k]:.4f} {unit}" for forecast in (before, after))
        rows.append([name, *errors, f"{max(0, after.explained[k]):.1%}"])
    title = (
        f"Error over {BLIND_STEPS * DT:g} s without measurements,"
        f" on the last {len(held_out) * DT:.0f} s, which the fit has not seen"
    )
    return Table(title, ["", "robot file", "result", "variance explained"], rows)


def plot_forecasts(path: Path, held_out: Log, before: Forecast, after: Forecast | None) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 8), layout="constrained")
    axes = figure.subplots(len(CHANNELS), sharex=True)
    shown = slice(_PLOTTED_STEPS)
    times = held_out.times[0] + DT * np.arange(len(held_out))[shown]
    for k, (ax, (name, unit)) in enumerate(zip(axes, CHANNELS.items(), strict=True)):
        ax.plot(times, held_out.measured[shown, k], color="0.65", linewidth=2.5, label="measured")
        ax.set(ylim=ax.get_ylim(), ylabel=f"{name} [{unit}]")
        ax.plot(times, before.predicted[shown, k], "C1--", linewidth=1, label="robot file")
        if after:
            ax.plot(times, after.predicted[shown, k], "C0", linewidth=1.3, label="result")
    axes[-1].set_xlabel("time [s]")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"Held-out data: forecasts of {BLIND_STEPS * DT:g} s from the commands alone")
    save_png(figure, path)
