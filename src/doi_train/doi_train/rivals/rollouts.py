"""Compiled closed loops without gradients: many networks at once, or one that explores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from doi_core.compiled import Program, compile_function, from_lanes, function, to_lanes
from doi_core.plant import Plant
from doi_train.jobs import CORES, run_jobs
from doi_train.network import dense
from doi_train.network.dense import LANES, zeros
from doi_train.network.loops import Prices, closed_loop, prices_for
from doi_train.network.model import Architecture


def plain_prices(plant: Plant) -> Prices:
    """The plant's own cost, with a price on failing and on leaving its limits."""
    return replace(prices_for(plant), parking=0.0, roughness=0.0, caution=0.0)


@dataclass(frozen=True)
class Recording:
    """Each array is (episodes, steps, size). `carries` has one more step, and `losses` no size."""

    carries: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray  # before the noise
    losses: np.ndarray


class Rollouts:
    """Runs networks of one shape. `episodes` are what `Episodes.arguments` returns."""

    def __init__(self, shape: Architecture) -> None:
        loop = closed_loop(shape)
        self._sizes, self._steps = shape.sizes, shape.plant.steps
        self._encode, self._step = loop.kernels()[:2]
        noise = ca.SX.sym("n", len(shape.plant.commands))
        shaken = loop.outputs + ca.vertcat(noise, ca.SX(shape.cells, 1))
        self._shake = compile_function(function([loop.outputs, noise], [shaken]), np.float32)

    def losses(self, population: list[np.ndarray], episodes: Sequence[np.ndarray]) -> np.ndarray:
        """(networks, episodes) summed losses. Each weight array has a first axis of networks."""
        starts, draws, constants = _in_lanes(episodes)

        def share(rows: np.ndarray) -> np.ndarray:
            weights, n = [np.ascontiguousarray(w[rows], np.float32) for w in population], len(rows)
            carry, loss = zeros(n, *starts.shape[1:]), zeros(n, self._steps, 1, LANES)
            layers, sums = [zeros(size, LANES) for size in self._sizes], []
            for start, draw, constant in zip(starts, draws, constants, strict=True):
                carry[...] = start
                now = [carry, np.broadcast_to(draw, (n, *draw.shape)), constant]
                step = self._step, [*now, layers[-1], carry, loss]
                Program([*self._network(weights, now, layers), step], n, self._steps)()
                sums.append(loss.sum(axis=(1, 2), dtype=float))
            return np.hstack(sums)

        return np.vstack(list(run_jobs(share, _shares(len(population[0])), None)))

    def record(
        self, weights: list[np.ndarray], episodes: Sequence[np.ndarray], noise: np.ndarray
    ) -> Recording:
        """One network, with `noise` (episodes, steps, commands) added to its scaled commands."""
        (starts, draws, constants), noises = _in_lanes(episodes), to_lanes(noise, np.float32)
        blocks, steps = len(starts), self._steps
        carries = zeros(blocks, steps + 1, *starts.shape[1:])
        carries[:, 0] = starts
        inputs, outputs, losses = (
            zeros(blocks, steps, size, LANES) for size in (self._sizes[0], self._sizes[-1], 1)
        )

        def share(rows: np.ndarray) -> None:
            part = slice(rows[0], rows[-1] + 1)
            *hidden, shaken = (zeros(size, LANES) for size in self._sizes[1:])
            now = [carries[part, :-1], draws[part], constants[part]]
            calls = self._network(weights, now, [inputs[part], *hidden, outputs[part]])
            calls.append((self._shake, [outputs[part], noises[part], shaken]))
            calls.append((self._step, [*now, shaken, carries[part, 1:], losses[part]]))
            Program(calls, len(rows), steps)()

        list(run_jobs(share, _shares(blocks), None))
        return Recording(
            *(from_lanes(a, len(noise)) for a in (carries, inputs, outputs, losses[:, :, 0]))
        )

    def _network(
        self, weights: list[np.ndarray], now: list[np.ndarray], layers: list[np.ndarray]
    ) -> dense.Calls:
        return [(self._encode, [*now, layers[0]]), *dense.forward_calls(weights, layers)]


def _in_lanes(episodes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, draws, constants = episodes  # the random draws of each step come in lanes
    return to_lanes(starts, np.float32), draws, to_lanes(constants, np.float32)


def _shares(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), min(CORES, count))
