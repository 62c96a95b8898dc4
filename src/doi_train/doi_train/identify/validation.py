"""Judging a fit on the end of the log, which it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from doi_train.identify.logs import Log
from doi_train.identify.predictor import Predictor

HELD_OUT = 0.25
BLIND_STEPS = 20
_PERIOD = 50
_STILL = 1e-8  # a variance of which nothing counts as explained


@dataclass(frozen=True)
class Forecast:
    predicted: np.ndarray  # (steps, channels), NaN where the model was shown the measurements
    errors: np.ndarray  # (channels,) root mean square
    explained: np.ndarray  # (channels,) the share of the variance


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
