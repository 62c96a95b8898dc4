"""The balancing robot against a published value, energy, another integrator and its own ranges."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from doi_core.constants import GRAVITY
from doi_core.errors import InputError
from doi_core.metrics import end_errors, stage_costs
from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from mip_robot.model.dynamics import accelerations
from mip_robot.model.parameters import THESIS, THESIS_CONSTANTS

TABLE = THESIS_CONSTANTS | {parameter.name: parameter.nominal for parameter in THESIS}
EFFECTS = "delay jitter drop_rate motor_lag dead_band pwm_step encoder_step gyro_step gyro_noise"


def test_accelerations_match_the_value_from_kanes_method():
    x = SimpleNamespace(tilt=0.3, tilt_rate=-0.4, speed=0.8, yaw_rate=1.5)
    found = accelerations(x, -0.05, 0.2, SimpleNamespace(**TABLE))
    np.testing.assert_allclose(found, [5.650386, 0.711317, 22.679217], atol=1e-6)


def test_energy_is_conserved_without_torque():
    p = SimpleNamespace(**TABLE | {"payload": 0.2})

    def energy(tilt, tilt_rate, speed, yaw_rate):
        sin, cos = np.sin(tilt), np.cos(tilt)
        total = (
            p.inertia_yy * tilt_rate**2
            + (p.inertia_xx * sin**2 + p.inertia_zz * cos**2) * yaw_rate**2
        )
        for mass, height in [(p.body_mass, p.com_height), (0.2 * p.body_mass, p.payload_height)]:
            velocity = (
                speed + height * cos * tilt_rate,
                height * sin * yaw_rate,
                height * sin * tilt_rate,
            )
            total += mass * (sum(v**2 for v in velocity) + 2 * GRAVITY * height * cos)
        for side in (-1, 1):
            ground = speed + side * p.track / 2 * yaw_rate
            total += (
                p.wheel_mass * ground**2 + p.wheel_inertia_spin * (ground / p.wheel_radius) ** 2
            )
            total += p.wheel_inertia_turn * yaw_rate**2
        return total / 2

    def motion(t, y):
        x = SimpleNamespace(tilt=y[0], tilt_rate=y[1], speed=y[2], yaw_rate=y[3])
        return [y[1], *accelerations(x, 0, 0, p)]

    path = solve_ivp(motion, (0, 2), [0.3, -0.4, 0.8, 1.5], rtol=1e-10, atol=1e-10).y
    assert np.ptp(path[0]) > 1
    assert np.ptp(energy(*path)) < 1e-7


@pytest.mark.parametrize("name", ["mip-thesis", "mip"])
def test_a_step_matches_a_stiff_solver(name):
    plant, rng = load_plant(name).ideal, np.random.default_rng(1)
    starts, parameters = plant.sample_starts(rng, 20), plant.sample_parameters(rng, 20)
    commands = rng.uniform(-1, 1, (20, 2))
    simulator = Simulator(plant, starts, parameters)
    simulator.step(commands)
    exact = [
        solve_ivp(
            lambda t, x, *a: plant.derivative(x, *a).full().ravel(),
            (0, 0.01),
            x,
            "Radau",
            args=a,
            rtol=1e-8,
        ).y[:, -1]
        for x, *a in zip(starts, commands, parameters, strict=True)
    ]
    assert np.median(np.abs(simulator.state - exact).max(axis=1)) < 1e-5
    np.testing.assert_allclose(simulator.state, exact, atol=0.02)


@pytest.mark.parametrize("name", ["mip-thesis", "mip"])
def test_mirrors_are_symmetries(name):
    plant, rng = load_plant(name), np.random.default_rng(2)
    x, p = plant.sample_starts(rng, 1)[0], plant.sample_parameters(rng, 1)[0]
    u = np.array([0.3, -0.7])
    for mirror in plant.mirrors:
        sx, su, sp = map(mirror.matrix, (plant.states, plant.commands, plant.parameters))
        mirrored = plant.step(sx @ x, su @ u, sp @ p).full()
        np.testing.assert_allclose(mirrored, sx @ plant.step(x, u, p).full(), atol=1e-12)
        assert float(plant.nominal_cost(sx @ x, su @ u, 0.3)) == pytest.approx(
            float(plant.nominal_cost(x, u, 0.3))
        )


def test_cost_and_end_error_by_hand():
    plant, x = load_plant("mip-thesis"), np.array([[1, 2, np.pi, 0.1, 2, 1, 3]])
    state, command = stage_costs(plant, x, np.array([[0.5, -1]]), lam=1)
    assert state[0] == pytest.approx(10 * 6.01 + 0.2 * (0.2 + 0.02 + 0.1 + 0.9))
    assert command[0] == pytest.approx(1.25)
    assert end_errors(plant, x)[0] == pytest.approx(1 + 4 + 4 + 0.01 + 4 + 1 + 9)


def robot_with(n=1, start=(0,) * 7, **values):
    """`mip` with every imperfection off but these."""
    plant = load_plant("mip")
    parameters = plant.with_values(
        plant.nominal_parameters(n), dict.fromkeys(EFFECTS.split(), 0) | values
    )
    return Simulator(plant, np.tile(start, (n, 1)), parameters)


def speeds(simulator, commands):
    found = []
    for command in commands:
        simulator.step(np.full((len(simulator.state), 2), command))
        found.append(simulator.state[:, 5])
    return np.squeeze(found)


def test_the_real_robot_without_imperfections_is_the_thesis_robot():
    start, thesis = (0.1, 0.2, 0.3, 0.1, 0.5, 0.4, 1), load_plant("mip-thesis")
    thesis = replace(thesis, substeps=load_plant("mip").substeps)
    ideal = Simulator(thesis, np.array([start]), thesis.nominal_parameters())
    commands = np.sin(np.arange(15))
    real = speeds(robot_with(1, start, **TABLE), commands)
    np.testing.assert_allclose(real, speeds(ideal, commands), atol=1e-7)


def test_delay_shifts_commands_by_whole_steps():
    commands = np.cos(np.arange(12))
    late = speeds(robot_with(delay=0.03), commands)
    np.testing.assert_allclose(late, [0, 0, 0, *speeds(robot_with(), commands[:-3])], atol=1e-9)


def test_motor_effects():
    full = speeds(robot_with(friction=0), [0.5])
    assert speeds(robot_with(dead_band=0.05), [0.049]) == 0
    assert speeds(robot_with(pwm_step=0.1), [0.04]) == pytest.approx(0, abs=1e-6)
    assert speeds(robot_with(friction=0, battery_sag=0.15), [0.5]) == pytest.approx(
        0.85 * full, rel=1e-3
    )
    assert speeds(robot_with(friction=0, motor_lag=0.01), [0.5]) == pytest.approx(
        full / np.e, rel=1e-3
    )
    assert np.mean(speeds(robot_with(4000, drop_rate=0.25), [0.5]) == 0) == pytest.approx(
        0.25, abs=0.03
    )
    stronger_right = robot_with(motor_imbalance=0.1)
    stronger_right.step([[0.8, 0.8]])
    assert stronger_right.state[0, 6] > 0


def test_pushes_come_at_their_rate_and_size():
    kicked = speeds(robot_with(4000, push_rate=20, push=0.3), [0])
    assert np.mean(kicked != 0) == pytest.approx(0.2, abs=0.03)
    assert 0.28 < np.abs(kicked).max() <= 0.3


def test_sensor_effects():
    seen = robot_with(4000, tilt_offset=0.03, gyro_bias_yaw=0.01, gyro_noise=0.02).measured
    np.testing.assert_allclose(seen[:, [3, 4, 6]].mean(axis=0), [0.03, 0, 0.01], atol=2e-3)
    assert seen[:, 4].std() == pytest.approx(0.02, rel=0.1)


def test_measured_speed_is_whole_encoder_counts_plus_the_tilt_rate():
    count = 2 * np.pi / 1203.2
    simulator, counted = robot_with(encoder_step=count, gyro_step=0.0244), 0
    for command in 0.6 * np.sin(np.arange(25) / 3):
        simulator.step([[command, command]])
        _, _, _, _, tilt_rate, speed, _ = simulator.measured[0]
        both_wheels = 2 * (speed / 0.07 - tilt_rate) * 0.01 / count
        assert both_wheels == pytest.approx(round(both_wheels), abs=1e-3)
        assert tilt_rate / 0.0244 == pytest.approx(round(tilt_rate / 0.0244), abs=1e-3)
        counted += both_wheels / 2
    travelled = simulator.state[0, 0] / 0.07 - simulator.state[0, 3]
    assert counted == pytest.approx(travelled / count, abs=1.5)


@pytest.mark.parametrize(
    ("values", "message"), [({"dely": 0}, "delay"), ({"delay": 1}, "0 to 0.09 s")]
)
def test_bad_parameters_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        robot_with(**values)
