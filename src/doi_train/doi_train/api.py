"""Training and judging from Python: `doi_train.train` and `doi_train.evaluate`."""

import sys
from numbers import Integral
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
from doi_train.training.methods import default_folder, oracle_file
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings
from doi_train.training.verdict import judge_policy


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
    The stages and the verdict are printed to standard error.
    """
    if not (settings is None or isinstance(settings, Settings)):
        raise InputError(f"settings is {settings!r}. Give a doi_train.Settings(...).")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed is {seed!r}. Use a whole number from 0 up.")
    plant, seed, records = _resolved(plant), int(seed), list[Record]()
    folder = Path(out or default_folder(plant.name, method, quick, seed))
    call = f"doi_train.train({plant.name!r}, method={method!r}, seed={seed}"
    if method == "pilco":
        from doi_train import pilco  # only training waits for torch

        if settings is not None:
            raise InputError("PILCO has settings of its own. Give them to doi_train.pilco.train.")
        line, amounts = f"{call}, quick={quick})", pilco.Settings.of(plant, quick)
        policy = pilco.train(plant, folder, seed, command_line=line, settings=amounts)
    else:
        from doi_train.trainers import run_method

        settings = settings or Settings.of(plant, quick)
        line = f"{call}, settings={settings})"
        policy, records = run_method(plant, method, folder, settings, seed, None, line)
    print(judge_policy(plant, policy, records, oracle_file(folder, method), quick), file=sys.stderr)
    return policy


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
