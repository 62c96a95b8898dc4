import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import doi_train
from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.checks import checked
from doi_core.plant import named
from doi_core.simulation.simulator import Simulator
from doi_train.evaluation.optimum import optimal_costs
from doi_train.evaluation.runs import run_cases

CRANE = load_plant("crane")
FLOOR = 300 * 4 * math.log(2)


def motor_force(u, speed, radius):
    """Thesis (4.6), less the friction."""
    return 3 * 0.268 / (radius**2 * 1.35) * (radius * 40 * u - 3 * 0.263 * speed) - 0.001 * speed


def newton(_, x, u, length, radius):
    """Cart and load as free bodies, joined by a rod whose tension is a third unknown."""
    _, speed, angle, rate = x
    sin, cos = math.sin(angle), math.cos(angle)
    forces = [
        motor_force(u, speed, radius),
        3 * length * rate**2 * sin,
        -3 * 9.81 - 3 * length * rate**2 * cos,
    ]
    bodies = [[30, 0, -sin], [3, 3 * length * cos, sin], [0, 3 * length * sin, -cos]]
    acceleration, swing, _ = np.linalg.solve(bodies, forces)
    return [speed, acceleration, rate, swing]


def test_the_derivative_is_newtons():
    rng = np.random.default_rng(0)
    for x, p in zip(rng.uniform(-4, 4, (50, 4)), CRANE.sample_parameters(rng, 50), strict=True):
        u = rng.uniform(-1, 1)
        assert CRANE.derivative(x, u, p).full().ravel() == pytest.approx(newton(0, x, u, *p))


@pytest.mark.parametrize("parameters", [(0.9, 0.0239 * 0.75), (1.5, 0.0239 * 1.25)])
def test_the_simulator_follows_an_adaptive_integrator(parameters):
    state = np.array([0.5, -0.4, 2.5, 0.3])
    simulator = Simulator(CRANE, state[None], np.array([parameters]))
    for u in np.sin(np.arange(40) / 4):
        state = solve_ivp(newton, (0, 0.05), state, args=(u, *parameters), rtol=1e-9, atol=1e-9)
        state = state.y[:, -1]
        simulator.step([[u]])
    assert simulator.state[0] == pytest.approx(state, abs=1e-3)


def test_the_sketch_moves_with_the_energy_that_the_motor_gives():
    x, u, (length, radius) = np.array([0.2, 0.3, 1.1, -2.0]), 0.7, (1.3, 0.02)

    def load(x):
        p = named(CRANE.parameters, [length, radius])
        return np.array(CRANE.sketch(named(CRANE.states, x), p)[-1], float)

    def energy(x):
        step = 1e-5 * np.array([x[1], 0, x[3], 0])
        velocity = (load(x + step) - load(x - step)) / 2e-5
        return 15 * x[1] ** 2 + 1.5 * velocity @ velocity + 3 * 9.81 * load(x)[1]

    change = 1e-4 * CRANE.derivative(x, u, [length, radius]).full().ravel()
    power = (energy(x + change) - energy(x - change)) / 2e-4
    assert power == pytest.approx(motor_force(u, x[1], radius) * x[1], rel=1e-4)


def test_the_cost_is_equation_4_8():
    s, v, angle, u = 0.3, -0.2, 0.25, 0.5
    expected = s**2 + 2 - math.cos(angle) - math.exp(-(5**2) * (s**2 + angle**2) ** 2)
    expected += 4 * math.log(1 + math.exp(s * v)) + 4 * u**2
    assert float(CRANE.nominal_cost([s, v, angle, 9], u, [])) == pytest.approx(expected)
    assert CRANE.steps * float(CRANE.nominal_cost(0, 0, [])) == pytest.approx(831.8, abs=0.05)


def test_validation_starts_fill_the_thesis_box_evenly():
    starts = checked(CRANE).sample_starts(np.random.default_rng(0), 20_000, validation=True)
    quartiles = np.quantile(starts, [0, 0.25, 0.75, 1], axis=0) / [1, 0.5, math.pi, 0.3]
    assert pytest.approx(np.tile([-1, -0.5, 0.5, 1], (4, 1)), abs=0.03) == quartiles.T


def test_the_shipped_policy_is_close_to_the_optimum():
    policy, cases = Policy.load("crane"), Cases.validation(CRANE, np.random.default_rng(41), 48)
    costs = run_cases(CRANE, policy, cases).costs
    best = np.fmin(*(optimal_costs(CRANE, cases, guide) for guide in (policy, None)))
    assert 0.99 < (costs - FLOOR).sum() / (best - FLOOR).sum() <= 1.02
    assert (costs - best).max() <= 38


def test_the_shipped_policy_comes_to_rest_although_the_cost_barely_asks_for_it():
    assert doi_train.evaluate("crane", Policy.load("crane"))["arrived"] >= 0.99
