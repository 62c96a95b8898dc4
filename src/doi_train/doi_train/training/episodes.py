"""The episodes that networks train on."""

from dataclasses import astuple

import numpy as np

from doi_core.metrics import goal_offsets
from doi_core.plant import Plant
from doi_core.variables import sample
from doi_train.network.dense import LANES
from doi_train.network.loops import Prices, closed_loop
from doi_train.network.model import Network
from doi_train.network.unroll import Unroll

_FRESH, _NEW_GOAL = 0.6, 0.3  # the remaining episodes simply go on


def sample_knobs(plant: Plant, rng: np.random.Generator, n: int) -> np.ndarray:
    """Uniform, but often at the ends, and often at the nominal value that most users keep."""
    knobs = plant.knobs
    low, middle, high = ([getattr(k, name) for k in knobs] for name in ("low", "nominal", "high"))
    wide = middle + 1.2 * (sample(knobs, rng, n) - middle)
    return np.where(rng.random((n, 1)) < 0.3, middle, np.clip(wide, low, high))


class Episodes:
    """`count` closed loops of a network. Some carry their memory on into the next episode, with
    or without a new goal, because a deployed controller is never restarted."""

    def __init__(
        self, network: Network, count: int, rng: np.random.Generator, disturbance: float = 0.0
    ) -> None:
        self.plant, self._rng = network.architecture.plant, rng
        loop = closed_loop(network.architecture)
        self.unroll = Unroll(loop, network.weights, self.plant.steps)
        self._disturbance = (disturbance * self.plant.state_scales)[:, None].astype(np.float32)
        shape = (count // LANES, self.plant.steps, loop.given.numel(), LANES)
        self._given = np.zeros(shape, np.float32)
        self._given[:, :, -1] = lateness(self.plant.steps)[:, None]
        self.carry = np.zeros((count, loop.carry.numel()))
        self.parameters = self.plant.nominal_parameters(count)
        self.knobs = np.zeros((count, len(self.plant.knobs)))
        self.renew()

    def renew(self, ends: np.ndarray | None = None) -> None:
        """Draw the next episodes. `ends` are carries of those just run, to go on from."""
        plant, rng, n = self.plant, self._rng, len(self.carry)
        nx = len(plant.states)
        starts = plant.sample_starts(rng, n)
        starts[::2] = plant.sample_starts(rng, n, validation=True)[::2]
        kind = np.zeros(n)
        if ends is not None:
            self.carry = ends.astype(float)
            offsets = np.where(self._is_pose, 0, goal_offsets(plant, ends[:, :nx]))
            near = (np.abs(offsets) < plant.state_scales).all(axis=1)
            kind = rng.random(n) * (near & np.isfinite(ends).all(axis=1))
        fresh, new_goal = kind < _FRESH, kind < _FRESH + _NEW_GOAL
        self.carry[fresh] = 0
        jumps = fresh[:, None] | new_goal[:, None] & self._is_pose
        self.carry[:, :nx] = np.where(jumps, starts, self.carry[:, :nx])
        self.parameters[fresh] = plant.sample_parameters(rng, n)[fresh]
        self.knobs[new_goal] = sample_knobs(plant, rng, n)[new_goal]

        noise = self._given[:, :, : -nx - 1]
        noise[...] = rng.random(noise.shape, np.float32)
        if self._disturbance.any():
            kicks = self._given[:, :, -nx - 1 : -1]
            kicks[...] = rng.standard_normal(kicks.shape, np.float32) * self._disturbance

    def arguments(
        self, prices: Prices, weights: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `unroll.run` or `unroll.gradient`."""
        n = len(self.carry)
        rest = np.broadcast_to(weights, n), np.tile(astuple(prices), (n, 1))
        return self.carry, self._given, np.column_stack([self.parameters, self.knobs, *rest])

    @property
    def _is_pose(self) -> np.ndarray:
        return np.array([state.name in self.plant.pose for state in self.plant.states])


def lateness(steps: int) -> np.ndarray:
    """The weight of parking at each step: it stands in for the optimiser's end constraint."""
    return np.linspace(0, 1, steps) ** 6
