"""Judging a fit on the end of the log, which it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from doi_train.identify.logs import CHANNELS, Log
from doi_train.identify.predictor import Predictor

HELD_OUT = 0.25
BLIND_STEPS = 20
_PERIOD = 50
_MUST_BE_EXPLAINED, _LEAST_EXPLAINED = ("tilt_rate", "speed"), 0.5  # of the variance
_NEGLIGIBLE = 0.001  # of the variance
_LUCK = 0.05  # the share by which two equally good files can differ in an error
_STILL = 1e-8  # a variance of which nothing counts as explained


@dataclass(frozen=True)
class Forecast:
    predicted: np.ndarray  # (steps, channels), NaN where the model was shown the measurements
    errors: np.ndarray  # (channels,) root mean square
    explained: np.ndarray  # (channels,) the share of the variance


def objections(before: Forecast, after: Forecast) -> list[str]:
    """Why a robot file that forecasts as `after` does should not replace the one of `before`."""
    as_good = after.errors <= (1 + _LUCK) * before.errors
    as_good |= after.explained >= before.explained - _NEGLIGIBLE
    reasons = []
    for k, name in enumerate(CHANNELS):
        if name in _MUST_BE_EXPLAINED and not after.explained[k] >= _LEAST_EXPLAINED:
            reasons.append(f"The result explains less than half of the variance of {name}.")
        elif not as_good[k]:
            reasons.append(f"The result forecasts {name} worse than the robot file does.")
    return reasons


def split(log: Log) -> tuple[Log, Log]:
    """The part to fit, and the part to hold out."""
    cut = round(len(log) * (1 - HELD_OUT))
    return log[:cut], log[cut:]


def forecast(
    predictor: Predictor, log: Log, parameters: np.ndarray, noises: np.ndarray
) -> Forecast:
    """Twice a second, run the model on the commands alone for `BLIND_STEPS`."""
    blind = np.arange(len(log)) % _PERIOD >= _PERIOD - BLIND_STEPS
    run = predictor.filter(replace(log, received=log.received & ~blind), parameters, noises[None])
    judged, errors = blind & log.scored, run.errors[0]
    mean_square = np.mean(errors[judged] ** 2, axis=0)
    explained = 1 - (mean_square + _STILL) / (log.measured[judged].var(axis=0) + _STILL)
    predicted = np.where(judged[:, None], log.measured - errors, np.nan)
    return Forecast(predicted, np.sqrt(mean_square), explained)
