"""A structured kernel, as a finite set of basis functions.

    k(x, x') = SE(angles, angles') (1 + z·z')² + SE(all, all'),   z = other states and commands

Mechanical systems are smooth in their angles, quadratic in their speeds and linear in their
forces, so the first term extrapolates where a plain squared exponential (SE) forgets. An SE kernel
on a torus is a Fourier series, which is cut off here. The second term, as bumps on some of the
samples, takes whatever the first cannot express.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import casadi as ca
import numpy as np
import torch
from torch import Tensor

from doi_train.pilco.outline import Outline

_MOST_PRODUCTS, _HIGHEST_HARMONIC, _CENTRES = 4000, 6, 64
_ANGLE_LENGTH = 0.35  # [rad]
_BUMP_LENGTHS = (1.0, 2.0)  # in deviations of the samples
_HARMONIC_PRICE, _BUMP_PRICE = 0.7, 6  # in log evidence; a monomial costs its degree
_BEYOND = 2.0  # z is clamped to this many times the largest seen: quadratics would blow up


class Basis:
    """Function h * monomials + m is wave h times monomial m. The bumps come after those."""

    def __init__(self, outline: Outline, states: Tensor, actions: Tensor) -> None:
        self.outline = outline
        z = torch.cat([states[:, outline.others], actions], 1)
        self.sizes = z.square().mean(0).sqrt().clamp(min=1e-9)
        self.limits = _BEYOND * z.abs().amax(0).clamp(min=1e-9)
        self.limits[len(outline.others) :] = 1
        self.pairs = list(itertools.combinations_with_replacement(range(z.shape[1] + 1), 2))
        self.waves = _waves(len(outline.angles), _MOST_PRODUCTS // len(self.pairs))
        inputs = self._inputs(states, actions)[2]
        picks = np.unique(np.linspace(0, len(inputs) - 1, _CENTRES).astype(int))
        self.centres = inputs[picks].repeat(len(_BUMP_LENGTHS), 1)
        self.lengths = inputs.new_tensor(_BUMP_LENGTHS).repeat_interleave(len(picks))
        self.products = len(self.waves) * len(self.pairs)

        orders = np.array([orders for orders, _ in self.waves], float)
        degrees = np.array([np.count_nonzero(pair) for pair in self.pairs])
        spectrum = np.exp(-np.square(_ANGLE_LENGTH * orders).sum(1) / 4)
        complexity = _HARMONIC_PRICE * np.abs(orders).sum(1)[:, None] + degrees
        bumps = np.ones(len(self.centres))
        self.deviations = torch.from_numpy(np.append(np.outer(spectrum, 0.5**degrees), bumps))
        self.prices = torch.from_numpy(np.append(complexity, _BUMP_PRICE * bumps))

    def averages(self, states: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
        """(functions, n): weighted sums over paths `states` (points, n, states)."""
        waves, monomials, bumps = self._factors(states, actions.expand(len(states), -1, -1))
        products = torch.einsum("q,qnh,qnm->hmn", weights, waves, monomials).flatten(0, 1)
        return torch.cat([products, torch.einsum("q,qnb->bn", weights, bumps)])

    def values(self, states: Tensor, actions: Tensor, chosen: Sequence[int]) -> Tensor:
        """(n, chosen)."""
        waves, monomials, bumps = self._factors(states, actions)
        index, count = torch.tensor(chosen, dtype=torch.long), len(self.pairs)
        products = (
            waves[:, index.clamp(max=self.products - 1) // count] * monomials[:, index % count]
        )
        return products.where(index < self.products, bumps[:, (index - self.products).clamp(min=0)])

    def symbolic(self, x: ca.SX, actions: ca.SX, chosen: Sequence[int]) -> list[ca.SX]:
        """`values` as expressions. Harmonics come from products, which are cheaper than sines."""
        outline, limits = self.outline, self.limits.numpy()
        z = ca.vertcat(*(x[k] for k in outline.others), actions)
        z = ca.fmin(ca.fmax(z, -limits), limits) * (1 / self.sizes.numpy())
        factors = [ca.SX(1), *ca.vertsplit(z)]
        inputs = ca.vertcat(z, outline.symbolic_features(x)[len(outline.others) :, 0])

        @functools.cache
        def phasor(orders: tuple[int, ...]) -> tuple[Any, Any]:
            if not any(orders):
                return 1, 0
            k = int(np.abs(orders).argmax())
            sign, angle = int(np.sign(orders[k])), x[outline.angles[k]]
            a, b = phasor((*orders[:k], orders[k] - sign, *orders[k + 1 :]))
            c, d = ca.cos(angle), sign * ca.sin(angle)
            return a * c - b * d, a * d + b * c

        def value(index: int) -> ca.SX:
            if index >= self.products:
                centre, length = (t[index - self.products] for t in (self.centres, self.lengths))
                return ca.exp(ca.sumsqr(inputs - centre.numpy()) * (-0.5 / float(length) ** 2))
            orders, sine = self.waves[index // len(self.pairs)]
            i, j = self.pairs[index % len(self.pairs)]
            return factors[i] * factors[j] * phasor(orders)[sine]

        return [value(index) for index in chosen]

    def _inputs(self, states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Angles, scaled z, and what the bumps see."""
        angles, z = states[..., self.outline.angles], states[..., self.outline.others]
        z = torch.cat([z, actions], -1).clamp(-self.limits, self.limits) / self.sizes
        return angles, z, torch.cat([z, angles.sin(), angles.cos()], -1)

    def _factors(self, states: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        angles, z, inputs = self._inputs(states, actions)
        orders, sines = (z.new_tensor(part) for part in zip(*self.waves, strict=True))
        first, second = zip(*self.pairs, strict=True)
        z = torch.cat([torch.ones_like(z[..., :1]), z], -1)
        bumps = (torch.cdist(inputs, self.centres) / self.lengths).square().mul(-0.5).exp()
        waves = torch.cos(angles @ orders.T - sines * (math.pi / 2))
        return waves, z[..., first] * z[..., second], bumps


def _waves(angles: int, most: int) -> list[tuple[tuple[int, ...], int]]:
    """The slowest waves cos(k·θ) and sin(k·θ), as (k, whether it is the sine)."""
    highest = max(
        h for h in range(1, _HIGHEST_HARMONIC + 1) if h == 1 or (2 * h + 1) ** angles < 1e4
    )
    zero = (0,) * angles
    halves = [k for k in itertools.product(range(-highest, highest + 1), repeat=angles) if k > zero]
    halves.sort(key=lambda k: sum(order**2 for order in k))
    return [(zero, 0), *((k, sine) for k in halves[: most // 2] for sine in (0, 1))]
