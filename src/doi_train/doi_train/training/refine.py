"""Refinement: gradients of the true cost, through the simulator, into the network."""

from dataclasses import replace

import numpy as np

from doi_core.goal import cost_away
from doi_core.plant import Plant
from doi_train.network.critic import appraisal_interval, random_critic
from doi_train.network.loops import Prices, prices_for
from doi_train.network.model import Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import batch_size
from doi_train.progress import Progress, silent
from doi_train.training.episodes import Episodes
from doi_train.training.oracle import Labels, Regression

_CRITIC_RATE = 2e-3
_CRITIC_HEAD_START = 100  # [updates]
_KICK = 0.01  # of each state's scale, at most
_KICK_ANSWER = 0.1  # of half the range of a command
_ANCHOR = 1.0  # times `cost_away`, for each step at which an oracle is a half range off its labels
_PROBES = 512  # episodes that show how the cost depends on the knobs


def refine(
    network: Network,
    rng: np.random.Generator,
    updates: int,
    rates: tuple[float, float],
    labels: Labels | None = None,
    progress: Progress = silent,
) -> Network:
    """A copy of `network` after `updates` steps, each on a batch of whole episodes.

    Some episodes start at the states of `labels`. An oracle also goes on being fitted to them,
    which holds it to the optimal manoeuvre while it learns to leave room for error. Kicks, which
    fade as an episode goes on, show the critic what lies beside the usual path.

    A network with memory can count steps, and it pays to let go just before an episode ends. So
    the episodes that carry on branch off at a random step, and live through that moment.
    """
    plant, head_start = network.architecture.plant, 0
    if not network.critic:
        network = replace(network, critic=random_critic(plant, rng))
        head_start = min(_CRITIC_HEAD_START, updates)
    network, kicks = network.copy(), kicks_for(plant, labels)
    midway = labels.states if labels else None
    episodes = Episodes(network, batch_size(), rng, kicks, midway, network.critic)
    optimiser = Optimiser(network.weights, rates, updates)
    critic_optimiser = Optimiser(network.critic, (_CRITIC_RATE, _CRITIC_RATE), updates)
    prices, weight_of = prices_for(plant), _KnobWeights(network, rng)
    anchor = Regression(network, labels, rng) if labels and network.architecture.is_oracle else None
    anchor_price = _ANCHOR * cost_away(plant) * plant.steps
    for update in range(-head_start, updates):
        branch = int(rng.integers(plant.steps // 2, plant.steps + 1))
        arguments = episodes.arguments(prices, weight_of(episodes.knobs))
        gradient = episodes.unroll.gradient(*arguments, kept=branch)
        critic_optimiser.step(gradient.critic)
        episodes.renew(gradient.carries)
        if update >= 0:
            if anchor:
                for part, pull in zip(gradient.network, anchor.gradient(), strict=True):
                    part += anchor_price * pull
            optimiser.step(gradient.network)
            progress(1)
    return network


def kicks_for(plant: Plant, labels: Labels | None) -> np.ndarray:
    """The deviation of the kick after each step, in the states' scales: one before each appraisal.

    A kick that no controller could catch would teach the policy to fall and get up again. So it
    is at most what the labels' typical feedback gain answers with `_KICK_ANSWER`.
    """
    size, (_, half) = _KICK, plant.command_scale
    if labels:
        gains = labels.gains * (plant.state_scales / half[:, None])
        gain = float(np.median(np.linalg.norm(gains, axis=(1, 2))))
        size /= max(1.0, gain * _KICK / _KICK_ANSWER)
    steps = np.arange(1, plant.steps + 1)
    return size * (1 - steps / plant.steps) ** 2 * (steps % appraisal_interval(plant.steps) == 0)


class _KnobWeights:
    """Weights for episodes that keep the expensive end of a knob from drowning the rest.

    The log of an episode's cost is fitted as a linear function of its knobs, and divided out.
    """

    def __init__(self, network: Network, rng: np.random.Generator) -> None:
        self._slopes, self._mean = np.zeros(len(network.architecture.plant.knobs)), 1.0
        if self._slopes.size:
            episodes = Episodes(network, _PROBES, rng)
            costs = episodes.unroll.run(*episodes.arguments(Prices()))[0]
            usable = np.isfinite(costs) & (costs > 0)
            design = np.column_stack([episodes.knobs, np.ones(len(costs))])[usable]
            self._slopes = np.linalg.lstsq(design, np.log(costs[usable]), rcond=None)[0][:-1]
            self._mean = float(self(episodes.knobs).mean())

    def __call__(self, knobs: np.ndarray) -> np.ndarray:
        return np.exp(-knobs @ self._slopes) / self._mean


def validate(network: Network, count: int) -> tuple[float, float]:
    """The mean cost, and the mean refinement loss, on fixed episodes that no stage trains on.

    A network with memory can learn to count steps, and let go as an episode ends. So its loss
    goes on for a second episode.
    """
    episodes = Episodes(network, count, np.random.default_rng([0, 0xDA7A]))
    costs = episodes.unroll.run(*episodes.arguments(Prices()))[0]
    losses, prices = np.zeros_like(costs), prices_for(episodes.plant)
    for _ in range(2 if network.architecture.memory_size else 1):
        more, episodes.carry = episodes.unroll.run(*episodes.arguments(prices))
        losses += more
    cost, loss = np.nan_to_num([costs[:count].mean(), losses[:count].mean()], nan=np.inf)
    return float(cost), float(loss)
