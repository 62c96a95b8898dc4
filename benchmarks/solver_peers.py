"""Converged solutions per core-second: our solver beside fatrop and Ipopt.

All solve the same cases from the same guesses, to the same tolerance on the end state. The peers
get compiled functions, and nobody's build time counts. A looser tolerance buys any solver speed
with cost, so each of our precisions is held against the fastest peer that costs about as little.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import casadi as ca
import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import read_cases
from doi_core.metrics import goal_offsets
from doi_train.solver import Problem, Solver
from doi_train.solver.decisions import TOLERANCE
from doi_train.solver.guesses import guess

CASES = Path(__file__).parents[1] / "examples" / "cases" / "mip-thesis.csv"
# Other values of mu_init, from 1e-4 to 0.1, and tighter tolerances are slower.
PEERS = [("fatrop", {"mu_init": 1e-3, "tol": tol}) for tol in (0.1, 0.2, 0.3, 1.0)]
PEERS.append(("ipopt", {"mu_init": 1e-3, "tol": 0.1}))
PRECISIONS = 1e-4, 1e-3, 1e-2  # ours; the first is the default
SAME_COST = 1.001  # a peer may cost this many times as much as ours
REPEATS = 5  # of our solver, whose one run is too short to time


class Result(NamedTuple):
    name: str
    converged: int
    cost: float  # over the best known
    rate: float  # converged solutions a core-second


def compiled(plant):
    """The step and the cost, with their first and second derivatives, as machine code."""
    x, u, p, _ = plant.symbols()
    options = {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O3", "-march=native"]}}
    z = ca.vertcat(x, u)
    step = ca.Function("step", [z, p], [plant.step(x, u, p)], options | {"cse": True})
    return step, ca.Function("cost", [z], [plant.stage_cost(x, u, 0, 0, u)], options)


def peer(name, plant, step, stage_cost, settings):
    """Multiple shooting, in the stage-wise order that fatrop needs."""
    nx, nu, steps = len(plant.states), len(plant.commands), plant.steps
    z, end = ca.MX.sym("z", nx + nu, steps), ca.MX.sym("end", nx)
    p = ca.MX.sym("p", len(plant.parameters))
    gaps = ca.horzcat(z[:nx, 1:], end) - step.map(steps)(z, p)
    constraints = ca.vertcat(gaps[:, 0], z[:nx, 0], ca.vec(gaps[:, 1:]), end)
    cost = ca.sum2(stage_cost.map(steps)(z))
    common = {"print_level": 0, "max_iter": 300, "constr_viol_tol": TOLERANCE}
    options = {"print_time": False, name: common | settings}
    if name == "fatrop":
        options |= {"structure_detection": "auto", "equality": [True] * constraints.numel()}
    else:
        options[name] |= {"sb": "yes", "dual_inf_tol": 1e3, "compl_inf_tol": 1e-1}
    problem = {"x": ca.vertcat(ca.vec(z), end), "p": p, "f": cost, "g": constraints}
    return ca.nlpsol(name, name, problem, options)


def solve_with(solver, plant, cases, states, commands):
    """Each case's cost, or NaN. A solution counts if its defects and end state are in tolerance."""
    nx = len(plant.states)
    bound = np.append(np.tile([np.inf] * nx + [1.0, 1.0], plant.steps), [np.inf] * nx)
    costs = []
    for x, u, p in zip(states, commands, cases.parameters, strict=True):
        target = np.zeros(nx * (plant.steps + 2))
        target[nx : 2 * nx], target[-nx:] = x[0], x[-1] - goal_offsets(plant, x[-1])
        first = np.append(np.hstack([x[:-1], u]), x[-1])
        found = solver(x0=first, p=p, lbx=-bound, ubx=bound, lbg=target, ubg=target)
        feasible = np.abs(found["g"].full().ravel() - target).max() < TOLERANCE
        costs.append(float(found["f"]) if solver.stats()["success"] and feasible else np.nan)
    return np.array(costs)


def measure(name, solve, best_costs, repeats=1):
    """`solve()` gives each case's cost, or NaN."""
    started = time.process_time()
    for _ in range(repeats):
        costs = solve()
    seconds, good = (time.process_time() - started) / repeats, np.isfinite(costs)
    ratio = costs[good].sum() / best_costs[good].sum()
    result = Result(name, good.sum(), ratio, good.sum() / seconds)
    print("{:<40}{:>4} converged, cost {:.4f}, {:7.2f} a core-second".format(*result), flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=48, help="the first so many of the 200")
    plant = load_plant("mip-thesis")
    cases = read_cases(plant, CASES)[: parser.parse_args().cases]
    guide, variants = Policy.load("mip-thesis"), np.zeros(len(cases), int)
    states, commands = guess(plant, cases, guide, variants, np.random.default_rng(0))
    constants = np.hstack([cases.parameters, cases.knobs])

    def solve_ours(solver):
        found = solver.solve(states, commands, constants)
        return np.where(found.converged, found.costs, np.nan)

    ours, peers = [], []
    for precision in PRECISIONS:
        solve = partial(solve_ours, Solver(Problem(plant), precision=precision))
        ours.append(measure(f"ours, precision {precision:g}", solve, cases.best_costs, REPEATS))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # CasADi writes its C files here
        functions = compiled(plant)
        for name, settings in PEERS:
            rival = peer(name, plant, *functions, settings)
            solve = partial(solve_with, rival, plant, cases, states, commands)
            peers.append(measure(f"{name} {settings}", solve, cases.best_costs))
        del functions, rival, solve
    for our in ours:
        as_good = [result for result in peers if result.cost <= SAME_COST * our.cost]
        best = max(as_good or peers, key=lambda result: result.rate)
        print(f"{our.name}: {our.rate / best.rate:.0f} × {best.name}, at cost {best.cost:.4f}")


if __name__ == "__main__":
    main()
