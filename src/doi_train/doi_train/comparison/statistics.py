"""Estimates with 95% confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from doi_core.report import number

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if not math.isfinite(self.low + self.high):
            return number(self.value, spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def ratio_interval(numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
    """The ratio of two means, with a bootstrap that keeps each case's pair together."""
    with np.errstate(all="ignore"):
        value = float(numerators.sum() / denominators.sum())
    if len(numerators) < 2 or not math.isfinite(value):
        return Estimate(value, math.nan, math.nan)
    rng, n = np.random.default_rng(0), len(numerators)
    samples = (rng.integers(n, size=n) for _ in range(_RESAMPLES))
    ratios = [numerators[rows].sum() / denominators[rows].sum() for rows in samples]
    return Estimate(value, *np.quantile(ratios, [0.025, 0.975]))


def mean_interval(values: np.ndarray) -> Estimate:
    return ratio_interval(values, np.ones(len(values)))


def share_interval(hits: np.ndarray) -> Estimate:
    """Wilson's interval, which also holds at 0% and 100%."""
    test = stats.binomtest(int(np.count_nonzero(hits)), len(hits))
    return Estimate(test.statistic, *test.proportion_ci(method="wilson"))
