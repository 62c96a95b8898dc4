"""EPOpt with PPO and generalised advantage estimation (thesis algorithm 8)."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from doi_core.metrics import of_states, resting_cost
from doi_train.network.model import Architecture, Network
from doi_train.network.optimiser import Optimiser, forward
from doi_train.rivals.parts import Arrays, Part, in_parts, is_quick
from doi_train.rivals.rollouts import Rollouts, plain_prices
from doi_train.training.episodes import Episodes
from doi_train.training.pipeline import Trainer


@dataclass(frozen=True)
class Epopt:
    epochs: int = 2400
    episodes: int = 256
    worst_share: float = 0.1  # of the episodes, which alone train the policy
    warm_up: float = 0.5  # the share of epochs in which all episodes do, as in EPOpt's paper
    discount: float = 0.995
    trace: float = 0.9  # λ of the advantage estimate
    clip: float = 0.2
    deviations: tuple[float, float] = (0.3, 0.05)  # of the scaled commands, first and last
    rates: tuple[float, float] = (1e-2, 3e-4)
    critic_rates: tuple[float, float] = (1e-2, 2e-3)
    updates: int = 6  # in an epoch, of each network
    batch: int = 2048


def advantages(costs: np.ndarray, values: np.ndarray, discount: float, trace: float) -> np.ndarray:
    """How much more each step cost than expected. All are (episodes, steps), and then they end."""
    from scipy.signal import lfilter  # or every method starts 0.7 s later

    surprises = costs + discount * np.pad(values[:, 1:], ((0, 0), (0, 1))) - values
    return lfilter([1], [1, -discount * trace], surprises[:, ::-1])[:, ::-1].astype(np.float32)


def epopt(trainer: Trainer) -> Network:
    """A static policy. Its critic also knows the time left."""
    plant = trainer.plant
    settings = Epopt(epochs=60, episodes=64, batch=512) if is_quick(trainer) else Epopt()
    policy = trainer.random(Architecture(plant, (32, 32)))
    critic = [array.copy() for array in policy.weights]
    critic[0] = np.pad(critic[0], ((0, 0), (0, 1)))
    critic[-2:] = critic[-2][:1], critic[-1][:1]

    def advance(checkpoint: Arrays, part: Part) -> Arrays:
        weights, values = checkpoint[: len(critic)], checkpoint[len(critic) :]
        _Learner(replace(policy, weights=weights), values, settings, part).run()
        return checkpoint

    return in_parts(trainer, "epopt", settings, policy, critic, settings.epochs, advance)


class _Learner:
    """Changes the weights of `policy` and `critic` in place."""

    def __init__(self, policy: Network, critic: Arrays, settings: Epopt, part: Part) -> None:
        self._network, self._settings, self._part = policy, settings, part
        self._plant = plant = policy.architecture.plant
        self._episodes = Episodes(policy, settings.episodes, part.rng)
        self._rollouts, self._prices = Rollouts(policy.architecture), plain_prices(plant)
        self._policy, self._critic = (
            [torch.from_numpy(array).requires_grad_() for array in weights]
            for weights in (policy.weights, critic)
        )
        updates = part.count * settings.updates
        self._policy_steps = Optimiser(policy.weights, part.falling(*settings.rates), updates)
        self._critic_steps = Optimiser(critic, part.falling(*settings.critic_rates), updates)
        self._floor = resting_cost(plant, np.zeros(len(plant.commands)))

    def run(self) -> None:
        part, settings = self._part, self._settings
        deviations = np.geomspace(*part.falling(*settings.deviations), part.count)
        for k, deviation in enumerate(deviations):
            warm = part.first + k >= settings.warm_up * part.total
            self._epoch(float(deviation), settings.worst_share if warm else 1.0)
            part.progress(1)

    def _epoch(self, deviation: float, share: float) -> None:
        plant, settings, rng = self._plant, self._settings, self._part.rng
        n, steps, nx = settings.episodes, plant.steps, len(plant.states)
        self._episodes.renew()
        noise = deviation * rng.standard_normal((n, steps, len(plant.commands)), np.float32)
        arguments = self._episodes.arguments(self._prices)
        run = self._rollouts.record(self._network.weights, arguments, noise)
        finite = np.isfinite(run.losses).all(axis=1) & np.isfinite(run.inputs).all(axis=(1, 2))
        failed = of_states(plant, plant.failed, run.carries[:, :-1, :nx].reshape(-1, nx)) != 0
        left = np.tile(np.linspace(1, -1, steps, dtype=np.float32), n)
        inputs = torch.from_numpy(np.column_stack([run.inputs.reshape(n * steps, -1), left]))
        with torch.no_grad():
            values = forward(self._critic, inputs).numpy().reshape(n, steps)
        costs = run.losses - self._floor
        if failed.any():  # a failed plant stands still, so its value needs no guessing
            returns = advantages(costs, np.zeros_like(costs), settings.discount, 1)
            values = np.where(failed.reshape(n, steps), returns, values)
        excess = advantages(costs, values, settings.discount, settings.trace)
        batches = self._batches(np.repeat(finite, steps) & ~failed)
        targets = torch.from_numpy((values + excess).ravel()[batches])
        self._fit_critic(inputs[torch.from_numpy(batches)], targets)

        totals = np.where(finite, costs.sum(axis=1), -np.inf)
        worst = finite & (totals >= np.sort(totals)[int((1 - share) * n)])
        before = torch.from_numpy(noise.reshape(n * steps, -1))
        taken = before + torch.from_numpy(run.outputs.reshape(n * steps, -1))
        for rows in self._batches(np.repeat(worst, steps) & ~failed):
            worse = torch.from_numpy(excess.ravel()[rows])
            worse = (worse - worse.mean()) / (worse.std() + 1e-8)
            now = taken[rows] - forward(self._policy, inputs[rows, :-1])
            odds = ((before[rows] ** 2 - now**2).sum(dim=1) / (2 * deviation**2)).clamp(max=5).exp()
            held = odds.clamp(1 - settings.clip, 1 + settings.clip)
            loss = torch.maximum(odds * worse, held * worse).mean()
            self._policy_steps.step(torch.autograd.grad(loss, self._policy))

    def _fit_critic(self, inputs: torch.Tensor, targets: torch.Tensor) -> None:
        """Meanwhile its last layer is in units of the targets' spread, which may be any size."""
        if not len(targets):
            return
        mean, spread = targets.mean(), targets.std() + 1e-6
        matrix, bias = (weights.detach() for weights in self._critic[-2:])
        matrix /= spread
        bias.sub_(mean).div_(spread)
        for batch, wanted in zip(inputs, (targets - mean) / spread, strict=True):
            loss = (forward(self._critic, batch)[:, 0] - wanted).square().mean()
            self._critic_steps.step(torch.autograd.grad(loss, self._critic))
        matrix *= spread
        bias.mul_(spread).add_(mean)

    def _batches(self, usable: np.ndarray) -> np.ndarray:
        count = self._settings.updates if usable.any() else 0
        return self._part.rng.choice(np.flatnonzero(usable), (count, self._settings.batch))
