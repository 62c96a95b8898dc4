"""Our equations against another engine, and that engine as a drop-in simulator."""

from pathlib import Path

import numpy as np
import pytest

from doi_core.errors import InputError
from doi_core.plants import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from mip_robot.control.lqr import RobotLqr

FOLDER = Path(__file__).parents[2] / "examples/robots"
EXAMPLES = [str(FOLDER / f"{name}.yaml") for name in ("large", "medium", "small")]


def run_open_loop(plant, starts, robots, commands, simulator, **floor):
    world = simulator(plant, starts, robots, 3, **floor)
    for command in commands:
        world.step(command)
    return world


def short_runs(plant):
    """Leaning, rolling and turning robots, under commands that keep both wheels on the floor."""
    rng = np.random.default_rng(0)
    starts = rng.uniform(-1, 1, (11, 7)) * [1, 1, 3, 0.3, 0.5, 0.2, 1.5]
    starts[:, 5] += 0.6
    commands = 0.2 + rng.uniform(-0.1, 0.1, (11, 2)) + rng.uniform(-0.05, 0.05, (10, 11, 2))
    return starts, plant.sample_parameters(rng, 11), commands


def disagreement(ours, theirs, starts):
    """For each state, as a share of how much it changed."""
    return np.linalg.norm(ours - theirs, axis=0) / np.linalg.norm(ours - starts, axis=0)


@pytest.mark.parametrize("source", ["mip", "mip-thesis", *EXAMPLES], ids=lambda s: Path(s).stem)
def test_the_equations_agree_with_mujoco_while_the_wheels_grip(source):
    plant = load_plant(source)
    case = short_runs(plant)
    ours = run_open_loop(plant, *case, Simulator)
    theirs = run_open_loop(plant, *case, MujocoSimulator, grip=3.0)
    assert disagreement(ours.state, theirs.state, case[0]).max() < 0.025


@pytest.mark.parametrize("name", ["com_height", "inertia_yy", "inertia_zz", "body_mass"])
def test_that_comparison_notices_a_wrong_parameter(name):
    plant = load_plant("mip")
    starts, robots, commands = short_runs(plant)
    wrong = robots * [1.5 if parameter.name == name else 1 for parameter in plant.parameters]
    ours = run_open_loop(plant, starts, wrong, commands, Simulator)
    theirs = run_open_loop(plant, starts, robots, commands, MujocoSimulator, grip=3.0)
    assert disagreement(ours.state, theirs.state, starts).max() > 0.025


def test_wheels_spin_on_ice_and_the_odometry_believes_them():
    plant = load_plant("mip-thesis")
    case = np.zeros((1, 7)), plant.nominal_parameters(), np.full((10, 1, 2), 0.8)
    world = run_open_loop(plant, *case, MujocoSimulator, grip=0.05)
    assert world.measured[0, 5] > 1.5 > 0.5 > abs(world.state[0, 5])
    assert world.measured[0, 0] > world.state[0, 0] + 0.05


def test_delay_noise_and_pushes_are_those_of_the_plant():
    plant = load_plant("mip")
    values = {"delay": 0.04, "jitter": 0, "push_rate": [0, 100], "push": 0.5, "gyro_noise": 0.3}
    case = np.zeros((2, 7)), plant.with_values(plant.nominal_parameters(2), values)
    ours, theirs = Simulator(plant, *case, 5), MujocoSimulator(plant, *case, 5)
    for _ in range(4):
        for world in (ours, theirs):
            world.step(np.full((2, 2), 0.5))
        assert np.abs(theirs.state[0]).max() < 1e-6
        assert theirs.measured[0] == pytest.approx(ours.measured[0], abs=0.04)
    assert abs(ours.state[1, 5]) > 0.05
    assert theirs.state[1, 5] == pytest.approx(ours.state[1, 5], abs=0.02)
    theirs.step(np.zeros((2, 2)))
    assert theirs.state[0, 5] > 0.002


def test_a_payload_can_change_mid_run():
    plant = load_plant("mip")
    starts, robots = np.array([[0, 0, 0, 0.2, 0, 0.8, 0]]), plant.nominal_parameters()
    ends = []
    for simulator, payload in ((Simulator, 0), (Simulator, 1), (MujocoSimulator, 1)):
        world = simulator(plant, starts, robots)
        world.parameters = plant.with_values(robots, {"payload": payload})
        for _ in range(10):
            world.step(np.zeros((1, 2)))
        ends.append(world.state[0, 4])
    assert abs(ends[2] - ends[1]) < 0.1 * abs(ends[0] - ends[1])


def test_the_lqr_drives_to_a_goal_in_mujoco():
    plant = load_plant(EXAMPLES[1])
    starts = np.array([[0.5, -0.4, 2, 0.1, 0, 0, 0]])
    world, controller = MujocoSimulator(plant, starts, plant.nominal_parameters()), RobotLqr(plant)
    memory = controller.initial_memory()
    for _ in range(1000):
        commands, memory = controller.step(world.measured, memory)
        world.step(commands)
    assert np.hypot(*world.state[0, :2]) < 0.1
    assert np.cos(world.state[0, 2]) > 0.99


def test_a_fallen_robot_comes_to_rest_on_the_floor():
    plant = load_plant("mip")
    case = np.array([[0, 0, 0, 0.5, 0, 0, 0]]), plant.nominal_parameters(), np.zeros((300, 1, 2))
    state = run_open_loop(plant, *case, MujocoSimulator).state[0]
    assert 1.5 < state[3] < 2.0
    assert np.abs(state[4:]).max() < 0.05


def test_other_plants_are_refused():
    crane = load_plant("crane")
    with pytest.raises(InputError, match="no model of 'crane'"):
        MujocoSimulator(crane, np.zeros((1, 4)), crane.nominal_parameters())


def test_states_and_parameters_of_the_wrong_shape_are_refused():
    plant = load_plant("mip")
    world = MujocoSimulator(plant, np.zeros((2, 7)), plant.nominal_parameters(2))
    with pytest.raises(InputError, match="states have shape"):
        world.state = np.zeros((2, 6))
    with pytest.raises(InputError, match="parameters have shape"):
        world.parameters = plant.nominal_parameters()
