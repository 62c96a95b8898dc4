"""Gaussian processes for the time derivative of each state, fitted to steps.

A derivative has a far simpler form than a whole step, and that a position integrates a speed
is found like any other term. A step is the integral of the derivative along the path between two
samples, so it is linear in the weights; the path comes from the model of the pass before.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np
import torch
from scipy.linalg import cholesky_banded, lapack
from torch import Tensor

from doi_core.compiled import function
from doi_core.plant import column
from doi_train.pilco.basis import Basis
from doi_train.pilco.selection import Posterior, noise_levels, select
from doi_train.pilco.task import Task, Trial, transitions

_PASSES = 6
_BOOLE = torch.tensor([7, 32, 12, 32, 7], dtype=torch.float64) / 90
_DOUBT = 4.0  # widens the posterior, which knows nothing of the basis functions left out
_SHARED = 0.97  # of a measurement's variance; with all of it, errors of the model would add up
_LEAST_NOISE = 1e-3  # of a typical step: exact sensors must not make the model certain


@dataclass(frozen=True)
class SparseModel:
    """One posterior for each state. The noises are deviations, in a slow step."""

    basis: Basis
    posteriors: list[Posterior]
    sensor_noise: np.ndarray
    process_noise: np.ndarray

    @classmethod
    def fit(cls, task: Task, trials: Sequence[Trial]) -> "SparseModel":
        before, units, after = transitions(trials)
        basis, changes = Basis(task, before, units), (after - before).T
        typical = changes.square().mean(1).sqrt().clamp(min=1e-9)
        activity = (changes / typical[:, None]).square().mean(0).square()
        targets = changes / typical[:, None]
        levels, chosen = [(0.03, 0.03)] * len(changes), [list[int]() for _ in changes]
        shares = torch.linspace(0, 1, len(_BOOLE), dtype=torch.float64)[:, None, None]
        path = before.expand(len(shares), -1, -1)

        def in_units(k: int, fit: Posterior) -> Posterior:
            size = basis.deviations[fit.chosen] * typical[k] / task.dt
            return Posterior(fit.chosen, size * fit.mean, size[:, None] * fit.root)

        def variances(k: int) -> Tensor:
            return levels[k][0] + levels[k][1] * activity + _LEAST_NOISE**2

        for _ in range(_PASSES):
            path = path + shares * (after - path[-1])
            design = basis.averages(path, units, _BOOLE) * basis.deviations[:, None]
            posteriors, residuals = [], []
            for k, target in enumerate(targets):
                noise = variances(k)
                fit = select(design, target, noise, basis.prices, chosen[k])
                used = design[fit.chosen]
                leverage = (fit.root.T @ used).square().sum(0) / noise
                left_out = (target - fit.mean @ used) / (1 - leverage).clamp(min=0.1)
                levels[k], chosen[k] = noise_levels(left_out, activity), fit.chosen
                residuals.append(left_out / noise.sqrt())
                posteriors.append(in_units(k, fit))
            # A step's residual holds the noise of two measurements, if it holds nothing else.
            sensed = np.sqrt([floor / 2 for floor, _ in levels]) * typical.numpy()
            lasting = _lasting(torch.stack(residuals))
            path = cls(basis, posteriors, sensed, sensed * lasting).path(before, units)

        has_next = np.concatenate([np.arange(len(trial.units))[::-1] > 0 for trial in trials])
        # Only in the first trial, whose commands are random, can the fit not have hidden the noise.
        sensing = 1 - _lasting(torch.stack(residuals)[:, : len(trials[0].units)]) ** 2
        for k, target in enumerate(targets):
            shared = _SHARED * sensing[k] * levels[k][0] / 2 * has_next
            white = _whitened(torch.cat([design, target[None]]), variances(k), -shared)
            fit = select(white[:-1], white[-1], torch.ones_like(target), basis.prices, chosen[k])
            posteriors[k] = in_units(k, fit)
        return cls(basis, posteriors, sensed, sensed * lasting)

    @property
    def task(self) -> Task:
        return self.basis.task

    @property
    def mean(self) -> np.ndarray:
        return torch.cat([posterior.mean for posterior in self.posteriors]).numpy()

    def path(self, states: Tensor, units: Tensor) -> Tensor:
        """(5, n, states): the mean model's way through one step, by RK4."""
        chosen = [index for posterior in self.posteriors for index in posterior.chosen]
        weights = torch.block_diag(*(posterior.mean[:, None] for posterior in self.posteriors))

        def slope(x: Tensor) -> Tensor:
            return self.basis.values(x, units, chosen) @ weights

        points, h = [states], self.task.dt / (len(_BOOLE) - 1)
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
        """(x, unit commands, a row of `sample`) -> dx/dt."""
        task = self.task
        x, u = ca.SX.sym("x", len(task.states)), ca.SX.sym("u", len(task.commands))
        weights = [ca.SX.sym("w", len(posterior.chosen)) for posterior in self.posteriors]
        values = [column(self.basis.symbolic(x, u, p.chosen)) for p in self.posteriors]
        return function([x, u, column(weights)], [column(list(map(ca.dot, weights, values)))])


def _whitened(rows: Tensor, variances: Tensor, with_next: np.ndarray) -> Tensor:
    """Rows (n, steps), filtered so that noise of this tridiagonal covariance becomes white.

    Two neighbouring steps share a measurement, and the policy reacts to its noise. A fit that takes
    steps as independent credits the command with that noise, and gets worse with each trial spent
    at the goal.
    """
    root = cholesky_banded(np.stack([variances.numpy(), with_next]), lower=True)
    return torch.from_numpy(lapack.dtbtrs(root, rows.numpy().T, uplo="L")[0].T)


def _lasting(residuals: Tensor) -> np.ndarray:
    """The share of each row's deviation that is surely no sensor noise, which the next residual
    would take back."""
    correlation = (residuals[:, 1:] * residuals[:, :-1]).sum(1) / residuals.square().sum(1)
    share = 1 + 2 * correlation.nan_to_num() - 4 / residuals.shape[1] ** 0.5
    return share.clamp(0, 1).sqrt().numpy()
