"""The solver against Ipopt, CasADi's interpreter and finite differences."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest

from doi_core import Policy
from doi_core.cases import Cases
from doi_core.metrics import goal_offsets
from doi_core.plant import Plant
from doi_core.variables import Command, Parameter, State
from doi_train.solver import Problem, Solver, solve

SLED = Plant(
    name="sled",
    dt=0.1,
    steps=40,
    substeps=1,
    states=(State("position", "m"), State("speed", "m/s")),
    commands=(Command("force", "N", -1, 2),),
    parameters=(Parameter.around("drag", "", 0.3, 0.5),),
    dynamics=lambda x, u, p: [x.speed, u.force - p.drag * x.speed**3],
    cost=lambda x, u, k: x.position**2 + 0.05 * u.force**2,
    starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)) * [1.5, 0.2],
    end_at_goal=True,
)
SLOW_SLED = replace(SLED, constraints=lambda x, u, p: [x.speed - 0.7, -0.7 - x.speed])
GENTLE_SLED = replace(
    SLED, cost=lambda x, u, k, p, last: SLED.cost(x, u, k) + p.drag * (u.force - last.force) ** 2
)
PROBLEMS = {
    "bounds": Problem(SLED),
    "constraint": Problem(SLOW_SLED),
    "smoothness": Problem(SLED, smoothness=3),
    "end weight": Problem(SLED, end_weight=2),
    "last command": Problem(GENTLE_SLED),
    "last command and smoothness": Problem(GENTLE_SLED, smoothness=3),
}


def ipopt(problem, case, guess=None):
    """The optimal cost and commands, by multiple shooting."""
    plant, opti = problem.plant, ca.Opti()
    x, u = (
        opti.variable(len(plant.states), plant.steps + 1),
        opti.variable(len(plant.commands), plant.steps),
    )
    p, k, (low, high) = case.parameters[0], case.knobs[0], plant.command_bounds
    opti.subject_to([x[:, 0] == case.starts[0], x[:, 1:] == plant.step(x[:, :-1], u, p)])
    opti.subject_to(opti.bounded(low[0], u, high[0]))
    last = ca.horzcat(plant.idle_command, u[:, :-1])
    cost = ca.sum2(plant.stage_cost(x[:, :-1], u, k, p, last))
    if problem.end_weight:
        cost += problem.end_weight * ca.sumsqr(x[:, -1])
    else:
        turns = (
            0 if guess is None else guess.states[0, -1] - goal_offsets(plant, guess.states[0, -1])
        )
        opti.subject_to(opti.bounded(turns - 1e-4, x[:, -1], turns + 1e-4))
    if plant.stage_constraints.numel_out():
        opti.subject_to(ca.vec(plant.stage_constraints(x[:, :-1], u, p)) <= 0)
    if problem.smoothness:
        bend = (u[:, 2:] - 2 * u[:, 1:-1] + u[:, :-2]) / plant.dt**2
        opti.subject_to(opti.bounded(-problem.smoothness, bend, problem.smoothness))
    options = {"print_level": 0, "sb": "yes"}
    if guess is not None:
        opti.set_initial(x, guess.states[0].T)
        opti.set_initial(u, guess.commands[0].T)
        options |= {"mu_init": 1e-5, "tol": 1e-5}
    opti.minimize(cost)
    opti.solver("ipopt", {"print_time": False}, options)
    solution = opti.solve()
    return solution.value(cost), solution.value(u)


@pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)
def test_same_optimum_as_ipopt(problem):
    cases = Cases.training(problem.plant, np.random.default_rng(0), 4)
    found = solve(problem, cases)
    assert found.converged.all()
    # The cost is flat in some commands, so those agree only at a precision beyond the default.
    exact = Solver(problem, precision=1e-7).solve(found.states, found.commands, cases.parameters)
    for k in range(4):
        cost, commands = ipopt(problem, cases[k : k + 1])
        assert found.costs[k] == pytest.approx(cost, rel=2e-3)
        np.testing.assert_allclose(exact.commands[k, :, 0], commands, atol=0.02)
        assert np.abs(found.commands[k, :, 0] - commands).mean() < 0.05
    if problem.smoothness:
        assert np.abs(np.diff(found.commands, 2, axis=1)).max() / 0.1**2 == pytest.approx(
            3, rel=1e-3
        )
    if problem.plant is SLOW_SLED:
        assert np.abs(found.states[..., 1]).max() == pytest.approx(0.7, abs=1e-3)


def test_gains_are_the_optimal_commands_sensitivity():
    plant = replace(SLED, dynamics=lambda x, u, p: [x.speed, u.force - p.drag * x.speed])
    starts = np.array([[0.1, 0], [0.11, 0], [0.1, 0.01]])
    found = solve(Problem(plant), Cases(starts, plant.nominal_parameters(3), np.zeros((3, 0))))
    differences = (found.commands[1:, 0, 0] - found.commands[0, 0, 0]) / 0.01
    np.testing.assert_allclose(found.gains[0, 0, 0], differences, rtol=0.02)


def test_impossible_cases_end_and_are_not_called_converged():
    starts = np.array([[1, 0], [100, 0], [0, 5], [np.nan, 0], [1e200, 1e200]])
    cases = Cases(starts, SLED.nominal_parameters(5), np.zeros((5, 0)))
    assert solve(Problem(SLOW_SLED), cases).converged.tolist() == [True] + [False] * 4


def test_a_trajectory_that_fails_is_not_called_converged():
    plant = replace(SLED, failed=lambda x: ca.fabs(x.position - 0.5) < 0.2)
    cases = Cases(np.array([[1.0, 0], [-1, 0]]), plant.nominal_parameters(2), np.zeros((2, 0)))
    assert solve(Problem(plant), cases).converged.tolist() == [False, True]


@pytest.fixture(scope="module")
def robot_solutions(thesis, cases):
    return solve(Problem(thesis), cases, Policy.load("mip-thesis"))


def test_robot_solutions_are_feasible_and_near_the_best_known(thesis, cases, robot_solutions):
    good = robot_solutions.converged
    assert good.mean() >= 0.99
    assert robot_solutions.costs[good].sum() <= 1.02 * cases.best_costs[good].sum()
    assert np.abs(goal_offsets(thesis, robot_solutions.states[good, -1])).max() <= 1e-3
    assert np.abs(robot_solutions.commands).max() <= 1
    np.testing.assert_array_equal(robot_solutions.states[:, 0], cases.starts)
    for k in np.flatnonzero(good)[::20]:
        x, u = robot_solutions.states[k].T, robot_solutions.commands[k].T
        np.testing.assert_allclose(
            thesis.step(x[:, :-1], u, cases.parameters[k]).full(), x[:, 1:], atol=1e-10
        )
        costs = thesis.stage_cost(x[:, :-1], u, 0, cases.parameters[k], u)
        assert costs.full().sum() == pytest.approx(robot_solutions.costs[k])


def test_ipopt_gains_little_on_a_robot_solution(thesis, cases, robot_solutions):
    cost, _ = ipopt(Problem(thesis), cases[:1], robot_solutions[:1])
    assert robot_solutions.costs[0] == pytest.approx(cost, rel=0.01)


def test_the_robot_is_solved_without_a_policy(thesis, cases):
    found = solve(Problem(thesis), cases[:8], starts=8)
    assert found.converged.all()
    assert found.costs.sum() <= 1.1 * cases.best_costs[:8].sum()


def test_the_robots_commands_can_be_smoothed(thesis, cases, robot_solutions):
    found = solve(Problem(thesis, smoothness=200), cases[:4], Policy.load("mip-thesis"))
    bends = [
        np.abs(np.diff(s.commands[:4], 2, axis=1)).max() / 0.01**2 for s in (found, robot_solutions)
    ]
    assert found.converged.all()
    assert bends[0] <= 200.2 < bends[1]
