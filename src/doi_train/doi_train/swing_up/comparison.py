"""`doi compare double-pendulum`: optimal control, PILCO and DOI on the same cases."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from doi_core.cases import Cases
from doi_core.files import replacing
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train import pilco
from doi_train.comparison.report import Picture, Section, Table, publish
from doi_train.comparison.statistics import share_interval
from doi_train.pilco.export import export
from doi_train.pilco.task import PRESETS
from doi_train.progress import progress_bar
from doi_train.swing_up import integrators, tracking
from doi_train.swing_up.scoring import judge, nominal_cases, score, with_parameter_error
from doi_train.swing_up.trajectory import ALPHA, BETA, Trajectory, swing_up
from doi_train.training import pipeline
from doi_train.training.run_folder import open_run
from doi_train.training.settings import Settings

_LAWS = {
    "open loop": tracking.open_loop,
    "pointwise Riccati": tracking.pointwise_riccati,
    "time-varying LQR": tracking.time_varying_lqr,
}
_ERROR = "parameter error"
_SWEEPS = {
    "noise": ("sensor noise (deviation of each state)", (0, 0.02, 0.03, 0.05, 0.08)),
    _ERROR: ("parameter error (± share of each mass and length)", (0.05, 0.1, 0.15, 0.2, 0.3)),
    "delay": ("delay [s]", (0.01, 0.02, 0.03, 0.04, 0.06)),
    "push": ("pushes on the outer rod, one a second (up to ± rad/s)", (0.25, 0.5, 1, 1.5, 2)),
}


@dataclass(frozen=True)
class Entrant:
    """`seconds` is processor time. `experience` [s] is None for one that has the equations."""

    name: str
    policy: Policy
    seconds: float
    experience: float | None = None


def compare(
    plant: Plant,
    folder: Path,
    seed: int = 0,
    quick: bool = False,
    alpha: float | None = None,
    beta: float | None = None,
) -> None:
    """Train what `folder` lacks, print the tables, and write the report and each policy there."""
    began = time.process_time()
    weights = ALPHA if alpha is None else alpha, BETA if beta is None else beta
    trajectory = swing_up(plant, *weights, seed=seed)
    trackers = _trackers(plant, trajectory, time.process_time() - began, folder)
    entrants = [*trackers, _pilco(plant, folder, seed, quick), _doi(plant, folder, seed, quick)]
    cases = nominal_cases(plant, 20 if quick else 1000, seed)
    sections = [_summary(plant, entrants, cases, seed), _integrators(plant, trackers, trajectory)]
    swept = _sweeps(plant, entrants[1:], cases[: len(cases) // 5], seed)
    title = f"Swinging up the double pendulum (α = {weights[0]:g}, β = {weights[1]:g})"
    publish(title, [*sections, *swept], folder)


def _trackers(plant: Plant, trajectory: Trajectory, solving: float, folder: Path) -> list[Entrant]:
    entrants = []
    for name, law in _LAWS.items():
        began = time.process_time()
        policy = law(plant, trajectory)
        entrants.append(Entrant(name, policy, solving + time.process_time() - began))
        with replacing(folder / f"{name.lower().replace(' ', '-')}.onnx") as file:
            file.write(policy.model)
    return entrants


def _pilco(plant: Plant, folder: Path, seed: int, quick: bool) -> Entrant:
    settings = replace(PRESETS[plant.name], updates=24, experience=1) if quick else None
    with open_run(folder / "pilco", plant.fingerprint, seed) as run:
        *_, last = pilco.learn(plant, run, settings=settings)
        policy = export(plant, last.policy, f"doi compare {plant.name}", seed)
        run.save(policy)
    return Entrant("PILCO", policy, last.processor_time, last.experience)


def _doi(plant: Plant, folder: Path, seed: int, quick: bool) -> Entrant:
    settings, line = Settings.quick() if quick else None, f"doi compare {plant.name}"
    policy, records = pipeline.train(plant, folder / "doi", settings, seed=seed, command_line=line)
    return Entrant("DOI", policy, sum(record.processor_seconds for record in records))


def _summary(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> Table:
    rows, varied = [], with_parameter_error(plant, cases, 0.1, seed)
    for entrant in entrants:
        scores = [score(plant, entrant.policy, each, seed) for each in (cases, varied)]
        won, times, efforts = scores[0].won, scores[0].times, scores[0].efforts
        rows.append(
            [
                entrant.name,
                *(format(share_interval(each.won), ".1%") for each in scores),
                f"{np.median(times[won]):.2f}" if won.any() else "-",
                f"{np.median(efforts[won]):.0f}" if won.any() else "-",
                f"{entrant.seconds:.1f}",
                "equations" if entrant.experience is None else f"{entrant.experience:.0f}",
            ]
        )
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
            states, commands = integrators.run(plant, entrant.policy, trajectory.states[0], step)
            miss = np.abs(states[0, end] - trajectory.states[end]).max()
            verdict = "succeeds" if judge(plant, states, commands).success else "fails"
            rows[-1].append(f"{verdict} ({miss:.1e})")
    note = (
        "From the exact start, without noise. In brackets: the largest error of a state where the"
        " trajectory ends.\nFrom then on all three balance by LQR."
    )
    return Table("Other integrators", ["", *(entrant.name for entrant in trackers)], rows, note)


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
                shares = [100 * score(plant, entrant.policy, c, seed).success for c in harder]
                axes.plot(levels, shares, marker="o", label=entrant.name)
                rows.append([entrant.name, *(f"{share:.0f}%" for share in shares)])
                progress(len(levels))
            axes.set(xlabel=label, ylabel="success [%]", ylim=(-3, 103))
            tables.append(Table(f"Success against {label}", ["", *map(str, levels)], rows))
    figure.axes[0].legend()
    note = f"{len(cases)} runs a point. All else is nominal, with noise 0.01."
    return [Picture("Success under harder conditions", figure, note), *tables]
