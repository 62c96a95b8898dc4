"""`doi compare double-pendulum`: optimal control, PILCO and DOI on the same cases."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from doi_core.cases import Cases
from doi_core.files import replacing
from doi_core.plant import Plant
from doi_core.report import Picture, Section, Table, publish
from doi_train import pilco
from doi_train.comparison.entrants import Entrant, Trainings, timed
from doi_train.comparison.statistics import share_interval
from doi_train.evaluation.runs import run_cases
from doi_train.pilco.export import export
from doi_train.progress import progress_bar
from doi_train.swing_up import integrators, tracking
from doi_train.swing_up.scoring import judge, nominal_cases, score, with_parameter_error
from doi_train.swing_up.trajectory import Trajectory, swing_up
from doi_train.training.run_folder import open_run

_LAWS = {
    "open loop": tracking.open_loop,
    "pointwise Riccati": tracking.pointwise_riccati,
    "time-varying LQR": tracking.time_varying_lqr,
}
_SWEPT_CASES = 200
_ERROR = "parameter error"
_SWEEPS = {
    "noise": ("sensor noise (deviation of each state)", (0, 0.02, 0.03, 0.05, 0.08)),
    _ERROR: ("parameter error (± share of each mass and length)", (0.05, 0.1, 0.15, 0.2, 0.3)),
    "delay": ("delay [s]", (0.01, 0.02, 0.03, 0.04, 0.06)),
    "push": ("pushes on the outer rod, one a second (up to ± rad/s)", (0.25, 0.5, 1, 1.5, 2)),
}


def compare(
    trainings: Trainings,
    folder: Path,
    count: int,
    others: Sequence[Entrant],
    alpha: float,
    beta: float,
) -> None:
    """Train what `runs/` lacks, and print the tables. The report and trackers go to `folder`."""
    plant, seed = trainings.plant, trainings.seed
    trajectory, solving = timed(partial(swing_up, plant, alpha, beta, seed=seed))
    trackers = []
    for name, law in _LAWS.items():
        tracker, designing = timed(partial(law, plant, trajectory))
        trackers.append(Entrant(name, tracker, [solving, designing]))
        with replacing(folder / f"{name.lower().replace(' ', '-')}.onnx") as file:
            file.write(tracker.model)
    entrants = [*trackers, _pilco(trainings), Entrant("DOI", *trainings.train("doi")), *others]
    cases = nominal_cases(plant, count, seed)
    sections = [
        _summary(plant, entrants, cases, seed),
        _integrators(plant, trackers, trajectory),
        _one_run(plant, entrants[1:], cases, seed),
        *_sweeps(plant, entrants[1:], cases[:_SWEPT_CASES], seed),
    ]
    title = f"Swinging up the double pendulum (α = {alpha:g}, β = {beta:g})"
    publish(title, sections, folder, trainings.warnings)


def _pilco(trainings: Trainings) -> Entrant:
    plant, seed = trainings.plant, trainings.seed
    print("== pilco", file=sys.stderr)
    with open_run(trainings.folder("pilco"), plant.fingerprint, seed) as run:
        *_, last = pilco.learn(plant, run, settings=pilco.Settings.of(plant, trainings.quick))
        policy = export(plant, last.policy, trainings.command_line("pilco"), seed)
        run.save(policy)
    return Entrant("PILCO", policy, run.records, last.experience)


def _summary(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> Table:
    rows, varied = [], with_parameter_error(plant, cases, 0.1, seed)
    for entrant in entrants:
        scores = [score(plant, entrant.controller, each, seed) for each in (cases, varied)]
        won, times, efforts = scores[0].won, scores[0].times, scores[0].efforts
        shares = [format(share_interval(each.won), ".1%") for each in scores]
        medians = (
            [f"{np.median(times[won]):.2f}", f"{np.median(efforts[won]):.0f}"]
            if won.any()
            else ["-", "-"]
        )
        learned = f"{entrant.experience:.0f}" if entrant.experience else "equations"
        spent = [f"{entrant.processor_seconds:.1f}", learned] if entrant.records else ["", ""]
        rows.append([entrant.name, *shares, *medians, *spent])
    header = ["", "success, nominal", "success, ±10%", "up after [s]", "∫u² dt", "processor [s]"]
    note = (
        f"{len(cases)} starts, each state up to ±0.1 off hanging, with noise 0.01. A success has"
        " both rods within 0.15 rad\nfrom 5 s to 10 s and never leaves the track. Time and effort"
        " are medians of the nominal successes."
    )
    return Table("Swing-up", [*header, "experience [s]"], rows, note)


def _integrators(plant: Plant, trackers: Sequence[Entrant], trajectory: Trajectory) -> Table:
    rows, end = [], len(trajectory.commands)
    for name, step in integrators.INTEGRATORS.items():
        rows.append([name])
        for entrant in trackers:
            run = integrators.run(plant, entrant.controller, trajectory.states[0], step)
            miss = np.abs(run.states[0, end] - trajectory.states[end]).max()
            verdict = "succeeds" if judge(plant, run.states, run.commands).success else "fails"
            rows[-1].append(f"{verdict} ({miss:.1e})")
    note = (
        "From the exact start, without noise. In brackets: the largest error of a state where the"
        " trajectory ends.\nFrom then on all three balance by LQR."
    )
    return Table("Other integrators", ["", *(entrant.name for entrant in trackers)], rows, note)


def _one_run(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> Picture:
    figure = Figure((10, 7), layout="constrained")
    panels = figure.subplots(4, sharex=True)
    for entrant in entrants:
        run = run_cases(plant, entrant.controller, cases[:1], keep=1, seed=seed)
        position, *angles = run.states[0, :-1, :3].T
        series = *np.cos(angles), position, run.commands[0, :, 0]
        for axes, values in zip(panels, series, strict=True):
            axes.plot(plant.dt * np.arange(plant.steps), values, linewidth=1)
    labels = "cos angle1", "cos angle2", "position [m]", "acceleration [m/s²]"
    for axes, label in zip(panels, labels, strict=True):
        axes.set_ylabel(label)
    panels[-1].set_xlabel("time [s]")
    panels[0].legend([entrant.name.replace("$", r"\$") for entrant in entrants])
    return Picture("The first run", figure, "A cosine of 1 is upright.")


def _sweeps(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> list[Section]:
    figure, tables = Figure((10, 6), layout="constrained"), []
    total = len(entrants) * sum(len(levels) for _, levels in _SWEEPS.values())
    with progress_bar("sweeps", total) as progress:
        for index, (name, (label, levels)) in enumerate(_SWEEPS.items(), 1):
            axes, rows = figure.add_subplot(2, 2, index), []
            harder = [
                with_parameter_error(plant, cases, level, seed)
                if name == _ERROR
                else cases.with_values(plant, {name: level})
                for level in levels
            ]
            for entrant in entrants:
                shares = [100 * score(plant, entrant.controller, c, seed).success for c in harder]
                axes.plot(levels, shares, marker="o", label=entrant.name.replace("$", r"\$"))
                rows.append([entrant.name, *(f"{share:.0f}%" for share in shares)])
                progress(len(levels))
            axes.set(xlabel=label, ylabel="success [%]", ylim=(-3, 103))
            tables.append(Table(f"Success against {label}", ["", *map(str, levels)], rows))
    figure.axes[0].legend()
    trained = ", ".join(
        f"{name} {low:g} to {high:g}" for name, (low, high) in plant.hardening.items()
    )
    note = f"{len(cases)} runs a point, with all else nominal. DOI trained on {trained}."
    return [Picture("Success under harder conditions", figure, note), *tables]
