"""First guesses for the policy, found on the learned model alone.

From a random policy, gradient descent mostly ends in hanging still or in spinning past the goal.
So manoeuvres that end at rest in the goal are planned first, and a regulator that follows the
most dependable of them shows the policy what to do.
"""

import numpy as np
import torch

from doi_train.pilco.stepping import Stepper
from doi_train.solver.riccati import tracking_gains

_DURATIONS = (0.3, 0.4, 0.5)  # as shares of a trial
_GUESSES, _ITERATIONS, _MOST_KNOTS = 8, 60, 32
_AUTHORITY = 0.8  # of the command range: feedback needs the rest
# A plan's residuals, beside its effort: the miss at its end, passed limits, and size on the way.
_MISS_WEIGHT, _LIMIT_WEIGHT, _SIZE_WEIGHT = 3, 3, 0.3
_DAMPING_FACTORS = np.array([0.1, 0.3, 1, 3, 10, 30, 100, 1000])  # each iteration tries them all
_FOLLOWERS, _EFFORT, _DISTURBANCE = 64, 60.0, 0.04


def demonstrations(
    stepper: Stepper, rng: np.random.Generator, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """States and commands of the `count` cheapest regulators. One candidate has no manoeuvre."""
    outline = stepper.model.outline
    start = outline.starts(rng, 1024).mean(axis=0)
    plans = [np.zeros((0, len(outline.commands)))]
    for share in _DURATIONS:
        plans += list(_plans(stepper, start, max(2, round(share * outline.steps)), rng))
    runs = [_follow(stepper, start, plan, rng) for plan in plans]
    runs.sort(key=lambda run: run[0])
    return [(states, actions) for _, states, actions in runs[:count]]


def _plans(stepper: Stepper, start: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """The better half of some Levenberg-Marquardt descents from random commands."""
    outline = stepper.model.outline
    knots, nu = min(_MOST_KNOTS, steps), len(outline.commands)
    size, h = knots * nu, 1e-6
    spread = np.maximum(0, 1 - np.abs(np.linspace(0, knots - 1, steps)[:, None] - np.arange(knots)))

    def commands(values: np.ndarray) -> np.ndarray:
        return spread @ (_AUTHORITY * np.sin(values.reshape(-1, knots, nu)))

    def residuals(values: np.ndarray) -> np.ndarray:
        actions = commands(values)
        states = stepper(np.tile(start, (len(actions), 1)), actions)
        away = (outline.features(torch.from_numpy(states[:, -1])) - outline.goal).numpy()
        excesses, sizes = outline.excesses(states[:, :-1], actions), states / outline.scales
        parts = [_MISS_WEIGHT * away, actions / steps**0.5, _LIMIT_WEIGHT * excesses]
        parts.append(_SIZE_WEIGHT * sizes[..., outline.others] / steps**0.5)
        rows = np.hstack([part.reshape(len(actions), -1) for part in parts])
        return rows.clip(-1e3, 1e3).reshape(*values.shape[:-1], -1)

    values, damping = rng.normal(0, 0.5, (_GUESSES, size)), np.ones(_GUESSES)
    for _ in range(_ITERATIONS):
        around = residuals(values[:, None] + h * np.eye(size + 1, size))
        here, slopes = around[:, -1], ((around[:, :-1] - around[:, -1:]) / h).clip(-1e4, 1e4)
        dampings = damping[:, None] * _DAMPING_FACTORS
        curvature, gradient = slopes @ slopes.swapaxes(1, 2), slopes @ here[..., None]
        damped = curvature[:, None] + dampings[..., None, None] * np.eye(size)
        tried = values[:, None] - np.linalg.solve(damped, gradient[:, None])[..., 0]
        costs = np.square(residuals(tried)).sum(axis=2)
        best = np.arange(_GUESSES), costs.argmin(axis=1)
        better = costs[best] < np.square(here).sum(axis=1)
        values[better], damping = tried[best][better], dampings[best].clip(1e-2, 1e6)
    return commands(values[costs.min(axis=1).argsort()[: _GUESSES // 2]])


def _follow(
    stepper: Stepper, start: np.ndarray, plan: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean cost, states and commands of time-varying LQR, on models from the posterior.

    The commands are disturbed, so that the demonstration shows how to recover.
    """
    model, outline = stepper.model, stepper.model.outline
    steps = min(outline.steps, len(plan) + outline.steps // 3) if len(plan) else outline.steps
    planned = np.pad(plan, ((0, 2 * outline.steps - len(plan)), (0, 0)))
    wanted = np.zeros((len(planned), len(start)))
    if len(plan):
        wanted[: len(plan)] = stepper(start[None], plan[None])[0, :-1]
    weights = np.diag(outline.scales**-2.0), _EFFORT * np.eye(plan.shape[1])
    gains = tracking_gains(*stepper.linearise(wanted, planned), *weights)
    x, models = outline.starts(rng, _FOLLOWERS), model.sample(rng, _FOLLOWERS)
    measured, actions = [], []
    for t in range(steps):
        measured.append(x + rng.normal(0, model.sensor_noise, x.shape))
        error = measured[-1] - wanted[t]
        error[:, outline.angles] = (error[:, outline.angles] + np.pi) % (2 * np.pi) - np.pi
        actions.append(np.clip(planned[t] - error @ gains[t].T, -1, 1))
        disturbed = np.clip(actions[-1] + rng.normal(0, _DISTURBANCE, actions[-1].shape), -1, 1)
        x = stepper(x, disturbed[:, None], models)[:, 1]
    states, commands = np.array(measured), np.array(actions)
    costs = outline.cost(torch.from_numpy(states)).numpy()
    late = costs[-max(1, outline.steps // 10) :].mean(axis=0)
    kept = late <= max(0.2, np.median(late))
    total = (costs.sum(axis=0) + (outline.steps - steps) * late).mean() / outline.steps
    return total + late.mean(), np.concatenate(states[:, kept]), np.concatenate(commands[:, kept])
