"""Moment matching: the mean and covariance of a function of a Gaussian.

Each function gives those of its output and its mean slope (inputs, outputs). By Stein's lemma,
the input's covariance times that slope is the covariance of input and output.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial import hermite_e
from torch import Tensor

from doi_train.pilco.gaussian_process import Expansion
from doi_train.pilco.outline import Outline
from doi_train.pilco.radial import RadialPolicy

_TERMS = 12
_NODES = np.linspace(-7, 7, 281)
_HERMITE = torch.from_numpy(  # the normal density times each orthonormal Hermite polynomial
    hermite_e.hermevander(_NODES, _TERMS)
    / np.sqrt([2 * math.pi * math.factorial(k) for k in range(_TERMS + 1)])
    * (np.exp(-(_NODES**2) / 2) * (_NODES[1] - _NODES[0]))[:, None]
)


class Gaussian(NamedTuple):
    mean: Tensor
    covariance: Tensor

    def times(self, matrix: Tensor) -> "Gaussian":
        return Gaussian(matrix @ self.mean, matrix @ self.covariance @ matrix.T)

    def part(self, index: list[int] | slice) -> "Gaussian":
        return Gaussian(self.mean[index], self.covariance[index][:, index])

    def joined(self, index: list[int] | slice, output: "Gaussian", slope: Tensor) -> "Gaussian":
        """These variables, followed by the output of a function of those at `index`."""
        cross = self.covariance[:, index] @ slope
        rows = torch.cat([self.covariance, cross], 1), torch.cat([cross.T, output.covariance], 1)
        return Gaussian(torch.cat([self.mean, output.mean]), torch.cat(rows))


def through_expansion(f: Expansion, x: Gaussian) -> tuple[Gaussian, Tensor]:
    """Exact, with the process's own uncertainty added to the variance."""
    offsets, identity = f.centres - x.mean, torch.eye(len(x.mean))
    widened = x.covariance + torch.diag_embed(f.lengths.square())
    pulls = torch.linalg.solve(widened, offsets.T[None]).mT
    shrink = f.lengths.log().sum(1) - widened.logdet() / 2
    terms = f.weights * torch.exp(shrink[:, None] - (pulls * offsets).sum(2) / 2)
    mean, slope = terms.sum(1), (terms[..., None] * pulls).sum(1).T

    # E[k_a(x, c_i) k_b(x, c_j)], for each pair of outputs a <= b.
    a, b = torch.triu_indices(len(mean), len(mean))
    precisions = f.lengths**-2
    ratio = identity + x.covariance * (precisions[a] + precisions[b])[:, None]
    spread = torch.linalg.solve(ratio, x.covariance.expand_as(ratio))
    z = offsets * precisions[:, None]
    left, right = ((z[k] @ spread * z[k] - z[k] * offsets).sum(2) / 2 for k in (a, b))
    left = left - ratio.logdet()[:, None] / 2
    products = torch.baddbmm(left[..., None] + right[:, None], z[a] @ spread, z[b].mT).exp()
    second = (f.weights[a, None] @ products @ f.weights[b, :, None]).flatten()
    covariance = (
        mean.new_zeros(len(mean), len(mean)).index_put((a, b), second).index_put((b, a), second)
    )
    if f.prior is not None and f.explained is not None:
        covariance = covariance + torch.diag(f.prior - (f.explained * products[a == b]).sum((1, 2)))
    return Gaussian(mean, covariance - mean.outer(mean)), slope


def through_sines(x: Gaussian) -> tuple[Gaussian, Tensor]:
    """Exact."""
    variance = x.covariance.diagonal()
    fade, both = torch.exp(-variance / 2), -(variance[:, None] + variance) / 2
    mean = fade * x.mean.sin()
    second = (both + x.covariance).exp() * (x.mean[:, None] - x.mean).cos()
    second = second - (both - x.covariance).exp() * (x.mean[:, None] + x.mean).cos()
    return Gaussian(mean, second / 2 - mean.outer(mean)), torch.diag(fade * x.mean.cos())


def through_tanh(x: Gaussian) -> tuple[Gaussian, Tensor]:
    """By quadrature, with Mehler's series in the correlation between two outputs."""
    deviation = x.covariance.diagonal().clamp(min=1e-12).sqrt()
    values = torch.tanh(x.mean[:, None] + deviation[:, None] * torch.from_numpy(_NODES))
    series, correlation = values @ _HERMITE, x.covariance / deviation.outer(deviation)
    powers = correlation[..., None] ** torch.arange(1, _TERMS + 1)
    covariance = (powers * series[:, None, 1:] * series[:, 1:]).sum(2)
    variance = (values - series[:, :1]).square() @ _HERMITE[:, 0]
    output = Gaussian(series[:, 0], covariance.diagonal_scatter(variance))
    return output, torch.diag(series[:, 1] / deviation)


def with_features(outline: Outline, x: Gaussian) -> Gaussian:
    """The states, followed by `outline.features`."""
    angles, count = outline.angles * 2, len(outline.angles)
    scale = torch.diag(torch.from_numpy(1 / outline.scales[outline.others]))
    x = x.joined(outline.others, x.part(outline.others).times(scale), scale)
    mean, covariance = x.part(angles)
    quarter = mean.new_tensor([0] * count + [math.pi / 2] * count)
    return x.joined(angles, *through_sines(Gaussian(mean + quarter, covariance)))


def expected_cost(outline: Outline, features: Gaussian) -> Tensor:
    """The mean of the saturating cost. Exact."""
    offset = Gaussian(features.mean - outline.goal, features.covariance)
    mean, covariance = offset.times(outline.distance)
    widened = torch.eye(len(mean)) + covariance
    return 1 - torch.exp(-(mean @ torch.linalg.solve(widened, mean) + widened.logdet()) / 2)


def step(outline: Outline, model: Expansion, policy: RadialPolicy, x: Gaussian) -> Gaussian:
    """The next state under the policy, from the states and their features."""
    nx, nu, size = len(outline.states), len(outline.commands), len(x.mean)
    features = list(range(nx, size))
    centres, log_lengths, weights = (tensor.double() for tensor in policy.tensors)
    network = Expansion(centres, log_lengths.exp().expand(nu, -1), weights)
    x = x.joined(features, *through_expansion(network, x.part(features)))
    raw = list(range(size, size + nu))
    x = x.joined(raw, *through_tanh(x.part(raw)))
    inputs = features + [k + nu for k in raw]
    x = x.joined(inputs, *through_expansion(model, x.part(inputs)))
    picks = torch.eye(len(x.mean), dtype=x.mean.dtype)
    return x.times(picks[:nx] + picks[-nx:])


def trial_cost(outline: Outline, model: Expansion, policy: RadialPolicy, start: Gaussian) -> Tensor:
    """The expected cost of a step, over one trial."""
    x, costs = with_features(outline, start), []
    for _ in range(outline.steps):
        x = with_features(outline, step(outline, model, policy, x))
        costs.append(expected_cost(outline, x.part(slice(len(outline.states), None))))
    return torch.stack(costs).mean()
