"""Converged solutions per core-second: our solver beside fatrop and Ipopt, from the same guesses.

The peers get compiled functions and their build time is not counted. Each runs with several
settings, and its best counts. All three stop at the same end tolerance.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import casadi as ca
import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import read_cases
from doi_core.metrics import goal_offsets
from doi_train.solver import Problem, Solver
from doi_train.solver.decisions import TOLERANCE
from doi_train.solver.guesses import guess

CASES = Path(__file__).parents[1] / "examples" / "cases" / "mip-thesis.csv"
SETTINGS = [{"mu_init": mu, "tol": tol} for mu in (1e-1, 1e-3) for tol in (1e-1, 1e-3)]


def compiled(plant):
    """The step and the cost, with their first and second derivatives, as machine code."""
    x, u, p, _ = plant.symbols()
    options = {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O2", "-march=native"]}}
    z = ca.vertcat(x, u)
    step = ca.Function("step", [z, p], [plant.step(x, u, p)], options | {"cse": True})
    return step, ca.Function("cost", [z], [plant.nominal_cost(x, u, 0)], options)


def peer(name, plant, step, stage_cost, settings):
    """Multiple shooting, in the stage-wise order that fatrop needs."""
    nx, nu, steps = len(plant.states), len(plant.commands), plant.steps
    z, end = ca.MX.sym("z", nx + nu, steps), ca.MX.sym("end", nx)
    p = ca.MX.sym("p", len(plant.parameters))
    gaps = ca.horzcat(z[:nx, 1:], end) - step.map(steps)(z, p)
    constraints = ca.vertcat(gaps[:, 0], z[:nx, 0], ca.vec(gaps[:, 1:]), end)
    cost = ca.sum2(stage_cost.map(steps)(z))
    options = {"print_time": False, name: {"print_level": 0, "max_iter": 300, **settings}}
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
    for x, u, p in zip(states, commands, cases.parameters, strict=False):
        target = np.zeros(nx * (plant.steps + 2))
        target[nx : 2 * nx], target[-nx:] = x[0], x[-1] - goal_offsets(plant, x[-1])
        first = np.append(np.hstack([x[:-1], u]), x[-1])
        found = solver(x0=first, p=p, lbx=-bound, ubx=bound, lbg=target, ubg=target)
        feasible = np.abs(found["g"].full().ravel() - target).max() < TOLERANCE
        costs.append(float(found["f"]) if solver.stats()["success"] and feasible else np.nan)
    return np.array(costs)


def report(name, costs, best, seconds):
    good = np.isfinite(costs)
    ratio = costs[good].sum() / best[: len(costs)][good].sum() if good.any() else np.nan
    rate = good.sum() / seconds
    print(
        f"{name:<48}{good.sum():>4}/{len(costs):<4} cost {ratio:.3f} {rate:8.2f} a core-second",
        flush=True,
    )
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-cases", type=int, default=12)
    count = parser.parse_args().peer_cases
    plant = load_plant("mip-thesis")
    cases = read_cases(plant, CASES)
    variants = np.zeros(len(cases), int)
    states, commands = guess(
        plant, cases, Policy.load("mip-thesis"), variants, np.random.default_rng(0)
    )

    solver, constants, ours = Solver(Problem(plant)), np.hstack([cases.parameters, cases.knobs]), {}
    for n in (count, len(cases)):
        started = time.process_time()
        found = solver.solve(states[:n], commands[:n], constants[:n])
        seconds = time.process_time() - started
        ours[n] = report(
            "ours", np.where(found.converged, found.costs, np.nan), cases.best_costs, seconds
        )

    rates = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # CasADi writes its C files here
        functions = compiled(plant)
        for name in ("fatrop", "ipopt"):
            for settings in SETTINGS:
                rival = peer(name, plant, *functions, settings)
                started = time.process_time()
                costs = solve_with(rival, plant, cases, states[:count], commands[:count])
                seconds = time.process_time() - started
                rates.append(report(f"{name} {settings}", costs, cases.best_costs, seconds))
        del functions, rival
    for n, rate in ours.items():
        print(f"ours on {n} cases ÷ the best peer: {rate / max(rates):.0f}")


if __name__ == "__main__":
    main()
