"""Fitting the plant's parameters to a log, by the least prediction error."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares, minimize

from doi_core.plant import Plant
from doi_train.identify.logs import CHANNELS, Log
from doi_train.identify.predictor import NOISES, Predictor
from doi_train.identify.uncertainty import half_widths
from doi_train.identify.unknowns import FIXED, UNKNOWNS, Unknown
from doi_train.progress import Progress, silent

ROUNDS = 4
_OUTLIER = 2.5  # standard deviations from which an error counts less, as after a lost command
_TAILS = 4  # degrees of freedom of the Student distribution that the noise is fitted with
_STEP, _NOISE_STEP = 1e-4, 0.01  # of finite differences, in scaled values and in log noise
_LEAST_SIZE = 0.3  # of the file's value, so that a friction of nearly zero can be determined
_LAGS = 0.002, 0.007, 0.014, 0.03  # [s] to start from
_NEAR_BOUND = 0.02  # a value within this share of a bound is taken to lie on it
_NOTICEABLE = 0.02  # the share by which the loss must grow for a value to matter
_LOST = 1e3  # stands for the error of a model that has blown up
_DELAY, _LAG = ([u.name for u in UNKNOWNS].index(name) for name in ("delay", "motor_lag"))


@dataclass(frozen=True)
class Estimate:
    """`value` ± `width`, in SI units. It is `stranded` if the log pulls it to a bound of the
    search, and so asks for a value that this robot cannot have."""

    unknown: Unknown
    value: float
    width: float
    determined: bool
    stranded: bool


@dataclass(frozen=True)
class Fit:
    estimates: tuple[Estimate, ...]
    noises: np.ndarray


def fit(plant: Plant, predictor: Predictor, log: Log, progress: Progress = silent) -> Fit:
    """Fit the noise and the parameters in turn: a filter that assumes the wrong noise is biased."""
    search = _Search(plant, predictor, log)
    search.scan_delay()
    for number in range(ROUNDS):
        if number:
            search.fit_noise()
        search.values = search.descend_from_each_lag() if number == 2 else search.descend()[1]
        progress(1)
    return Fit(search.estimates(), search.noises)


class _Search:
    """`values` holds the unknowns, then the fixed parameters, each divided by its scale."""

    def __init__(self, plant: Plant, predictor: Predictor, log: Log) -> None:
        self._predictor, self._log = predictor, log
        names = [parameter.name for parameter in plant.parameters]
        self._columns = [names.index(name) for name in (*(u.name for u in UNKNOWNS), *FIXED)]
        self._row = plant.nominal_parameters()[0]
        chosen = [plant.parameters[column] for column in self._columns]

        # A file may claim no friction at all, which gives no scale.
        least = {"friction": 0.05 * self._row[names.index("stall_torque")]}
        spans = {u.name: u.bounds[1] for u in UNKNOWNS if not u.relative}
        self._scales = np.array(
            [spans.get(p.name, max(p.nominal, least.get(p.name, 0))) for p in chosen]
        )
        self._ranges = [max(p.high - p.nominal, p.nominal - p.low) for p in chosen] / self._scales
        bounds = [np.divide(u.bounds, spans.get(u.name, 1)) for u in UNKNOWNS]
        self._low, self._high = np.transpose(bounds + [np.array([0, np.inf])] * len(FIXED))
        self._free = np.arange(len(chosen)) < len(UNKNOWNS)
        self.values = np.clip(self._row[self._columns] / self._scales, self._low, self._high)
        self.noises = np.array([guess for guess, _, _ in NOISES.values()])
        self._refilter()

    def rows(self, values: np.ndarray) -> np.ndarray:
        rows = np.tile(self._row, (len(values), 1))
        rows[:, self._columns] = values * self._scales
        return rows

    def scan_delay(self) -> None:
        candidates = np.tile(self.values, (16, 1))
        candidates[:, _DELAY] = np.linspace(0.02, 0.98, len(candidates))
        self.values = candidates[np.log1p(self._residuals(candidates) ** 2).sum(axis=1).argmin()]
        self._refilter()

    def fit_noise(self) -> None:
        row, scored = self.rows(self.values[None])[0], self._log.scored

        def unlikelihood(logs: np.ndarray) -> tuple[float, np.ndarray]:
            trials = np.exp(logs + _NOISE_STEP * np.eye(len(logs) + 1, len(logs), -1))
            run = self._predictor.filter(self._log, row, trials)
            spread = -np.log(np.diagonal(run.whiteners, axis1=2, axis2=3)).sum(axis=-1)
            terms = spread + (_TAILS + len(CHANNELS)) / 2 * np.log1p(run.surprises / _TAILS)
            means = np.nan_to_num(terms[:, scored], nan=_LOST).mean(axis=1)
            return means[0], (means[1:] - means[0]) / _NOISE_STEP

        bounds = np.log([limits for _, *limits in NOISES.values()])
        options = {"maxfun": 8, "maxls": 4, "gtol": 0.01}
        start = np.log(self.noises)
        found = minimize(unlikelihood, start, jac=True, bounds=bounds, options=options)
        self.noises = np.exp(found.x)
        self._refilter()

    def descend(self, start: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        """The cost and the values of the closest optimum."""
        values = np.clip(self.values if start is None else start, self._low, self._high)
        free = self._free

        def whole(part: np.ndarray) -> np.ndarray:
            values[free] = part
            return values

        found = least_squares(
            lambda part: self._residuals(whole(part)[None])[0],
            values[free],
            lambda part: self._linearise(whole(part), free)[1],
            (self._low[free], self._high[free]),
            loss="cauchy",
            f_scale=_OUTLIER,
            ftol=1e-4,
            max_nfev=15,
        )
        return found.cost, whole(found.x)

    def descend_from_each_lag(self) -> np.ndarray:
        """Lag can stand in for delay, which makes for several optima of about the same sum."""
        lag, delay = self._scales[[_LAG, _DELAY]]
        total = self.values[_LAG] * lag + self.values[_DELAY] * delay
        starts = np.tile(self.values, (len(_LAGS), 1))
        starts[:, _LAG], starts[:, _DELAY] = _LAGS / lag, (total - np.array(_LAGS)) / delay
        optima = [self.descend(start) for start in (self.values, *starts) if start[_DELAY] >= 0]
        return min(optima, key=lambda optimum: optimum[0])[1]

    def estimates(self) -> tuple[Estimate, ...]:
        residuals, jacobian = self._linearise(self.values, np.ones_like(self._free))
        widths = half_widths(residuals, jacobian, _OUTLIER, self._free, self._ranges)
        # Zero is no bound of the search: a robot may well have no lag or no dead band.
        lowest = np.where(self._low == 0, -np.inf, self._low + _NEAR_BOUND * np.abs(self._low))
        on_bound = (self.values <= lowest) | (self.values >= (1 - _NEAR_BOUND) * self._high)
        estimates = []
        for k, unknown in enumerate(UNKNOWNS):
            scale, value = self._scales[k], self._scales[k] * self.values[k]
            size = max(value, scale * _LEAST_SIZE) if unknown.relative else 1.0
            width = math.hypot(widths[k] * scale, unknown.floor * size)
            determined = width <= unknown.useful * size and not on_bound[k]
            estimates.append(
                Estimate(unknown, value, width, determined, on_bound[k] and self._matters(k))
            )
        return tuple(estimates)

    def _matters(self, k: int) -> bool:
        """Whether the log fits worse with the file's value for this unknown.

        One that the log says nothing of, as the yaw inertia without turns, may drift anywhere.
        """
        both = np.tile(self.values, (2, 1))
        both[1, k] = self._row[self._columns[k]] / self._scales[k]
        fitted, restored = np.log1p((self._residuals(both) / _OUTLIER) ** 2).sum(axis=1)
        return restored > (1 + _NOTICEABLE) * fitted

    def _refilter(self) -> None:
        row = self.rows(self.values[None])[0]
        self._filtered = self._predictor.filter(self._log, row, self.noises[None])

    def _residuals(self, values: np.ndarray) -> np.ndarray:
        errors = self._predictor.residuals(self._log, self._filtered, self.rows(values))
        errors = errors[:, self._log.scored].reshape(len(values), -1)
        return np.fmax(np.fmin(errors, _LOST), -_LOST)

    def _linearise(self, values: np.ndarray, varied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = np.where(values + _STEP > self._high, -_STEP, _STEP)
        residuals = self._residuals(np.vstack([values, (values + np.diag(steps))[varied]]))
        return residuals[0], (residuals[1:] - residuals[0]).T / steps[varied]
