"""The published model: a Gaussian process for each state's change over one step, with the
squared-exponential kernel. Beyond `_INDUCING` samples it is sparse, by Titsias's bound."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from doi_train.pilco.outline import Outline, Trial, transitions

_INDUCING, _ITERATIONS, _JITTER = 120, 60, 1e-7
_LEAST_NOISE = 0.003  # of the signal: moment matching loses its digits below that


def kernel(a: Tensor, b: Tensor, lengths: Tensor) -> Tensor:
    """exp(-½ |(a - b) / l|²) for each row l of `lengths`, as (outputs, len(a), len(b))."""
    a, b = a / lengths[:, None], b / lengths[:, None]
    return torch.exp(a @ b.mT - (a.square().sum(2)[..., None] + b.square().sum(2)[:, None]) / 2)


@dataclass(frozen=True)
class Expansion:
    """With k = kernel(x, centres, lengths), output e has the mean k_e · weights_e and the variance
    prior_e - k_e' explained_e k_e. Without those two it is a plain radial-basis network."""

    centres: Tensor
    lengths: Tensor
    weights: Tensor
    prior: Tensor | None = None
    explained: Tensor | None = None


def fit_steps(outline: Outline, trials: Sequence[Trial]) -> Expansion:
    """From (features, actions) to the change of state."""
    before, actions, after = transitions(trials)
    return fit(torch.cat([outline.features(before), actions], 1), after - before)


def fit(inputs: Tensor, targets: Tensor) -> Expansion:
    """Lengths, signal and noise maximise the evidence, held loosely near the data's own sizes."""
    spread, size = inputs.std(0).clamp(min=1e-3), targets.square().mean(0).sqrt().clamp(min=1e-9)
    centres, y = _farthest(inputs / spread, _INDUCING) * spread, (targets / size).T[..., None]
    logs = inputs.new_zeros((len(size), len(spread) + 2), requires_grad=True)
    identity = torch.eye(len(centres), dtype=inputs.dtype)

    def posterior() -> tuple[Tensor, Expansion]:
        lengths, signal = 2 * spread * logs[:, 2:].exp(), (2 * logs[:, :1, None]).exp()
        ratio = _LEAST_NOISE**2 + 0.01 * (2 * logs[:, 1:2, None]).exp()
        root = torch.linalg.cholesky(kernel(centres, centres, lengths) + _JITTER * identity)
        whiten = torch.linalg.solve_triangular(root, identity, upper=False)
        v = whiten @ kernel(centres, inputs, lengths)
        inner = torch.linalg.cholesky(identity + v @ v.mT / ratio)
        covariance = torch.cholesky_inverse(inner)
        mean = covariance @ v @ y / ratio
        misfit = (y * (y - v.mT @ mean) / signal + 1 - v.square().sum(1)[..., None]) / ratio
        volume = (
            len(inputs) * (signal * ratio).log().sum() / 2 + inner.diagonal(0, 1, 2).log().sum()
        )
        prior = signal * size[:, None, None] ** 2
        explained = prior * whiten.mT @ (identity - covariance) @ whiten
        weights = size[:, None] * (whiten.mT @ mean)[..., 0]
        loss = misfit.sum() / 2 + volume + logs.square().sum() / 8
        return loss / len(inputs), Expansion(centres, lengths, weights, prior.flatten(), explained)

    optimiser = torch.optim.LBFGS([logs], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        loss = posterior()[0]
        logs.grad = torch.autograd.grad(loss, logs)[0]
        return loss.detach()

    optimiser.step(closure)
    with torch.no_grad():
        return posterior()[1]


def _farthest(points: Tensor, count: int) -> Tensor:
    """Up to `count` of the points, each the farthest from those before."""
    chosen, gaps = [0], (points - points[0]).norm(dim=1)
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = torch.minimum(gaps, (points - points[chosen[-1]]).norm(dim=1))
    return points[chosen]
