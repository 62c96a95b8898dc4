"""The pendulums against Lagrange's equations, derived here from where the masses are."""

import casadi as ca
import numpy as np
import pytest

from doi_core.plant import named
from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator

NAMES = ["double-pendulum", "pilco-cart-pole", "pilco-double-pendulum"]


def energies(plant, q, rates, values):
    """Kinetic and potential energy, from the centres of mass."""
    p, uniform = vars(named(plant.parameters, values)), plant.name.startswith("pilco")
    gravity = 9.82 if uniform else 9.81
    kinetic, potential = p.get("cart_mass", 0) * rates[0] ** 2 / 2, 0
    pivot = ca.vertcat(q[0], 0)
    for k in range(1, q.numel()):
        mass, length = p[f"mass{k}"], p[f"length{k}"]
        rod = length * ca.vertcat(ca.sin(q[k]), ca.cos(q[k]))
        centre = pivot + (rod / 2 if uniform else rod)
        kinetic += mass * ca.sumsqr(ca.jtimes(centre, q, rates)) / 2
        kinetic += uniform * mass * length**2 / 12 * rates[k] ** 2 / 2
        potential += mass * gravity * centre[1]
        pivot = pivot + rod
    return kinetic, potential


@pytest.mark.parametrize("name", NAMES)
def test_accelerations_satisfy_lagrange(name):
    plant, rng = load_plant(name), np.random.default_rng(0)
    x, u, p, _ = plant.symbols()
    q, rates = ca.vertsplit(x, x.numel() // 2)
    kinetic, potential = energies(plant, q, rates, p)
    change = plant.derivative(x, u, p)
    forces = ca.jtimes(ca.gradient(kinetic, rates), x, change) - ca.gradient(kinetic - potential, q)
    check = ca.Function("check", [x, u, p], [forces, change])
    for _ in range(20):
        state, command = rng.normal(0, 3, x.numel()), rng.uniform(-10, 10)
        values = plant.nominal_parameters()[0] * rng.uniform(0.5, 1.5, p.numel())
        force, slope = (array.full().ravel() for array in check(state, command, values))
        speeds = state[q.numel() :]
        np.testing.assert_allclose(slope[: q.numel()], speeds)
        np.testing.assert_allclose(force[1:], 0, atol=1e-10)
        if name == "double-pendulum":
            assert slope[3] == command
        else:
            friction = named(plant.parameters, values).friction
            assert force[0] == pytest.approx(command - friction * speeds[0])


@pytest.mark.parametrize("name", NAMES)
def test_a_free_swing_keeps_its_energy(name):
    plant = load_plant(name)
    values = plant.nominal_parameters()
    if name != "double-pendulum":
        values = plant.with_values(values, {"friction": 0})
    x = plant.symbols()[0]
    energy = ca.Function(
        "e", [x], [sum(energies(plant, *ca.vertsplit(x, x.numel() // 2), values[0]))]
    )
    start = np.array([[1.5 * state.angle for state in plant.states]])
    simulator = Simulator(plant, start, values)
    for _ in range(round(3 / plant.dt)):
        simulator.step(np.zeros((1, 1)))
    assert np.abs(simulator.state - start).max() > 0.5
    assert float(energy(simulator.state[0])) == pytest.approx(float(energy(start[0])), abs=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_sensors_have_the_stated_noise(name):
    plant = load_plant(name)
    starts = plant.sample_starts(np.random.default_rng(0), 4000)
    simulator = Simulator(plant, starts, plant.nominal_parameters(4000))
    np.testing.assert_allclose((simulator.measured - starts).std(axis=0), 0.01, rtol=0.05)


def test_delay_holds_commands_back():
    plant = load_plant("double-pendulum")
    values = plant.with_values(plant.nominal_parameters(3), {"delay": [0, 0.03, 0.1]})
    simulator = Simulator(plant, np.zeros((3, 6)), values)
    for _ in range(10):
        simulator.step(np.ones((3, 1)))
    np.testing.assert_allclose(simulator.state[:, 3], [0.2, 0.17, 0.1])


def test_pushes_come_at_their_rate_and_size():
    plant = load_plant("double-pendulum")
    values = plant.with_values(plant.nominal_parameters(20000), {"push": 2.0, "push_rate": 5.0})
    simulator = Simulator(plant, np.zeros((20000, 6)), values)
    simulator.step(np.zeros((20000, 1)))
    kicks = simulator.state[:, 5]
    assert (kicks != 0).mean() == pytest.approx(0.1, abs=0.01)
    assert 1.95 < np.abs(kicks).max() <= 2
