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
_FOLLOWERS, _EFFORT, _DISTURBANCE = 64, 60.0, 0.04


def demonstrations(
    stepper: Stepper, rng: np.random.Generator, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """States and commands of the `count` cheapest regulators. One candidate has no manoeuvre."""
    task = stepper.model.task
    start = task.starts(rng, 1024).mean(axis=0)
    plans = [np.zeros((0, len(task.commands)))]
    for share in _DURATIONS:
        plans += list(_plans(stepper, start, max(2, round(share * task.steps)), rng))
    runs = [_follow(stepper, start, plan, rng) for plan in plans]
    runs.sort(key=lambda run: run[0])
    return [(states, units) for _, states, units in runs[:count]]


def _plans(stepper: Stepper, start: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """The better half of some Levenberg-Marquardt descents from random commands."""
    task = stepper.model.task
    knots, nu = min(_MOST_KNOTS, steps), len(task.commands)
    size, h = knots * nu, 1e-6
    spread = np.maximum(0, 1 - np.abs(np.linspace(0, knots - 1, steps)[:, None] - np.arange(knots)))

    def commands(values: np.ndarray) -> np.ndarray:
        return spread @ (_AUTHORITY * np.sin(values.reshape(-1, knots, nu)))

    def residuals(values: np.ndarray) -> np.ndarray:
        units = commands(values)
        states = stepper(np.tile(start, (len(units), 1)), units)
        away = (task.features(torch.from_numpy(states[:, -1])) - task.goal).numpy()
        parts = [3 * away, units / steps**0.5, 3 * task.excesses(states[:, :-1], units)]
        parts.append(0.3 * (states / task.scales)[..., task.others] / steps**0.5)
        rows = np.hstack([part.reshape(len(units), -1) for part in parts])
        return rows.clip(-1e3, 1e3).reshape(*values.shape[:-1], -1)

    values, damping = rng.normal(0, 0.5, (_GUESSES, size)), np.ones(_GUESSES)
    factors, guesses = np.array([0.1, 0.3, 1, 3, 10, 30, 100, 1000]), np.arange(_GUESSES)
    for _ in range(_ITERATIONS):
        around = residuals(values[:, None] + h * np.eye(size + 1, size))
        here, slopes = around[:, -1], ((around[:, :-1] - around[:, -1:]) / h).clip(-1e4, 1e4)
        dampings = damping[:, None] * factors
        curvature, gradient = slopes @ slopes.swapaxes(1, 2), slopes @ here[..., None]
        damped = curvature[:, None] + dampings[..., None, None] * np.eye(size)
        tried = values[:, None] - np.linalg.solve(damped, gradient[:, None])[..., 0]
        costs = np.square(residuals(tried)).sum(axis=2)
        best = guesses, costs.argmin(axis=1)
        better = costs[best] < np.square(here).sum(axis=1)
        values[better], damping = tried[best][better], dampings[best].clip(1e-2, 1e6)
    return commands(values[costs.min(axis=1).argsort()[: _GUESSES // 2]])


def _follow(
    stepper: Stepper, start: np.ndarray, plan: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean cost, states and commands of time-varying LQR, on models from the posterior.

    The commands are disturbed, so that the demonstration shows how to recover.
    """
    model, task = stepper.model, stepper.model.task
    steps = min(task.steps, len(plan) + task.steps // 3) if len(plan) else task.steps
    planned = np.pad(plan, ((0, 2 * task.steps - len(plan)), (0, 0)))
    wanted = np.zeros((len(planned), len(start)))
    if len(plan):
        wanted[: len(plan)] = stepper(start[None], plan[None])[0, :-1]
    weights = np.diag(task.scales**-2.0), _EFFORT * np.eye(plan.shape[1])
    gains = tracking_gains(*stepper.linearise(wanted, planned), *weights)
    x, models, seen, units = task.starts(rng, _FOLLOWERS), model.sample(rng, _FOLLOWERS), [], []
    for t in range(steps):
        seen.append(x + rng.normal(0, model.sensor_noise, x.shape))
        error = seen[-1] - wanted[t]
        error[:, task.angles] = (error[:, task.angles] + np.pi) % (2 * np.pi) - np.pi
        units.append(np.clip(planned[t] - error @ gains[t].T, -1, 1))
        disturbed = np.clip(units[-1] + rng.normal(0, _DISTURBANCE, units[-1].shape), -1, 1)
        x = stepper(x, disturbed[:, None], models)[:, 1]
    states, commands = np.array(seen), np.array(units)
    costs = task.cost(torch.from_numpy(states)).numpy()
    late = costs[-max(1, task.steps // 10) :].mean(axis=0)
    kept = late <= max(0.2, np.median(late))
    total = (costs.sum(axis=0) + (task.steps - steps) * late).mean() / task.steps
    return total + late.mean(), np.concatenate(states[:, kept]), np.concatenate(commands[:, kept])
