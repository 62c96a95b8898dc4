"""How the oracle's cost depends on the number of trajectories (thesis figures 4.4 and 5.5)."""

from dataclasses import replace
from functools import partial

from doi_core.policy import Policy
from doi_core.report import Picture, Section, Table, fit_scale, panel
from doi_train.comparison.charts import add_legend, style
from doi_train.comparison.contest import Contest
from doi_train.comparison.entrants import Trainings
from doi_train.comparison.statistics import ratio_interval
from doi_train.evaluation.runs import run_cases
from doi_train.network.export import export
from doi_train.network.model import Architecture
from doi_train.training.oracle import fit
from doi_train.training.pipeline import Trainer
from doi_train.training.run_folder import open_run

_LENGTHS = 0.1, 0.3, 1.0  # of a fit, as shares of the usual one
_STARTS = 2


def study(
    trainings: Trainings, contest: Contest, guide: Policy | None, counts: list[int]
) -> list[Section]:
    """Oracles fitted, and not refined, for several lengths: on the trajectories alone, as in the
    thesis, and as `doi train` does, with their mirror images and their feedback gains."""
    plant, settings = trainings.plant, trainings.settings
    lengths = [round(share * settings.fit_updates) for share in _LENGTHS]
    variants = {
        "plain": (Architecture.oracle(replace(plant, mirrors=())), partial(fit, spread=0.0)),
        "augmented": (Architecture.oracle(plant), partial(fit)),
    }
    new_panel = partial(panel, xlabel="updates of the fit", ylabel="cost ÷ optimum")
    panels, rows = {variant: new_panel(title=variant) for variant in variants}, []
    inputs = plant.fingerprint + (guide.model.hex() if guide else "")
    for index, count in enumerate(sorted(set(counts))):
        root = trainings.folder("study")
        with open_run(root / str(count), inputs, trainings.seed) as folder:
            trainer = Trainer(plant, folder, settings, trainings.executor)
            labels = trainer.labels(f"solve-{count}", guide, count, _STARTS)
            for variant, (shape, fitting) in variants.items():
                start, ratios = trainer.random(shape), []
                for length in lengths:
                    work = partial(fitting, start, labels)
                    fitted = trainer.network_stage(f"{variant}-{length}", length, work, start)
                    costs = run_cases(plant.ideal, export(fitted.network), contest.cases).costs
                    ratios.append(ratio_interval(*contest.above_floor(costs)))
                rows.append([f"{count}, {variant}", *(f"{ratio:.3f}" for ratio in ratios)])
                look = style(index, f"{count:,} trajectories")
                panels[variant][1].plot(lengths, [ratio.value for ratio in ratios], **look)
    for figure, axes in panels.values():
        fit_scale(axes, "y")
        add_legend(figure, axes)
    note = (
        "The oracle's mean cost above the floor, over the optimum's, without refinement.\n"
        "Augmented labels add each trajectory's mirror images and the feedback around it."
    )
    header = ["trajectories", *(f"{length} updates" for length in lengths)]
    return [
        Table("Cost against the number of trajectories", header, rows, note),
        Picture("The same, drawn", [figure for figure, _ in panels.values()]),
    ]
