"""Disturbed Oracle Imitation (thesis algorithms 6 and 7).

The student drives, noise disturbs, the oracle labels, and truncated backpropagation trains.
"""

import numpy as np

from doi_core.compiled import to_lanes
from doi_core.metrics import of_states
from doi_core.policy import Policy
from doi_train.jobs import run_jobs
from doi_train.network.loops import Prices, replay
from doi_train.network.model import Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import Unroll
from doi_train.progress import Progress, silent
from doi_train.training.episodes import Episodes

DISTURBANCE = 0.003  # of each state's scale, at each step
_EPISODES, TRUNCATION, _SEQUENCES, UPDATES_AN_EPOCH = 128, 50, 64, 20


def imitate(
    student: Network,
    oracle: Policy,
    rng: np.random.Generator,
    epochs: int,
    progress: Progress = silent,
) -> Network:
    """A copy of `student` after `epochs` rounds of driving, labelling and training."""
    student = student.copy()
    shape = student.architecture
    episodes, length = (
        Episodes(student, _EPISODES, rng, DISTURBANCE),
        min(TRUNCATION, shape.plant.steps),
    )
    training = Unroll(replay(shape), student.weights, length)
    optimiser = Optimiser(student.weights, (3e-3, 0.0), epochs * UPDATES_AN_EPOCH)
    for _ in range(epochs):
        carries = episodes.unroll.run(*episodes.arguments(Prices()), keep_all=True)[1]
        memories, given = label(episodes, carries, shape.memory_size, oracle)
        constants = np.hstack([episodes.parameters, episodes.knobs])
        learn(training, optimiser, memories, given, constants, rng)
        episodes.renew(carries[:, -1])
        progress(1)
    return student


def learn(
    training: Unroll,
    optimiser: Optimiser,
    memories: np.ndarray,
    given: np.ndarray,
    constants: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """One epoch of truncated backpropagation, on windows of what `label` made."""
    length, alive = training.steps, np.maximum(given[..., -1].sum(axis=1).astype(int), 1)
    for _ in range(UPDATES_AN_EPOCH):
        rows = rng.integers(len(given), size=_SEQUENCES)
        middles = (rng.random(_SEQUENCES) ** 1.5 * alive[rows]).astype(int)  # mostly early
        firsts = np.clip(middles - length // 2, 0, given.shape[1] - length)
        window = to_lanes(given[rows[:, None], firsts[:, None] + np.arange(length)], np.float32)
        optimiser.step(training.gradient(memories[rows, firsts], window, constants[rows])[2])


def label(
    episodes: Episodes, carries: np.ndarray, memory_size: int, oracle: Policy
) -> tuple[np.ndarray, np.ndarray]:
    """The memory before each step, and what `replay` is given at it.

    Where commands arrive late, the right one is the oracle's for the state that it will meet.
    Earlier commands have already fixed that state, and the recording holds it.
    """
    plant = episodes.plant
    (n, steps), nx = (len(carries), plant.steps), len(plant.states)
    world = plant.world.size1_in(0)
    states = carries[:, :-1, :nx].reshape(-1, nx)
    parameters, knobs = (np.repeat(a, steps, axis=0) for a in (episodes.parameters, episodes.knobs))

    def ask(rows: slice) -> np.ndarray:
        return oracle.run(states[rows], np.empty(0), knobs[rows], parameters[rows])[0]

    parts = [slice(first, first + 2048) for first in range(0, len(states), 2048)]
    low, high = plant.command_bounds
    labels = (2 * np.concatenate(list(run_jobs(ask, parts, None))) - low - high) / (high - low)
    labels = labels.reshape(n, steps, -1)
    ahead = np.arange(steps) + np.rint(plant.latencies(episodes.parameters) / plant.dt)[:, None]
    labels = labels[np.arange(n)[:, None], np.minimum(ahead.astype(int), steps - 1)]
    usable = (of_states(plant, plant.failed, states) == 0).reshape(n, steps, 1)
    seen_and_done = carries[:, 1:, world + memory_size :]
    given = np.concatenate([seen_and_done, labels, usable], axis=-1, dtype=np.float32)
    return carries[..., world : world + memory_size], np.nan_to_num(given)
