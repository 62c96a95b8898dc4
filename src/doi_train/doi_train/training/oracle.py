"""Fitting a static network to optimal trajectories: the oracle g(x, p, λ)."""

from dataclasses import dataclass, fields

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import to_lanes
from doi_train.network.loops import regression
from doi_train.network.model import Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import Unroll, batch_size
from doi_train.progress import Progress, silent
from doi_train.solver import Solutions
from doi_train.solver.guesses import symmetries

_USED_SHARE = 0.6  # of a trajectory: later, the end constraint makes commands depend on the time
_POINTS_EACH = 100
_EARLY = 1.5  # the power that bends a uniform draw of times towards the start
_RATE = 3e-3
_POINTS_A_LANE, _BATCHES_A_DRAW = 16, 20
_SPREAD = 0.04  # of each state's scale
_VALLEY, _IN_VALLEY = 0.3, 0.8  # its width in scaled commands, and the share of points in it


def mostly_early(rng: np.random.Generator, ends: np.ndarray) -> np.ndarray:
    """A random step before each of `ends`. Early ones, which choose the manoeuvre, are likelier."""
    return (rng.random(len(ends)) ** _EARLY * ends).astype(int)


@dataclass(frozen=True)
class Labels:
    """Points of converged trajectories, one to a row, with the optimal feedback around each."""

    states: np.ndarray
    parameters: np.ndarray
    knobs: np.ndarray
    commands: np.ndarray
    gains: np.ndarray

    @classmethod
    def of(
        cls, cases: Cases, solutions: Solutions, rng: np.random.Generator, lead: int = 0
    ) -> "Labels":
        """For commands that arrive `lead` steps late, each state gets the command due by then."""
        rows = np.repeat(np.flatnonzero(solutions.converged), _POINTS_EACH)
        horizon = solutions.commands.shape[1]
        steps = mostly_early(rng, np.full(len(rows), _USED_SHARE * horizon))
        due = np.minimum(steps + lead, horizon - 1)
        arrays = [solutions.states[rows, steps], cases.parameters[rows], cases.knobs[rows]]
        arrays += [solutions.commands[rows, due], solutions.gains[rows, due]]
        return cls(*(array.astype(np.float32) for array in arrays))

    @classmethod
    def join(cls, parts: list["Labels"]) -> "Labels":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


class Regression:
    """Gradients that pull a network without memory towards labels and their mirror images.

    Each point is moved at random, by up to about `spread` times the states' scales, and its
    command follows by the feedback gain: u = u* + K (x - x*).
    """

    def __init__(
        self, network: Network, labels: Labels, rng: np.random.Generator, spread: float = _SPREAD
    ) -> None:
        self._plant, self._labels, self._rng = network.architecture.plant, labels, rng
        self._unroll = Unroll(regression(network.architecture), network.weights, _POINTS_A_LANE)
        self._spread, self._lanes = spread, batch_size()
        self._batches: list[np.ndarray] = []

    def gradient(self) -> list[np.ndarray]:
        """Of the mean error over a new batch."""
        if not self._batches:
            points = self._draw(_BATCHES_A_DRAW * self._lanes * _POINTS_A_LANE)
            lanes = to_lanes(points.reshape(-1, _POINTS_A_LANE, points.shape[1]), np.float32)
            self._batches = np.split(lanes, _BATCHES_A_DRAW)
        nothing = np.zeros((self._lanes, 1))
        sums = self._unroll.gradient(nothing, self._batches.pop(), nothing).network
        return [part / _POINTS_A_LANE for part in sums]

    def _draw(self, n: int) -> np.ndarray:
        """Rows of a state, parameters, knobs and a scaled command."""
        plant, labels, rng = self._plant, self._labels, self._rng
        rows, (middle, half) = rng.integers(len(labels.states), size=n), plant.command_scale
        moves = rng.normal(0, self._spread * rng.random((n, 1)), (n, len(plant.states)))
        gains = labels.gains[rows] * (plant.state_scales / half[:, None])  # scaled to scaled

        # Where the gain is high, most moves would saturate the command, and teach nothing about
        # the narrow valley in which a controlled plant stays. So most are pushed back into it.
        changes = np.einsum("nux,nx->nu", gains, moves)
        surplus = changes - _VALLEY * np.tanh(changes / _VALLEY)
        surplus *= rng.random((n, 1)) < _IN_VALLEY
        squares = np.einsum("nux,nux->n", gains, gains)[:, None] + 1e-9
        moves -= np.einsum("nux,nu->nx", gains, surplus / squares)

        states = labels.states[rows] + moves * plant.state_scales
        commands = labels.commands[rows] + half * np.einsum("nux,nx->nu", gains, moves)
        parameters, group = labels.parameters[rows], symmetries(plant)
        for k, matrices in enumerate(group):
            for array, matrix in zip((states, commands, parameters), matrices, strict=True):
                array[k :: len(group)] = np.einsum("ij,nj->ni", matrix, array[k :: len(group)])
        scaled = np.clip((commands - middle) / half, -1, 1)
        return np.hstack([states, parameters, labels.knobs[rows], scaled])


def fit(
    network: Network,
    labels: Labels,
    rng: np.random.Generator,
    updates: int,
    spread: float = _SPREAD,
    progress: Progress = silent,
) -> Network:
    """A copy of `network` after `updates` steps of `Regression`."""
    network = network.copy()
    pull = Regression(network, labels, rng, spread)
    optimiser = Optimiser(network.weights, (_RATE, 0.0), updates)
    for _ in range(updates):
        optimiser.step(pull.gradient())
        progress(1)
    return network
