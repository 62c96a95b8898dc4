"""Refinement: gradients of the true cost, through the simulator, into the network."""

import numpy as np

from doi_train.network.loops import Prices, prices_for
from doi_train.network.model import Network
from doi_train.network.optimiser import Optimiser
from doi_train.progress import Progress, silent
from doi_train.training.episodes import Episodes


def refine(
    network: Network,
    rng: np.random.Generator,
    updates: int,
    rates: tuple[float, float],
    batch: int = 64,
    progress: Progress = silent,
    prices: Prices | None = None,
) -> Network:
    """A copy of `network` after `updates` steps, each on `batch` whole episodes.

    A network with memory can count steps, and it pays to let go just before an episode ends. So
    the episodes that carry on branch off at a random step, and live through that moment.
    """
    network = network.copy()
    episodes, optimiser = Episodes(network, batch, rng), Optimiser(network.weights, rates, updates)
    prices = prices or prices_for(episodes.plant)
    slopes, steps = _cost_slopes(network, rng), episodes.plant.steps
    for _ in range(updates):
        weights = np.exp(-episodes.knobs @ slopes)
        arguments = episodes.arguments(prices, weights / weights.mean())
        branch = int(rng.integers(steps // 2, steps + 1))
        _, carries, gradient = episodes.unroll.gradient(*arguments, branch)
        optimiser.step(gradient)
        episodes.renew(carries)
        progress(1)
    return network


def _cost_slopes(network: Network, rng: np.random.Generator) -> np.ndarray:
    """How the log of an episode's cost grows with each knob. Dividing that out keeps the
    expensive end of a knob from drowning the rest."""
    episodes = Episodes(network, 512, rng)
    costs = episodes.unroll.run(*episodes.arguments(Prices()))[0]
    usable = np.isfinite(costs) & (costs > 0)
    design = np.column_stack([episodes.knobs, np.ones(len(costs))])[usable]
    return np.linalg.lstsq(design, np.log(costs[usable]), rcond=None)[0][:-1]


def validate(network: Network, count: int) -> tuple[float, float]:
    """The mean cost, and the mean refinement loss, on fixed episodes that no stage trains on.

    A network with memory can learn to count steps, and let go as an episode ends. So its loss
    goes on for a second episode.
    """
    episodes = Episodes(network, count, np.random.default_rng([0, 0xDA7A]))
    costs = episodes.unroll.run(*episodes.arguments(Prices()))[0]
    losses = np.zeros(count)
    for _ in range(2 if network.architecture.memory_size else 1):
        more, episodes.carry = episodes.unroll.run(*episodes.arguments(prices_for(episodes.plant)))
        losses += more
    cost, loss = np.nan_to_num([costs.mean(), losses.mean()], nan=np.inf)
    return float(cost), float(loss)
