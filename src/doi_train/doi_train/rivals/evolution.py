"""Evolution strategies on a small recurrent network (thesis algorithms 3 and 4).

All candidates of a generation meet the same episodes, so luck does not rank them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from doi_train.network.model import Architecture, Network
from doi_train.network.optimiser import Optimiser
from doi_train.rivals.parts import Arrays, Part, in_parts, is_quick
from doi_train.rivals.rollouts import Rollouts, plain_prices
from doi_train.training.episodes import Episodes
from doi_train.training.pipeline import Trainer


@dataclass(frozen=True)
class Evolution:
    generations: int
    population: int
    episodes: int  # for each candidate
    deviations: tuple[float, float] = (0.1, 0.02)  # first and last; CMA-ES adapts its own
    rates: tuple[float, float] = (0.06, 0.005)  # first and last, of the mirrored strategy


MIRRORED = Evolution(generations=8000, population=96, episodes=16)
CMA = Evolution(generations=2500, population=96, episodes=32)
QUICK = Evolution(generations=160, population=32, episodes=16)


class _Fitness:
    """The mean loss of flat weight vectors, on new episodes at each call."""

    def __init__(self, network: Network, episodes: int, rng: np.random.Generator) -> None:
        self._like, self._episodes = network.weights, Episodes(network, episodes, rng)
        self._rollouts = Rollouts(network.architecture)
        self._prices = plain_prices(network.architecture.plant)

    def __call__(self, candidates: np.ndarray) -> np.ndarray:
        self._episodes.renew()
        episodes = self._episodes.arguments(self._prices)
        losses = self._rollouts.losses(self.weights(candidates), episodes)
        return np.nan_to_num(losses, nan=1e30, posinf=1e30).mean(axis=1)

    def weights(self, flat: np.ndarray) -> Arrays:
        """(..., weight count) -> matrices and biases, each (..., *its shape)."""
        pieces = np.split(flat, np.cumsum([w.size for w in self._like])[:-1], axis=-1)
        return [
            piece.reshape(*flat.shape[:-1], *w.shape).astype(np.float32)
            for piece, w in zip(pieces, self._like, strict=True)
        ]


def mirrored(trainer: Trainer) -> Network:
    """Algorithm 3, with ranks in place of losses, and the other stages' optimiser for its step."""
    settings, network = QUICK if is_quick(trainer) else MIRRORED, _small_network(trainer)

    def advance(weights: Arrays, part: Part) -> Arrays:
        fitness = _Fitness(network, settings.episodes, part.rng)
        optimiser = Optimiser(weights, part.falling(*settings.rates), part.count)
        for deviation in np.geomspace(*part.falling(*settings.deviations), part.count):
            steps = part.rng.standard_normal((settings.population // 2, network.weight_count))
            ranks = rankdata(fitness(_flat(weights) + deviation * np.vstack([steps, -steps])))
            differences = ranks[: len(steps)] - ranks[len(steps) :]
            optimiser.step(fitness.weights(differences @ steps / settings.population**2))
            part.progress(1)
        return weights

    with threadpool_limits(1):  # idle BLAS threads would spin on the cores that rollouts need
        return in_parts(trainer, "es", settings, network, [], settings.generations, advance)


def cma_es(trainer: Trainer) -> Network:
    """Each part searches in the coordinates that the last one left, in which its distribution is
    standard normal. So a mean and a matrix are all that must be stored."""
    import cma

    settings, network = QUICK if is_quick(trainer) else CMA, _small_network(trainer)
    size = network.weight_count

    def advance(checkpoint: Arrays, part: Part) -> Arrays:
        fitness = _Fitness(network, settings.episodes, part.rng)
        mean, axes = _flat(checkpoint[:-1]), checkpoint[-1]
        options = {
            "popsize": settings.population,
            "randn": lambda *shape: part.rng.standard_normal(shape),
            "seed": np.nan,  # leaves numpy's global generator alone
            "verbose": -9,
            "verb_log": 0,
        }
        search = cma.CMAEvolutionStrategy(np.zeros(size), 1.0, options)
        for _ in range(part.count):
            points = search.ask()
            search.tell(points, fitness(mean + np.array(points) @ axes.T).tolist())
            part.progress(1)
        spread = search.sigma * np.linalg.cholesky(search.sm.covariance_matrix)
        return [*fitness.weights(mean + axes @ search.mean), axes @ spread]

    axes = settings.deviations[0] * np.eye(size)
    with threadpool_limits(1):
        return in_parts(trainer, "cma", settings, network, [axes], settings.generations, advance)


def _small_network(trainer: Trainer) -> Network:
    """About the thesis's 500 weights: a search without gradients slows with each one."""
    return trainer.random(replace(Architecture.student(trainer.plant), hidden=(16, 12), cells=4))


def _flat(weights: Arrays) -> np.ndarray:
    return np.concatenate([array.ravel() for array in weights], dtype=float)
