"""The optimal swing-up, for the cost J = ∫ (|y|² + α u²) dt + β |y(T)|²."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from doi_core.errors import InputError
from doi_core.plant import Named, Plant
from doi_core.plants.double_pendulum import ALPHA, BETA, HANGING
from doi_core.simulation.simulator import Simulator
from doi_core.variables import Parameter
from doi_train.jobs import run_jobs
from doi_train.solver import Problem, Solutions, Solver

DURATION = 4.0  # [s]
_RANGES = {"alpha": (1e-6, 1e6), "beta": (1e-6, 1e9), "duration": (1, 20)}
_AUTHORITY = 0.8  # of the command range: feedback needs the rest
_GUESSES, _ITERATIONS = 32, 300
_NEAR = 0.15  # of each state: an end from which a linear regulator can take over


@dataclass(frozen=True)
class Trajectory:
    """`states` is (steps + 1, states) and `commands` (steps, 1). `cost` is J."""

    states: np.ndarray
    commands: np.ndarray
    cost: float


def swing_up(
    plant: Plant,
    alpha: float = ALPHA,
    beta: float = BETA,
    duration: float = DURATION,
    seed: int = 0,
) -> Trajectory:
    """The cheapest of several local optima that end upright, from hanging at nominal parameters."""
    for (name, (low, high)), value in zip(_RANGES.items(), (alpha, beta, duration), strict=True):
        if not low <= value <= high:
            raise InputError(f"{name} is {value:g}. Use a number from {low:g} to {high:g}.")
    ideal = replace(
        plant.ideal,
        steps=round(duration / plant.dt),
        states=tuple(replace(state, angle=False) for state in plant.states),
        commands=tuple(
            replace(c, low=_AUTHORITY * c.low, high=_AUTHORITY * c.high) for c in plant.commands
        ),
        knobs=(Parameter("alpha", "", ALPHA, ALPHA, ALPHA),),
        cost=_stage_cost,
    )
    found = _solve(Problem(ideal, end_weight=beta / plant.dt), alpha, np.random.default_rng(seed))
    ends, costs = found.states[:, -1], plant.dt * found.costs
    usable = found.converged & (np.abs(ends).max(axis=1) < _NEAR)
    if not usable.any():
        raise InputError(
            f"No optimum for alpha = {alpha:g} and beta = {beta:g} ends upright within"
            f" {duration:g} s. Raise beta, or lower alpha."
        )
    best = np.where(usable, costs, np.inf).argmin()
    return Trajectory(found.states[best], found.commands[best], float(costs[best]))


def _solve(problem: Problem, alpha: float, rng: np.random.Generator) -> Solutions:
    """One optimum for each guess, in two halves side by side."""
    plant, found = problem.plant, Solutions.empty(problem, _GUESSES)
    constants = np.column_stack([plant.nominal_parameters(_GUESSES), np.full(_GUESSES, alpha)])
    inputs = *_guesses(plant, rng), constants

    def work(job: tuple[Solver, np.ndarray]) -> None:
        solver, rows = job
        found[rows] = solver.solve(*(array[rows] for array in inputs))

    jobs = [(Solver(problem, _ITERATIONS), rows) for rows in np.split(np.arange(_GUESSES), 2)]
    list(run_jobs(work, jobs, None))
    return found


def _stage_cost(y: Named, u: Named, k: Named) -> Any:
    return sum(value**2 for value in vars(y).values()) + k.alpha * u.acceleration**2


def _guesses(plant: Plant, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rollouts that rock the cart near the rods' own frequencies.

    The angles in J do not wrap, so in some the outer rod starts at -π and rises the other way.
    """
    times = plant.dt * (np.arange(plant.steps) + 0.5)
    waves = np.cos(rng.uniform(2, 8, (_GUESSES, 1, 3)) * times[:, None])
    commands = np.clip(waves @ rng.normal(0, 3, (_GUESSES, 3, 1)), *plant.command_bounds)
    starts = np.tile(HANGING, (_GUESSES, 1))
    starts[::2, 2] = -math.pi
    simulator, states = Simulator(plant, starts, plant.nominal_parameters(_GUESSES)), [starts]
    for step in range(plant.steps):
        simulator.step(commands[:, step])
        states.append(simulator.state)
    return np.stack(states, axis=1), commands
