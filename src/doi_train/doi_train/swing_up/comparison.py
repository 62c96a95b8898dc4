"""`doi compare double-pendulum`: optimal control, PILCO and DOI on the same cases."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from doi_core.cases import Cases
from doi_core.files import replacing
from doi_core.plant import Plant, named
from doi_core.report import Findings, Picture, Section, Table, number, panel
from doi_train import pilco
from doi_train.comparison.charts import add_legend, style
from doi_train.comparison.entrants import Entrant, Trainings, timed
from doi_train.comparison.findings import listed, ranked
from doi_train.comparison.statistics import share_interval
from doi_train.evaluation.runs import run_cases
from doi_train.pilco.export import export
from doi_train.progress import progress_bar
from doi_train.swing_up import integrators, tracking
from doi_train.swing_up.scoring import DEADLINE, END, score, score_runs, with_parameter_error
from doi_train.swing_up.trajectory import Trajectory, swing_up
from doi_train.training.run_folder import open_run

_LAWS = {
    "open loop": tracking.open_loop,
    "pointwise Riccati": tracking.pointwise_riccati,
    "time-varying LQR": tracking.time_varying_lqr,
}
_SWEPT_CASES, _SPREAD = 200, 0.1
_ERROR = "parameter error"
_SWEEPS = {
    "noise": ("sensor noise in each state [SI units]", (0, 0.02, 0.03, 0.05, 0.08)),
    _ERROR: ("parameter error [± share]", (0.05, 0.1, 0.15, 0.2, 0.3)),
    "delay": ("delay [s]", (0.01, 0.02, 0.03, 0.04, 0.06)),
    "push": ("pushes [up to ± rad/s]", (0.25, 0.5, 1, 1.5, 2)),
}


def compare(
    trainings: Trainings,
    folder: Path,
    cases: Cases,
    others: Sequence[Entrant],
    alpha: float,
    beta: float,
) -> list[Section]:
    """Train what `runs/` lacks, and give the report. The trackers go to `folder`."""
    plant, seed = trainings.plant, trainings.seed
    trajectory, solving = timed(partial(swing_up, plant, alpha, beta, seed=seed))
    trackers = []
    for name, law in _LAWS.items():
        tracker, designing = timed(partial(law, plant, trajectory))
        trackers.append(Entrant(name, tracker, [solving, designing]))
        with replacing(folder / f"{name.lower().replace(' ', '-')}.onnx") as file:
            file.write(tracker.model)
    entrants = [*trackers, _pilco(trainings), Entrant.of("doi", *trainings.train("doi")), *others]
    return [
        *_summary(plant, entrants, cases, seed),
        *_sweeps(plant, entrants[1:], cases[:_SWEPT_CASES], seed),
        _one_run(plant, entrants[1:], cases, seed),
        _integrators(plant, trackers, trajectory),
    ]


def _pilco(trainings: Trainings) -> Entrant:
    plant, seed = trainings.plant, trainings.seed
    print("== pilco", file=sys.stderr)
    with open_run(trainings.folder("pilco"), plant.fingerprint, seed) as run:
        *_, last = pilco.learn(plant, run, settings=pilco.Settings.of(plant, trainings.quick))
        policy = export(plant, last.policy, trainings.command_line("pilco"), seed)
        run.save(policy)
    return Entrant("PILCO", policy, run.records, last.experience)


def _summary(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> list[Section]:
    varied = with_parameter_error(plant, cases, _SPREAD, seed)
    exact = {e.name: score(plant, e.controller, cases, seed) for e in entrants}
    spread = {e.name: score(plant, e.controller, varied, seed) for e in entrants}
    winners = {name: each for name, each in exact.items() if each.success >= 0.5}
    times = {name: np.median(each.times[each.won]) for name, each in winners.items()}
    efforts = {name: np.median(each.efforts[each.won]) for name, each in winners.items()}
    sentences = [
        f"Success with the nominal rods: {ranked({n: s.success for n, s in exact.items()})}.",
        f"With rods up to {_SPREAD:.0%} off: {ranked({n: s.success for n, s in spread.items()})}.",
    ]
    if winners:
        first, calmest = (min(table, key=table.__getitem__) for table in (times, efforts))
        sentences.append(f"Upright first: {first}. Least effort: {calmest}.")
    success = (
        f"From {DEADLINE:g} s to {END:g} s it stays {plant.labels['arrived']}, and the cart never"
        f" leaves its track. There are {len(cases)} starts, each state up to ±0.1 off hanging."
    )
    rows = []
    for entrant in entrants:
        name = entrant.name
        shares = [f"{share_interval(scores[name].won):.1%}" for scores in (exact, spread)]
        medians = [f"{times[name]:.2f} s", f"{efforts[name]:.0f}"] if name in winners else ["", ""]
        source = f"{entrant.experience:.0f} s of trials" if entrant.experience else "equations"
        spent = [f"{entrant.processor_seconds:.1f} s", source] if entrant.records else ["", ""]
        rows.append([name, *shares, *medians, *spent])
    header = ["", "success, nominal", f"success, ±{_SPREAD:.0%}", "upright after", "effort"]
    terms = {
        "brackets": "A 95% confidence interval over the starts.",
        "upright after": "The median of the nominal successes, if most runs succeed.",
        "effort": "The same median of ∫u² dt, in m²/s³, where u is the cart's acceleration.",
    }
    return [
        Findings("What differs", sentences, terms={"success": success}),
        Table("Swing-up", [*header, "processor time", "made from"], rows, terms=terms),
    ]


def _integrators(plant: Plant, trackers: Sequence[Entrant], trajectory: Trajectory) -> Table:
    rows, end = [], len(trajectory.commands)
    for name, step in integrators.INTEGRATORS.items():
        rows.append([name])
        for entrant in trackers:
            run = integrators.run(plant, entrant.controller, trajectory.states[0], step)
            miss = np.abs(run.states[0, end] - trajectory.states[end]).max()
            verdict = "succeeds" if score_runs(plant, run.states, run.commands).success else "fails"
            rows[-1].append(f"{verdict} ({number(miss, '.1e')})")
    note = (
        "From the exact start, without noise. In brackets: the largest error of a state where the"
        " trajectory ends. From then on all three balance by LQR."
    )
    return Table("Other integrators", ["", *(entrant.name for entrant in trackers)], rows, note)


def _one_run(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> Picture:
    labels = "cosine of the inner rod", "cosine of the outer rod", "cart's position [m]"
    panels = [panel(2.2, xlabel="time [s]", ylabel=label) for label in (*labels, "command [m/s²]")]
    for index, entrant in enumerate(entrants):
        run = run_cases(plant, entrant.controller, cases[:1], keep=1, seed=seed)
        x, look = named(plant.states, run.states[0, :-1].T), style(index, entrant.name)
        series = np.cos(x.angle1), np.cos(x.angle2), x.position, run.commands[0, :, 0]
        for (_, axes), values in zip(panels, series, strict=True):
            axes.plot(plant.dt * np.arange(plant.steps), values, linewidth=1, markevery=[], **look)
    figures = [add_legend(*each) for each in panels]
    return Picture("The first run", figures, "A cosine of 1 is upright.")


def _sweeps(plant: Plant, entrants: Sequence[Entrant], cases: Cases, seed: int) -> list[Section]:
    figures, tables = [], []
    total = len(entrants) * sum(len(levels) for _, levels in _SWEEPS.values())
    with progress_bar("sweeps", total) as progress:
        for name, (label, levels) in _SWEEPS.items():
            (figure, axes), rows = panel(xlabel=label, ylabel="success [%]", ylim=(-3, 103)), []
            harder = [
                with_parameter_error(plant, cases, level, seed)
                if name == _ERROR
                else cases.with_values(plant, {name: level})
                for level in levels
            ]
            for index, entrant in enumerate(entrants):
                shares = [100 * score(plant, entrant.controller, c, seed).success for c in harder]
                axes.plot(levels, shares, **style(index, entrant.name))
                rows.append([entrant.name, *(f"{share:.0f}%" for share in shares)])
                progress(len(levels))
            figures.append(add_legend(figure, axes))
            tables.append(Table(f"Success against {label}", ["", *map(str, levels)], rows))
    trained = [f"{name} {low:g} to {high:g}" for name, (low, high) in plant.hardening.items()]
    note = (
        f"{len(cases)} runs a point, with all else nominal. The outer rod is pushed once a second,"
        f" on average. DOI trained on {listed(trained)}."
    )
    return [Picture("Success under harder conditions", figures, note), *tables]
