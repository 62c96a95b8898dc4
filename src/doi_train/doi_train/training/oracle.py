"""Fitting a static network to optimal trajectories: the oracle g(x, p, λ)."""

from dataclasses import dataclass, fields

import numpy as np
import torch

from doi_core.cases import Cases
from doi_core.compiled import compile_function, evaluate
from doi_train.network.loops import huber
from doi_train.network.model import Architecture, Network
from doi_train.network.optimiser import Optimiser, forward
from doi_train.progress import Progress, silent
from doi_train.solver import Solutions
from doi_train.solver.guesses import symmetries

_USED_SHARE = 0.6  # of a trajectory: later, the end constraint makes commands depend on the time
_POINTS_EACH = 100
_BATCH, _BATCHES_A_DRAW = 1024, 50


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
        """Early points, where the manoeuvre is chosen, are drawn more often.

        For commands that arrive `lead` steps late, each state gets the command due by then.
        """
        rows, horizon = (
            np.repeat(np.flatnonzero(solutions.converged), _POINTS_EACH),
            solutions.commands.shape[1],
        )
        steps = (rng.random(len(rows)) ** 1.5 * _USED_SHARE * horizon).astype(int)
        due = np.minimum(steps + lead, horizon - 1)
        arrays = [solutions.states[rows, steps], cases.parameters[rows], cases.knobs[rows]]
        arrays += [solutions.commands[rows, due], solutions.gains[rows, due]]
        return cls(*(array.astype(np.float32) for array in arrays))

    @classmethod
    def join(cls, parts: list["Labels"]) -> "Labels":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def fit(
    network: Network,
    labels: Labels,
    rng: np.random.Generator,
    updates: int,
    spread: float = 0.04,
    progress: Progress = silent,
) -> Network:
    """`network` fitted to the labels and their mirror images, on a GPU where there is one.

    Each point is moved by `spread` times the states' scales, and its command by the feedback gain.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    weights = [torch.tensor(array, device=device, requires_grad=True) for array in network.weights]
    optimiser = Optimiser([w.detach() for w in weights], (3e-3, 0.0), updates)
    for first in range(0, updates, _BATCHES_A_DRAW):
        count = min(_BATCHES_A_DRAW, updates - first)
        drawn = _draw(network.architecture, labels, rng, count * _BATCH, spread)
        inputs, targets = (torch.tensor(a, dtype=torch.float32, device=device) for a in drawn)
        for value, target in zip(inputs.split(_BATCH), targets.split(_BATCH), strict=True):
            loss = huber((forward(weights, value) - target).square().sum(dim=1)).mean()
            optimiser.step(torch.autograd.grad(loss, weights))
        progress(count)
    return Network(network.architecture, [w.detach().cpu().numpy() for w in weights])


def _draw(
    shape: Architecture, labels: Labels, rng: np.random.Generator, n: int, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Network inputs and scaled commands."""
    plant, rows = shape.plant, rng.integers(len(labels.states), size=n)
    moves = rng.standard_normal((n, len(plant.states)), np.float32) * spread * plant.state_scales
    moves *= rng.random((n, 1))
    states, parameters = labels.states[rows] + moves, labels.parameters[rows]
    commands = labels.commands[rows] + np.einsum("nux,nx->nu", labels.gains[rows], moves)
    group = symmetries(plant)
    for k, matrices in enumerate(group):
        for array, matrix in zip((states, commands, parameters), matrices, strict=True):
            array[k :: len(group)] = array[k :: len(group)] @ matrix.T
    kernel = compile_function(shape.features, np.float32)
    middle, half = shape.command_scale
    [inputs] = evaluate(kernel, states, labels.knobs[rows], parameters)
    return inputs, np.clip((commands - middle) / half, -1, 1)
