"""What runs each of `methods.METHODS`. Importing this loads torch, which takes seconds."""

from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.network.export import export
from doi_train.network.model import Architecture, Network
from doi_train.rivals import demonstrations, epopt, evolution
from doi_train.training import pipeline
from doi_train.training.pipeline import Trainer
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings

_TRAINERS: dict[str, Callable[[Trainer], Network]] = {
    "doi": Trainer.doi,
    "unrefined": Trainer.unrefined,
    "cloning": Trainer.cloning,
    "dagger": demonstrations.dagger,
    "dart": demonstrations.dart,
    "epopt": epopt.epopt,
    "es": evolution.mirrored,
    "cma-es": evolution.cma_es,
}


def run_method(
    plant: Plant,
    method: str,
    folder: Path,
    settings: Settings,
    seed: int,
    executor: Executor | None,
    command_line: str,
) -> tuple[Policy, list[Record]]:
    """The policy and the stages of one of `methods.METHODS`."""
    if method not in _TRAINERS:
        raise InputError(f"There is no method '{method}'. Use: {', '.join(_TRAINERS)}, pilco.")
    try:
        export(Network.random(Architecture.static(plant), np.random.default_rng(0)))
    except InputError as error:
        raise InputError(f"The features of '{plant.name}' fit no policy file. {error}") from None
    return pipeline.train(
        plant,
        folder,
        settings,
        method=_TRAINERS[method],
        seed=seed,
        executor=executor,
        command_line=command_line,
    )
