"""Training and judging from Python: `doi_train.train` and `doi_train.evaluate`."""

from pathlib import Path

import numpy as np

from doi_core.cases import MAX_CASES, Cases
from doi_core.checks import checked
from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_train.evaluation.misfits import warn_of_misfits
from doi_train.evaluation.runs import run_cases, summarise
from doi_train.policies import policy_for
from doi_train.training.methods import default_folder
from doi_train.training.settings import Settings


def train(
    plant: Plant | str | Path,
    out: str | Path | None = None,
    *,
    method: str = "doi",
    quick: bool = False,
    seed: int = 0,
    settings: Settings | None = None,
) -> Policy:
    """What `doi train` does: check the plant, train or resume, and write `policy.onnx` in `out`.

    `plant` may be a name or a path. `settings` replace the amounts of work that `quick` chooses.
    """
    plant = _resolved(plant)
    folder = Path(out or default_folder(plant.name, method, quick, seed))
    call = f"doi_train.train({plant.name!r}, method={method!r}, seed={seed}"
    if method == "pilco":
        from doi_train import pilco  # only training waits for torch

        if settings is not None:
            raise InputError("PILCO has settings of its own. Give them to doi_train.pilco.train.")
        line, amounts = f"{call}, quick={quick})", pilco.Settings.of(plant, quick)
        return pilco.train(plant, folder, seed, command_line=line, settings=amounts)

    from doi_train.trainers import run_method

    settings = settings or Settings.of(plant, quick)
    line = f"{call}, settings={settings})"
    return run_method(plant, method, folder, settings, seed, None, line)[0]


def evaluate(
    plant: Plant | str | Path, policy: Controller | str | Path, count: int = 200, seed: int = 0
) -> dict[str, float]:
    """The measures of `doi evaluate --no-optimum --json`, such as `mean_cost` and `arrived`."""
    if not 1 <= count <= MAX_CASES:
        raise InputError(f"count is {count}. Use a number from 1 to {MAX_CASES:,}.")
    plant = _resolved(plant)
    if isinstance(policy, str | Path | Policy):
        policy = policy_for(plant, policy)
    cases = Cases.validation(plant, np.random.default_rng([seed, *b"evaluate"]), count)
    warn_of_misfits(plant, policy, cases)
    return summarise(plant, run_cases(plant, policy, cases, seed=seed), None)


def _resolved(plant: Plant | str | Path) -> Plant:
    return checked(plant) if isinstance(plant, Plant) else load_plant(plant)
