"""DAgger and DART. They differ from DOI only in their data: expert, student and updates are DOI's.

Both keep all that they have gathered. In DAgger the expert drives once, and then the student.
In DART the expert always drives, with noise shaped like the student's own errors on its commands.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from doi_core.compiled import to_lanes
from doi_train.network.export import export
from doi_train.network.loops import Prices, replay
from doi_train.network.model import Architecture, Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import Unroll
from doi_train.progress import Progress
from doi_train.rivals.rollouts import Rollouts
from doi_train.training import imitation
from doi_train.training.episodes import Episodes
from doi_train.training.pipeline import Trainer

_EPISODES, _EPOCHS_A_ROUND, _ERROR_POINTS = 128, 5, 4096
_AMPLIFIED = 6  # the student errs more on its own runs than on the expert's; the best of 1 to 6


def dagger(trainer: Trainer) -> Network:
    return _stage(trainer, "dagger")


def dart(trainer: Trainer) -> Network:
    return _stage(trainer, "dart")


def _stage(trainer: Trainer, method: str) -> Network:
    oracle, student = trainer.oracle().network, trainer.random(Architecture.student(trainer.plant))
    work = partial(_imitate, method, student, oracle)
    return trainer.network_stage(method, trainer.settings.epochs, work, student).network


def _imitate(
    method: str,
    student: Network,
    oracle: Network,
    rng: np.random.Generator,
    epochs: int,
    progress: Progress,
) -> Network:
    student, labeller = student.copy(), export(oracle)
    shape, plant = student.architecture, student.architecture.plant
    expert = replace(oracle, architecture=replace(oracle.architecture, plant=plant))
    training = Unroll(replay(shape), student.weights, min(imitation.TRUNCATION, plant.steps))
    recalling = Unroll(replay(shape), student.weights, plant.steps)
    optimiser = Optimiser(student.weights, (3e-3, 0.0), epochs * imitation.UPDATES_AN_EPOCH)
    nu = len(plant.commands)
    covariance, gathered = np.zeros((nu, nu)), list[tuple[np.ndarray, np.ndarray]]()
    for epoch in range(epochs):
        if epoch % _EPOCHS_A_ROUND == 0:
            driver = student if method == "dagger" and epoch else expert
            episodes = Episodes(driver, _EPISODES, rng)
            noise = rng.multivariate_normal(np.zeros(nu), covariance, (_EPISODES, plant.steps))
            rollouts = Rollouts(driver.architecture)
            carries = rollouts.record(driver.weights, episodes.arguments(Prices()), noise).carries
            memory_size = driver.architecture.memory_size
            labelled = imitation.label(episodes, carries, memory_size, labeller)[1]
            constants = np.hstack([episodes.parameters, episodes.knobs])
            gathered += zip(labelled, constants, strict=True)
        drawn = [gathered[row] for row in rng.integers(len(gathered), size=_EPISODES)]
        labelled, constants = map(np.array, zip(*drawn, strict=True))
        blank = np.zeros((_EPISODES, shape.memory_size))
        memories = recalling.run(blank, to_lanes(labelled, np.float32), constants, keep_all=True)[1]
        imitation.learn(training, optimiser, memories, labelled, constants, rng)
        if method == "dart" and (epoch + 1) % _EPOCHS_A_ROUND == 0:
            errors = _error_covariance(student, memories, labelled, constants, rng)
            covariance = _AMPLIFIED**2 * errors
        progress(1)
    return student


def _error_covariance(
    student: Network,
    memories: np.ndarray,
    labelled: np.ndarray,
    constants: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The Gaussian under which the student's errors are likeliest, in scaled commands."""
    plant = student.architecture.plant
    nx, nu = len(plant.states), len(plant.commands)
    rows, steps = rng.choice(np.argwhere(labelled[..., imitation.USABLE] > 0), _ERROR_POINTS).T
    points, knobs = labelled[rows, steps], constants[rows, len(plant.parameters) :]
    commands = export(student).run(points[:, :nx], memories[rows, steps], knobs)[0]
    middle, half = plant.command_scale
    errors = np.nan_to_num((commands - middle) / half - points[:, nx + nu : -1])
    return errors.T @ errors / len(errors)
