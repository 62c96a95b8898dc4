"""Disturbed Oracle Imitation (thesis algorithms 6 and 7).

The student drives, noise disturbs, the oracle labels, and truncated backpropagation trains.
"""

import numpy as np

from doi_core.compiled import to_lanes
from doi_core.metrics import of_states
from doi_core.policy import Policy
from doi_train.jobs import run_jobs
from doi_train.network.loops import Carry, Prices, replay
from doi_train.network.model import Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import Unroll, batch_size
from doi_train.progress import Progress, silent
from doi_train.training.episodes import Episodes
from doi_train.training.oracle import Labels, mostly_early

TRUNCATION = 50  # [steps] through which a gradient flows back
UPDATES_AN_EPOCH = 20
USABLE = -1  # the column of `replay`'s feed that says whether a step counts
_BATCHES_DRIVEN = 2  # in each epoch
RATE, GENTLE_RATE = 3e-3, 2e-4  # for a random student, and for a copy of the oracle
_STATES_A_JOB = 2048  # that the oracle labels


def imitate(
    student: Network,
    oracle: Policy,
    rng: np.random.Generator,
    epochs: int,
    disturbance: float,
    rate: float = RATE,
    labels: Labels | None = None,
    progress: Progress = silent,
) -> Network:
    """A copy of `student` after `epochs` rounds of driving, labelling and training.

    Each step is disturbed by `disturbance` times the states' scales. Some episodes start at the
    states of `labels`.
    """
    student = student.copy()
    design, midway = student.architecture, labels.states if labels else None
    episodes = Episodes(student, _BATCHES_DRIVEN * batch_size(), rng, disturbance, midway)
    training = Unroll(replay(design), student.weights, min(TRUNCATION, design.plant.steps))
    optimiser = Optimiser(student.weights, (rate, 0.0), epochs * UPDATES_AN_EPOCH)
    for _ in range(epochs):
        carries = episodes.unroll.run(*episodes.arguments(Prices()), keep_all=True)[1]
        memories, labelled = label(episodes, carries, design.memory_size, oracle)
        constants = np.hstack([episodes.parameters, episodes.knobs])
        learn(training, optimiser, memories, labelled, constants, rng)
        episodes.renew(carries[:, -1])
        progress(1)
    return student


def learn(
    training: Unroll,
    optimiser: Optimiser,
    memories: np.ndarray,
    labelled: np.ndarray,
    constants: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """One epoch of truncated backpropagation, on random windows of what `label` made."""
    length, usable = training.steps, labelled[..., USABLE]
    steps_alive = np.maximum(usable.sum(axis=1), 1)
    for _ in range(UPDATES_AN_EPOCH):
        rows = rng.integers(len(labelled), size=batch_size())
        middles = mostly_early(rng, steps_alive[rows])
        firsts = np.clip(middles - length // 2, 0, usable.shape[1] - length)
        window = to_lanes(labelled[rows[:, None], firsts[:, None] + np.arange(length)], np.float32)
        optimiser.step(training.gradient(memories[rows, firsts], window, constants[rows]).network)


def label(
    episodes: Episodes, carries: np.ndarray, memory_size: int, oracle: Policy
) -> tuple[np.ndarray, np.ndarray]:
    """From `carries` (n, steps + 1, size): the memory before each step, and `replay`'s feed.

    Where commands arrive d steps late, the label at step t is the oracle's command for the state
    at t + d. Earlier commands have already fixed that state, and the recording holds it.
    """
    plant, parts = episodes.plant, Carry.of(episodes.plant, memory_size)
    n, steps, (middle, half) = len(carries), plant.steps, plant.command_scale
    states = carries[:, :-1, parts.state].reshape(n * steps, -1)
    parameters, knobs = (np.repeat(a, steps, axis=0) for a in (episodes.parameters, episodes.knobs))

    def ask(first: int) -> np.ndarray:
        rows = slice(first, first + _STATES_A_JOB)
        return oracle.run(states[rows], np.empty(0), knobs[rows], parameters[rows])[0]

    commands = np.concatenate(list(run_jobs(ask, range(0, n * steps, _STATES_A_JOB), None)))
    scaled = ((commands - middle) / half).reshape(n, steps, -1)
    delays = np.rint(plant.latencies(episodes.parameters) / plant.dt).astype(int)
    labels = scaled[
        np.arange(n)[:, None], np.minimum(np.arange(steps) + delays[:, None], steps - 1)
    ]
    usable = (of_states(plant, plant.failed, states) == 0).reshape(n, steps, 1)
    feed = carries[:, 1:, parts.measured], carries[:, 1:, parts.command], labels, usable
    labelled = np.concatenate(feed, axis=-1, dtype=np.float32)
    return carries[..., parts.memory], np.nan_to_num(labelled)
