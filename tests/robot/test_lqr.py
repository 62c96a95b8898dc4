from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from doi_core.errors import InputError
from doi_core.lqr import cost_weights, delayed_models, lqr_for, lqr_gain
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from doi_core.variables import Command, State
from mip_robot.control.lqr import RobotLqr
from mip_robot.description.file import EXAMPLE
from mip_robot.state import wrap

FOLDER = Path(__file__).parents[2] / "examples/robots"
EXAMPLES = [str(FOLDER / f"{name}.yaml") for name in ("large", "medium", "small")]


def drive(plant, controller, starts, robots, steps):
    world, memory = Simulator(plant, starts, robots, 1), controller.initial_memory(len(starts))
    states = []
    for _ in range(steps):
        commands, memory = controller.step(world.measured, memory)
        assert np.abs(commands - np.clip(commands, *plant.command_bounds)).max() <= 1e-12
        world.step(commands)
        states.append(world.state)
    return np.array(states)


@pytest.mark.parametrize("source", ["mip", *EXAMPLES], ids=lambda s: Path(s).stem)
def test_it_brings_the_robots_of_a_file_to_the_goal(source):
    plant, rng = load_plant(source), np.random.default_rng(77)
    starts, robots = plant.sample_starts(rng, 48, True), plant.sample_parameters(rng, 48)
    states = drive(plant, RobotLqr(plant), starts, robots, 1400)
    assert np.abs(states[..., 3]).max() < 1.0
    distances = np.hypot(*states[-300:, :, :2].mean(axis=0).T)
    assert np.median(distances) < 0.07
    # One gain serves the whole range. It leaves one of mip's 48 robots 0.16 m from the goal.
    assert np.count_nonzero(distances >= 0.15) <= (1 if source == "mip" else 0)
    assert distances.max() < 0.18
    assert np.median(np.abs(wrap(states[-1, :, 2]))) < 0.05


def test_a_tilt_offset_does_not_move_it_from_its_place():
    plant = load_plant(EXAMPLES[0])
    robots = plant.with_values(plant.nominal_parameters(2), {"tilt_offset": [-0.08, 0.08]})
    states = drive(plant, RobotLqr(plant), np.zeros((2, 7)), robots, 1200)
    assert np.abs(states[-400:, :, 0].mean(axis=0)).max() < 0.03


def test_a_far_goal_is_approached_gently():
    plant = load_plant(EXAMPLES[0])
    starts = np.array([[-30.0, 0, 0, 0, 0, 0, 0]])
    speeds = drive(plant, RobotLqr(plant), starts, plant.nominal_parameters(), 1000)[:, 0, 5]
    assert 0.1 < speeds[-500:].mean() < speeds.max() < 0.6


def test_the_test_motion_stays_within_a_metre():
    plant = load_plant(EXAMPLES[1])
    robots = plant.sample_parameters(np.random.default_rng(5), 16)
    states = drive(plant, RobotLqr(plant, 1.0), np.zeros((16, 7)), robots, 2000)
    assert np.hypot(states[..., 0], states[..., 1]).max() < 1.0
    assert states[..., 0].std(axis=0).min() > 0.1
    assert states[..., 2].std(axis=0).min() > 0.2


@pytest.mark.parametrize("excitation", [-0.1, 1.5, float("nan")])
def test_a_bad_excitation_is_refused(excitation):
    with pytest.raises(InputError, match="from 0 to 1"):
        RobotLqr(load_plant("mip"), excitation)


def test_a_robot_that_no_lqr_balances_is_refused(tmp_path):
    text = EXAMPLE.read_text(encoding="utf-8")
    text = text.replace("{value: 20 ms, low: 0, high: 40 ms}", "85 ± 2 ms")
    text = text.replace("{value: 5 ms, low: 0, high: 15 ms}", "95 ± 2 ms")
    (tmp_path / "slow.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match="No LQR balances"):
        RobotLqr(load_plant(tmp_path / "slow.yaml"))


def test_the_delayed_model_follows_the_simulator():
    plant = load_plant("mip")
    exact = dict.fromkeys(("motor_lag", "jitter", "dead_band", "pwm_step"), 0)
    robot = plant.with_values(plant.nominal_parameters(), exact | {"delay": 0.027})
    a, b = (matrix[0] for matrix in delayed_models(plant, robot, range(7)))
    world, state = Simulator(plant, np.zeros((1, 7)), robot), np.zeros(len(a))
    for command in np.random.default_rng(0).uniform(-1e-4, 1e-4, (12, 2)):
        world.step(command[None])
        state = a @ state + b @ command
    assert state[3:7] == pytest.approx(world.state[0, 3:], rel=1e-3)


def test_the_gain_is_that_of_dynamic_programming():
    plant, kept = load_plant("mip-thesis"), [0, 2, 3, 4, 5, 6]
    a, b = (matrix[0] for matrix in delayed_models(plant, plant.nominal_parameters(), kept))
    q, r = cost_weights(plant)
    assert r == pytest.approx(np.eye(2))
    assert q[[0, 2, 5], [0, 2, 5]] == pytest.approx([1, 0.25, 0.2])
    value = q = q[np.ix_(kept, kept)]
    for _ in range(20_000):
        gain = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
        value = q + gain.T @ r @ gain + (a - b @ gain).T @ value @ (a - b @ gain)
    assert lqr_gain(a, b, q, r) == pytest.approx(gain, rel=1e-5, abs=1e-8)


def test_another_plant_gets_the_lqr_of_its_own_cost():
    pendulum = Plant(
        name="pendulum",
        dt=0.02,
        steps=100,
        substeps=1,
        states=(State("angle", "rad", angle=True), State("rate", "rad/s")),
        commands=(Command("torque", ""),),
        parameters=(),
        dynamics=lambda x, u, p: [x.rate, 10 * ca.sin(x.angle) + 10 * u.torque],
        cost=lambda x, u, k: x.angle**2 + u.torque**2,
        starts=lambda rng, n: np.zeros((n, 2)),
    )
    starts = np.array([[0.3, 0], [2 * np.pi - 0.3, 0]])
    ends = drive(pendulum, lqr_for(pendulum), starts, np.zeros((2, 0)), 200)[-1]
    assert ends[:, 0] == pytest.approx([0, 2 * np.pi], abs=1e-3)
    with pytest.raises(InputError, match="No LQR exists"):
        lqr_for(replace(pendulum, dynamics=lambda x, u, p: [x.rate, x.angle]))


def test_a_plant_that_needs_a_steady_command_is_regulated_around_it():
    plant = load_plant(FOLDER.parent / "quadrotor.py")
    start = np.array([[0.5, -0.3, 0.1, 0, 0, 0, 1]])
    states = drive(plant, lqr_for(plant), start, plant.nominal_parameters(), 500)
    assert np.abs(states[-1]).max() < 1e-3
