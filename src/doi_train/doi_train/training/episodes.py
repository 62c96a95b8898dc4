"""The episodes that networks train on."""

from dataclasses import astuple

import numpy as np

from doi_core.metrics import goal_offsets
from doi_core.plant import Plant
from doi_core.variables import sample
from doi_train.jobs import run_jobs
from doi_train.network.critic import Critic
from doi_train.network.dense import LANES
from doi_train.network.loops import Carry, Prices, closed_loop
from doi_train.network.model import Network
from doi_train.network.unroll import Unroll

_FRESH, _NEW_GOAL = 0.6, 0.3  # shares of the episodes; the remaining ones simply go on
_MIDWAY = 0.3  # of the fresh episodes, where there are such states
_MIDWAY_SPREAD = 0.02  # of each state's scale, at most
_NOMINAL_KNOBS = 0.3  # the share of episodes that have them
_KNOB_OVERSHOOT = 1.2  # of a knob's range, so that its ends are drawn often
_LATENESS_POWER = 6


def sample_knobs(plant: Plant, rng: np.random.Generator, n: int) -> np.ndarray:
    """Uniform, but often at the ends, and often at the nominal value that most users keep."""
    knobs = plant.knobs
    low, middle, high = ([getattr(k, name) for k in knobs] for name in ("low", "nominal", "high"))
    wide = middle + _KNOB_OVERSHOOT * (sample(knobs, rng, n) - middle)
    return np.where(rng.random((n, 1)) < _NOMINAL_KNOBS, middle, np.clip(wide, low, high))


def lateness(steps: int) -> np.ndarray:
    """(t/T)⁶, the weight of parking at each step. It stands in for the solver's end constraint."""
    return np.linspace(0, 1, steps) ** _LATENESS_POWER


class Episodes:
    """At least `count` closed loops of a network, in whole blocks of `LANES`.

    Some carry their memory on into the next episode, with or without a new goal, because a
    deployed controller is never restarted.

    disturbance: for each step or for all, the deviation of a random kick, in the states' scales.
    midway: states along good trajectories (rows, states), near which some episodes start.
    critic: weights of a critic, which then advises the gradients of `unroll`.
    """

    def __init__(
        self,
        network: Network,
        count: int,
        rng: np.random.Generator,
        disturbance: np.ndarray | float = 0.0,
        midway: np.ndarray | None = None,
        critic: list[np.ndarray] | None = None,
    ) -> None:
        design, blocks = network.architecture, -(-count // LANES)
        plant, loop, count = design.plant, closed_loop(design), blocks * LANES
        self.plant, self._rng, self._midway = plant, rng, midway
        self.parts = Carry.of(plant, design.memory_size)
        sizes = loop.carry.numel(), loop.constant.numel()
        adviser = Critic.of(plant, critic, sizes) if critic else None
        self.unroll = Unroll(loop, network.weights, plant.steps, adviser)

        self._feed = np.zeros((blocks, plant.steps, loop.feed.numel(), LANES), np.float32)
        ends = np.cumsum([plant.sensors.size1_in(2) + plant.world.size1_in(3), len(plant.states)])
        self._noise, self._kicks, late = np.split(self._feed, ends, axis=2)
        late[...] = lateness(plant.steps)[:, None, None]
        deviations = np.broadcast_to(disturbance, plant.steps)
        self._kicked = np.flatnonzero(deviations)
        scales = plant.state_scales.astype(float)
        scales[[position for _, position in design.differences]] = 0  # it would pass for a rate
        self._kick_sizes = np.outer(deviations[self._kicked], scales)[..., None]

        middle, half = plant.command_scale
        self._blank = np.zeros(loop.carry.numel())
        self._blank[self.parts.command] = (plant.idle_command - middle) / half
        self._is_pose = np.array([state.name in plant.pose for state in plant.states])
        self.carry = np.tile(self._blank, (count, 1))
        self.parameters = plant.nominal_parameters(count)
        self.knobs = np.zeros((count, len(plant.knobs)))
        self.renew()

    def renew(self, ends: np.ndarray | None = None) -> None:
        """Draw the next episodes. Some go on from `ends`, the carries of those just run."""
        plant, rng, n, state = self.plant, self._rng, len(self.carry), self.parts.state
        kind = np.zeros(n)
        if ends is not None:
            self.carry = ends.astype(float)
            kind = np.where(self._can_go_on(ends), rng.random(n), 0)
        fresh, new_goal = kind < _FRESH, kind < _FRESH + _NEW_GOAL
        self.carry[fresh] = self._blank
        jumps = fresh[:, None] | (new_goal[:, None] & self._is_pose)
        self.carry[:, state] = np.where(jumps, self._starts(fresh), self.carry[:, state])
        self.parameters[fresh] = plant.sample_parameters(rng, n)[fresh]
        self.knobs[new_goal] = sample_knobs(plant, rng, n)[new_goal]
        seeds = list(enumerate(rng.integers(2**63, size=len(self._feed))))
        if self._noise.size:  # the only draw that is large enough to be worth threads
            list(run_jobs(self._draw_noise, seeds, None))
        kicks = rng.standard_normal((len(seeds), *self._kick_sizes.shape[:2], LANES), np.float32)
        self._kicks[:, self._kicked] = kicks * self._kick_sizes

    def arguments(
        self, prices: Prices, weights: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The carry, the feed and the constant for `unroll.run` or `unroll.gradient`."""
        n = len(self.carry)
        rest = np.broadcast_to(weights, n), np.tile(astuple(prices), (n, 1))
        return self.carry, self._feed, np.column_stack([self.parameters, self.knobs, *rest])

    def _can_go_on(self, ends: np.ndarray) -> np.ndarray:
        """Whether each episode is under control: but for its pose, within a scale of the goal."""
        with np.errstate(invalid="ignore"):
            offsets = goal_offsets(self.plant, ends[:, self.parts.state])
        near = (np.abs(offsets) < self.plant.state_scales) | self._is_pose
        return near.all(axis=1) & np.isfinite(ends).all(axis=1)

    def _starts(self, fresh: np.ndarray) -> np.ndarray:
        """Training and validation starts in turn. Some of the fresh episodes start midway."""
        plant, rng, n = self.plant, self._rng, len(fresh)
        starts = plant.sample_starts(rng, n)
        starts[::2] = plant.sample_starts(rng, n, validation=True)[::2]
        if self._midway is None:
            return starts
        spread = _MIDWAY_SPREAD * rng.random((n, 1)) * plant.state_scales
        midway = rng.normal(self._midway[rng.integers(len(self._midway), size=n)], spread)
        return np.where((fresh & (rng.random(n) < _MIDWAY))[:, None], midway, starts)

    def _draw_noise(self, job: tuple[int, int]) -> None:
        block, seed = job
        self._noise[block] = np.random.default_rng(seed).random(self._noise.shape[1:], np.float32)
