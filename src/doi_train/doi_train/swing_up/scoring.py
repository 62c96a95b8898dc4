"""Judging a swing-up: both rods within 0.15 rad of upright from 5 s to 10 s, and the cart on its
track throughout."""

from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.metrics import arrivals, of_states
from doi_core.plant import Plant
from doi_train.evaluation.runs import run_cases

DEADLINE, END = 5.0, 10.0  # [s]


@dataclass(frozen=True)
class Score:
    """For each run: whether it `won`, from when the rods stayed upright [s], and ∫ u² dt."""

    won: np.ndarray
    times: np.ndarray
    efforts: np.ndarray

    @property
    def success(self) -> float:
        return float(self.won.mean())


def nominal_cases(plant: Plant, count: int, seed: int = 0) -> Cases:
    """From hanging, with each state off by up to ±0.1. No training draws these."""
    cases = Cases.validation(plant, np.random.default_rng([seed, *b"swing-up"]), count)
    return Cases(cases.starts, plant.nominal_parameters(count), cases.knobs)


def with_parameter_error(plant: Plant, cases: Cases, spread: float, seed: int = 0) -> Cases:
    """Each mass and length uniform within ± `spread`, a fraction, of its nominal value."""
    rng = np.random.default_rng([seed, *b"parameters"])
    uncertain = [p for p in plant.parameters if p.high > p.low]
    values = {p.name: p.nominal * (1 + spread * rng.uniform(-1, 1, len(cases))) for p in uncertain}
    return cases.with_values(plant, values)


def score(plant: Plant, controller: Controller, cases: Cases, seed: int = 0) -> Score:
    steps = round(END / plant.dt)
    runs = run_cases(plant, controller, cases, steps=steps, keep=len(cases), seed=seed)
    return score_runs(plant, runs.states, runs.commands)


def score_runs(plant: Plant, states: np.ndarray, commands: np.ndarray) -> Score:
    """Of runs with `states` (n, steps + 1, states) and `commands` (n, steps, 1)."""
    rows = states.reshape(-1, states.shape[-1])
    upright = arrivals(plant, rows).reshape(len(states), -1)
    off_track = of_states(plant, plant.failed, rows).reshape(len(states), -1) != 0
    times = plant.dt * ((~upright) * np.arange(1, upright.shape[1] + 1)).max(axis=1)
    won = (times <= DEADLINE + 1e-9) & ~off_track.any(axis=1) & np.isfinite(states).all(axis=(1, 2))
    return Score(won, times, plant.dt * np.square(commands).sum(axis=(1, 2)))
