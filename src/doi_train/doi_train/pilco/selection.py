"""Sparse Bayesian regression: the few basis functions of a kernel that the data pay for."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_MOST = 120  # basis functions for one output, which bounds the time of a rollout
_LEAST_GAIN = 1e-3  # in log evidence


@dataclass(frozen=True)
class Posterior:
    """The weights of the `chosen` columns are mean + root @ (standard normal)."""

    chosen: list[int]
    mean: Tensor
    root: Tensor


def select(
    design: Tensor, targets: Tensor, noise: Tensor, prices: Tensor, chosen: Sequence[int]
) -> Posterior:
    """Add and drop columns, starting from `chosen`, while the log evidence less `prices` grows.

    `design` is (columns, samples), with weights that are standard normal a priori. `noise` is each
    sample's variance. The gain of each change is in closed form, as in fast relevance vector
    machines, but with the prior variances fixed.
    """
    precision, chosen = 1 / noise, list(chosen)
    lengths, overlaps = design.square() @ precision, design @ (precision * targets)
    gram = (design[chosen] * precision) @ design.T
    for remaining in reversed(range(4 * _MOST)):
        factor = torch.linalg.cholesky(gram[:, chosen] + torch.eye(len(chosen)))
        inverse = torch.linalg.solve_triangular(
            factor, torch.eye(len(chosen)).double(), upper=False
        )
        mean, variance = inverse.T @ (inverse @ overlaps[chosen]), inverse.square().sum(0)
        novelty = 1 + (lengths - (inverse @ gram).square().sum(0)).clamp(min=0)
        gains = ((overlaps - mean @ gram).square() / novelty - novelty.log()) / 2 - prices
        if len(chosen) >= _MOST:
            gains[:] = 0
        gains[chosen] = prices[chosen] - (mean.square() / variance + variance.log()) / 2
        if chosen and gains[chosen].max() > _LEAST_GAIN:
            best = chosen[int(gains[chosen].argmax())]
        else:
            best = int(gains.argmax())
        if gains[best] <= _LEAST_GAIN or not remaining:
            break
        if best in chosen:
            gram = gram[[k for k, column in enumerate(chosen) if column != best]]
            chosen.remove(best)
        else:
            gram = torch.cat([gram, (design @ (design[best] * precision))[None]])
            chosen.append(best)
    return Posterior(chosen, mean, inverse.T)


def noise_levels(residuals: Tensor, activity: Tensor) -> tuple[float, float]:
    """The likeliest a and b, if a residual's variance is a + b `activity`."""
    ratios = torch.logspace(-2, 3, 21, dtype=torch.float64)
    shapes = 1 + ratios[:, None] * activity
    floors = (residuals.square() / shapes).mean(1)
    best = (floors.log() + shapes.log().mean(1)).argmin()
    return float(floors[best]), float(floors[best] * ratios[best])
