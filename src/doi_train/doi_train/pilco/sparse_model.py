"""Gaussian processes for the time derivative of each state, fitted to steps.

A derivative has a far simpler form than a whole step, and that a position integrates a speed
is found like any other term. A step is the integral of the derivative along the path between two
samples, so it is linear in the weights; the path comes from the model of the pass before.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
import torch
from scipy.linalg import cholesky_banded, lapack
from torch import Tensor

from doi_core.compiled import function
from doi_core.plant import column
from doi_train.pilco.basis import Basis
from doi_train.pilco.outline import Outline, Trial, transitions
from doi_train.pilco.selection import Posterior, noise_levels, select

_PASSES = 6
_BOOLE = torch.tensor([7, 32, 12, 32, 7], dtype=torch.float64) / 90
_DOUBT = 4.0  # widens the posterior, which knows nothing of the basis functions left out
_SHARED = 0.97  # of a measurement's variance; with all of it, errors of the model would add up
_LEAST_NOISE = 1e-3  # of a typical step: exact sensors must not make the model certain


@dataclass(frozen=True)
class SparseModel:
    """One posterior for each state. The noises are deviations, in a slow step."""

    basis: Basis
    posteriors: Sequence[Posterior]
    sensor_noise: np.ndarray
    process_noise: np.ndarray

    @classmethod
    def fit(cls, outline: Outline, trials: Sequence[Trial]) -> "SparseModel":
        """Fit in passes, each along the paths of the last, and then once more with the noise
        that neighbouring steps share."""
        before, actions, after = transitions(trials)
        basis, path = Basis(outline, before, actions), before.expand(len(_BOOLE), -1, -1)
        changes = (after - before).T
        typical = changes.square().mean(1).sqrt().clamp(min=1e-9)
        targets = changes / typical[:, None]
        activity = targets.square().mean(0).square()
        fits = [_Regression(basis, *pair, activity) for pair in zip(targets, typical, strict=True)]
        along = torch.linspace(0, 1, len(_BOOLE), dtype=torch.float64)[:, None, None]
        for _ in range(_PASSES):
            path = path + along * (after - path[-1])  # so that it ends where the step did
            design = basis.averages(path, actions, _BOOLE) * basis.deviations[:, None]
            posteriors, errors = zip(*(fit.refit(design) for fit in fits), strict=True)
            # A step's residual holds the noise of two measurements, if it holds nothing else.
            sensor_noise = np.sqrt([fit.floor / 2 for fit in fits]) * typical.numpy()
            residuals = torch.stack(errors)
            model = cls(basis, posteriors, sensor_noise, sensor_noise * _lasting(residuals))
            path = model.path(before, actions)

        has_next = np.concatenate([np.arange(len(trial.actions))[::-1] > 0 for trial in trials])
        # Only in the first trial, whose commands are random, can the fit not have hidden the noise.
        sensing = 1 - _lasting(residuals[:, : len(trials[0].actions)]) ** 2
        shares = zip(fits, _SHARED * sensing, strict=True)
        return replace(model, posteriors=[f.correlated(design, s, has_next) for f, s in shares])

    @property
    def outline(self) -> Outline:
        return self.basis.outline

    @property
    def mean(self) -> np.ndarray:
        return torch.cat([posterior.mean for posterior in self.posteriors]).numpy()

    def path(self, states: Tensor, actions: Tensor) -> Tensor:
        """(5, n, states): the mean model's way through one step, by RK4."""
        chosen = [index for posterior in self.posteriors for index in posterior.chosen]
        weights = torch.block_diag(*(posterior.mean[:, None] for posterior in self.posteriors))

        def slope(x: Tensor) -> Tensor:
            return self.basis.values(x, actions, chosen) @ weights

        points, h = [states], self.outline.dt / (len(_BOOLE) - 1)
        while len(points) < len(_BOOLE):
            k1 = slope(points[-1])
            k2 = slope(points[-1] + h / 2 * k1)
            k3 = slope(points[-1] + h / 2 * k2)
            k4 = slope(points[-1] + h * k3)
            points.append(points[-1] + h / 6 * (k1 + k4 + 2 * (k2 + k3)))
        return torch.stack(points)

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """(n, weights): each row is a whole function, drawn from the posterior."""
        draws = [
            p.mean.numpy() + _DOUBT * rng.standard_normal((n, len(p.chosen))) @ p.root.numpy().T
            for p in self.posteriors
        ]
        return np.concatenate(draws, axis=1)

    def derivative(self) -> ca.Function:
        """(x, actions, a row of `sample`) -> dx/dt."""
        outline = self.outline
        x, u = ca.SX.sym("x", len(outline.states)), ca.SX.sym("u", len(outline.commands))
        weights = [ca.SX.sym("w", len(posterior.chosen)) for posterior in self.posteriors]
        values = [column(self.basis.symbolic(x, u, p.chosen)) for p in self.posteriors]
        return function([x, u, column(weights)], [column(list(map(ca.dot, weights, values)))])


@dataclass
class _Regression:
    """One state's change in each step, `target`, as a multiple of its `typical` change.

    A step's noise has the variance `floor` + `growth` × `activity`: fast steps are less certain.
    `design` is (basis functions, steps).
    """

    basis: Basis
    target: Tensor
    typical: Tensor
    activity: Tensor
    floor: float = 0.03
    growth: float = 0.03
    chosen: Sequence[int] = ()

    def refit(self, design: Tensor) -> tuple[Posterior, Tensor]:
        """Update the choice and the noise. Also gives the whitened leave-one-out residuals."""
        noise = self._variances()
        fit = select(design, self.target, noise, self.basis.prices, self.chosen)
        used, self.chosen = design[fit.chosen], fit.chosen
        leverage = (fit.root.T @ used).square().sum(0) / noise
        left_out = (self.target - fit.mean @ used) / (1 - leverage).clamp(min=0.1)
        self.floor, self.growth = noise_levels(left_out, self.activity)
        return self._of_derivative(fit), left_out / noise.sqrt()

    def correlated(self, design: Tensor, share: float, has_next: np.ndarray) -> Posterior:
        """The posterior if this `share` of the floor is sensor noise, which is tridiagonal.

        Two neighbouring steps share a measurement, and the policy reacts to its noise. A fit that
        takes steps as independent credits the command with that noise, and gets worse with each
        trial spent at the goal.
        """
        bands = np.stack([self._variances().numpy(), -share * self.floor / 2 * has_next])
        rows = torch.cat([design, self.target[None]]).numpy().T
        solved = lapack.dtbtrs(cholesky_banded(bands, lower=True), rows, uplo="L")[0]
        white, ones = torch.from_numpy(solved.T), torch.ones_like(self.target)
        fit = select(white[:-1], white[-1], ones, self.basis.prices, self.chosen)
        return self._of_derivative(fit)

    def _variances(self) -> Tensor:
        return self.floor + self.growth * self.activity + _LEAST_NOISE**2

    def _of_derivative(self, fit: Posterior) -> Posterior:
        size = self.basis.deviations[fit.chosen] * self.typical / self.basis.outline.dt
        return Posterior(fit.chosen, size * fit.mean, size[:, None] * fit.root)


def _lasting(residuals: Tensor) -> np.ndarray:
    """The share of each row's deviation that is surely no sensor noise, which the next residual
    would take back."""
    correlation = (residuals[:, 1:] * residuals[:, :-1]).sum(1) / residuals.square().sum(1)
    share = 1 + 2 * correlation.nan_to_num() - 4 / residuals.shape[1] ** 0.5
    return share.clamp(0, 1).sqrt().numpy()
