"""Steps a second for 1 and 10,000 robots, and the time to solve 10 and 10,000 cases."""

import resource
import time

import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.simulation.simulator import Simulator
from doi_train.solver import Problem, solve
from doi_train.solver.ilqr import kernels

rng = np.random.default_rng(2024)
for name in ("mip-thesis", "mip"):
    plant = load_plant(name)
    for count, steps in ((1, 20_000), (10_000, 500)):
        cases = Cases.training(plant, rng, count)
        simulator, commands = Simulator(plant, cases.starts, cases.parameters), np.zeros((count, 2))
        started = time.perf_counter()
        for _ in range(steps):
            simulator.step(commands)
        rate = count * steps / (time.perf_counter() - started)
        print(f"{name}, {count} robots, one core: {rate:,.0f} steps/s")

problem, guide = Problem(load_plant("mip-thesis")), Policy.load("mip-thesis")
kernels(problem)
for count in (10, 1000, 10_000):
    cases, started = Cases.validation(problem.plant, rng, count), time.perf_counter()
    converged = solve(problem, cases, guide).converged.mean()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count} cases: {seconds:.2f} s, {converged:.2%} converged, {peak:.0f} MB")
