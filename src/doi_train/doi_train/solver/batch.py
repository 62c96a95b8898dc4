"""Solving many cases: several starts each, more for those that fail, here or on a cluster."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.policy import Policy
from doi_train.jobs import run_jobs
from doi_train.progress import Progress, silent
from doi_train.solver.arrival import mend
from doi_train.solver.guesses import guess
from doi_train.solver.ilqr import Solver, kernels
from doi_train.solver.problem import Problem
from doi_train.solver.solutions import Solutions

_JOB_SOLVES = 256


@dataclass(frozen=True)
class _Job:
    problem: Problem
    cases: Cases
    guide: Policy | None
    starts: int
    retries: int
    max_iterations: int
    seed: tuple[int, int]

    def run(self) -> Solutions:
        rng, plant = np.random.default_rng(self.seed), self.problem.plant
        solver = Solver(self.problem, self.max_iterations)
        best = Solutions.empty(self.problem, len(self.cases))
        unsolved, first = np.arange(len(self.cases)), 0
        for count in [self.starts] + [4] * self.retries:
            rows, variants = (
                np.repeat(unsolved, count),
                np.tile(first + np.arange(count), len(unsolved)),
            )
            cases = self.cases[rows]
            guessed = guess(plant, cases, self.guide, variants, rng)
            mend(plant, cases, *guessed, rng)
            found = solver.solve(*guessed, np.hstack([cases.parameters, cases.knobs]))
            ranks = np.where(found.converged, found.costs, np.inf).reshape(-1, count)
            best[unsolved] = found[ranks.argmin(axis=1) + count * np.arange(len(unsolved))]
            unsolved, first = np.flatnonzero(~best.converged), first + count
            if not len(unsolved):
                break
        return best


def solve(
    problem: Problem,
    cases: Cases,
    guide: Policy | None = None,
    *,
    starts: int = 1,
    retries: int = 2,
    max_iterations: int = 300,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Solutions:
    """The cheapest converged trajectory of `starts` solves for each case.

    Guesses are rollouts of `guide`, or of a linear regulator. A case without a converged solve
    gets four more, up to `retries` times. The result does not depend on the executor.
    """
    size = max(1, min(_JOB_SOLVES // starts, max(-(-len(cases) // 2), 32 // starts)))
    jobs = [
        _Job(problem, chunk, guide, starts, retries, max_iterations, (seed, index))
        for index, chunk in enumerate(cases.chunks(size))
    ]
    kernels(problem)  # errors in the plant show here, and threads find the kernels ready
    result = Solutions.empty(problem, len(cases))
    for index, found in enumerate(run_jobs(_Job.run, jobs, executor)):
        result[index * size : (index + 1) * size] = found
        progress(len(found.costs))
    return result
