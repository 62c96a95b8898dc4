"""Mending guesses that do not come to rest at the goal.

Iterative LQR keeps the outline of its guess. If that spins, or falls off the top and swings up
again, so does the optimum that it finds. With little time to reach the goal there is no room for
that. So such a guess is solved over several short horizons, and the cheapest of those solutions,
followed by rest at the goal, takes its place.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import evaluate
from doi_core.metrics import goal_offsets, judge
from doi_core.plant import Plant
from doi_train.solver.guesses import rocking
from doi_train.solver.ilqr import Solver
from doi_train.solver.problem import Problem

_HORIZONS = 0.15, 0.25, 0.35, 0.5, 0.7  # as shares of the plant's
_LAST_RESORT = 0.9  # for guesses that none of those brings to the goal
_RESTING = 0.1  # the last part of the horizon, which a good guess spends near the goal
_FAILURE = 1e12  # added to the cost of a trajectory that fails
_ITERATIONS, _PRECISION = 80, 1e-3
# Distances from the goal: the largest of any state, in its scale.
_AT_GOAL, _NEAR, _FAR = 0.02, 1.0, 2.5


def mend(
    plant: Plant, cases: Cases, states: np.ndarray, commands: np.ndarray, rng: np.random.Generator
) -> None:
    """Replace those guesses, states (n, T + 1, nx) and commands (n, T, nu), that need it."""
    distances = _distances(plant, states)
    has_arrived = np.logical_or.accumulate(distances < _NEAR, axis=1)
    leaves = (has_arrived & (distances > _FAR)).any(axis=1)
    rests = (distances[:, -math.ceil(_RESTING * plant.steps) :] < _NEAR).all(axis=1)
    lost = np.flatnonzero(leaves | ~rests)
    if not len(lost):
        return
    cases = cases[lost]
    guided, rocked = (states[lost], commands[lost]), rocking(plant, cases, rng)
    guide_is_cheaper = _costs_so_far(plant, cases, *guided) <= _costs_so_far(plant, cases, *rocked)

    def outline(rows: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The beginning of the guess, unless rocking gently does better."""
        keep = guide_is_cheaper[rows, steps - 1, None, None]
        x, u = (np.where(keep, a[rows], b[rows]) for a, b in zip(guided, rocked, strict=True))
        return x[:, : steps + 1], u[:, :steps]

    everyone, least = np.arange(len(lost)), np.full(len(lost), _FAILURE)
    states[lost], commands[lost] = outline(everyone, plant.steps)
    for share in (*_HORIZONS, _LAST_RESORT):
        rows = everyone if share in _HORIZONS else np.flatnonzero(least == _FAILURE)
        if not len(rows):
            break
        steps = max(1, round(share * plant.steps))
        solver = Solver(_pinned(Problem(plant)), _ITERATIONS, _PRECISION, steps=steps)
        found = solver.solve(
            *outline(rows, steps), np.hstack([cases.parameters, cases.knobs])[rows]
        )
        x, u = _then_rest(plant, found.states, found.commands)
        costs = _costs_so_far(plant, cases[rows], x, u)[:, -1]
        better = (_distances(plant, found.states[:, -1]) < _AT_GOAL) & (costs < least[rows])
        least[rows[better]] = costs[better]
        states[lost[rows[better]]], commands[lost[rows[better]]] = x[better], u[better]


@functools.lru_cache(16)
def _pinned(problem: Problem) -> Problem:
    return Problem(replace(problem.plant, end_at_goal=True))


def _distances(plant: Plant, states: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # a rollout may have blown up
        offsets = np.abs(goal_offsets(plant, states)) / plant.state_scales
    return np.nan_to_num(offsets, nan=np.inf).max(axis=-1)


def _then_rest(
    plant: Plant, states: np.ndarray, commands: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Trajectories lengthened to the plant's horizon, by idling at the goal that is nearest."""
    n, steps = len(states), plant.steps - commands.shape[1]
    with np.errstate(invalid="ignore"):
        goals = states[:, -1:] - goal_offsets(plant, states[:, -1:])
    idle = np.tile(plant.idle_command, (n, steps, 1))
    return np.hstack([states, goals.repeat(steps, axis=1)]), np.hstack([commands, idle])


def _costs_so_far(
    plant: Plant, cases: Cases, states: np.ndarray, commands: np.ndarray
) -> np.ndarray:
    """(n, T): the cost up to each step, with `_FAILURE` from a failure on."""
    n, steps = commands.shape[:2]
    last = np.hstack([np.tile(plant.idle_command, (n, 1, 1)), commands[:, :-1]])
    x, u, last = (array.reshape(n * steps, -1) for array in (states[:, :-1], commands, last))
    k, p = (array.repeat(steps, axis=0) for array in (cases.knobs, cases.parameters))
    costs, failed, *_ = evaluate(judge(plant), x, u, k, p, last)
    costs = np.fmin(costs, _FAILURE).reshape(n, steps).cumsum(axis=1)  # NaN counts as failing
    return costs + _FAILURE * np.logical_or.accumulate(failed.reshape(n, steps) != 0, axis=1)
