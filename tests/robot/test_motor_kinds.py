"""Motors that take a torque or a speed, and the real robots among the examples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.lqr import lqr_for
from doi_core.plants import load_plant
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from doi_train.cli import main as doi
from mip_hw_bridge.bridge import make_link
from mip_robot import Balancer
from mip_robot.control.arming import Arming
from mip_robot.control.fit import robot_misfits
from mip_robot.description.file import load_robot
from mip_robot.model.parameters import parameters_of
from mip_robot.state import RobotState, columns

FOLDER = Path(__file__).parents[2] / "examples/robots"
TORQUE, SPEED = FOLDER / "simplefoc.yaml", FOLDER / "brobot.yaml"
KINDS = {
    "dc": ["balboa", "regbot", "rob550", "yahboom520"],
    "torque": ["bracketbot", "simplefoc", "upkie"],
    "speed": ["brobot"],
}
FLAWLESS = ("delay", "jitter", "motor_lag", "pwm_step", "encoder_step", "gyro_step", "gyro_noise")


@pytest.fixture(scope="module")
def plants():
    return {"torque": load_plant(TORQUE), "speed": load_plant(SPEED)}


def edited(source, folder, old, new):
    assert old in source.read_text("utf-8")
    (folder / "robot.yaml").write_text(source.read_text("utf-8").replace(old, new), "utf-8")
    return folder / "robot.yaml"


def world_of(plant, starts, simulator=Simulator, **values):
    exact = dict.fromkeys((*FLAWLESS, "friction"), 0.0) | values
    robots = plant.with_values(plant.nominal_parameters(len(starts)), exact)
    return simulator(plant, np.array(starts), robots)


def wheel_speed(states, radius=0.049):
    return columns(states).speed / radius - columns(states).tilt_rate


def test_each_real_robot_has_its_kind():
    for kind, names in KINDS.items():
        for name in names:
            assert load_robot(FOLDER / f"{name}.yaml").motors.kind == kind
    assert load_plant(FOLDER / "bracketbot.yaml").command_bounds[1].tolist() == [2.5, 2.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: torque", "kind: bldc", "motors.kind is 'bldc'; use dc, torque, speed"),
        ("kind: torque", "", "max_torque goes with motors.kind: torque or speed, and the kind is"),
        ("max_torque", "stall_torque", "motors.max_torque is missing"),
        ("friction", "voltage", "motors.voltage goes with motors.kind: dc"),
        ("friction", "fiction", "motors.fiction is not a known key. Did you mean 'friction'"),
        ("0.06 Nm", "0.06", "motors.max_torque has no unit"),
        ("0.06 Nm", "0.01 Nm", "too weak.*motors.max_torque"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_plant(edited(TORQUE, tmp_path, old, new))


def test_a_torque_does_its_work_at_any_speed_until_the_voltage_runs_out(plants):
    plant, radius = plants["torque"], 0.0425
    row = plant.with_values(plant.nominal_parameters(), {"friction": 0})[0]

    def gained(wheels, torque):
        """The rate of the whole robot's momentum is the floor's force on the wheels."""
        state = RobotState(speed=wheels * radius)
        rates = RobotState(*plant.derivative(state, [torque] * 2, row).full().ravel())
        rolling = 0.468 + 2 * (0.051 + 60.262e-6 / radius**2)
        return (rolling * rates.speed + 0.468 * 0.0445 * rates.tilt_rate) * radius / 2

    assert [gained(w, 0.04) for w in (0, 25, 45, 60)] == pytest.approx([0.04, 0.04, 0.03, 0])
    assert gained(60, -0.04) == pytest.approx(-0.04)


@pytest.mark.parametrize("simulator", [Simulator, MujocoSimulator])
def test_a_speed_is_held_whatever_the_load(plants, simulator):
    starts = [RobotState(tilt=tilt) for tilt in (0.0, 0.2)]
    world = world_of(plants["speed"], starts, simulator, payload=[0, 0.2])
    for _ in range(5):
        world.step(np.full((2, 2), 1.0))
    assert wheel_speed(world.state) == pytest.approx(1.0, rel=0.01)


def test_a_run_that_starts_in_motion_does_not_brake_while_its_first_command_is_late(plants):
    world = world_of(plants["speed"], [RobotState(speed=0.49)], delay=0.03, motor_lag=0.01)
    for _ in range(6):
        world.step(np.full((1, 2), 10.0))
        assert wheel_speed(world.state) == pytest.approx(10, rel=1e-3)


def test_an_overloaded_stepper_falls_behind_a_servo_and_does_not_know(plants):
    world = world_of(plants["speed"], [RobotState()] * 2, step_loss=[0, 0.9])
    world.step(np.full((2, 2), 30.0))
    (servo, stepper), reported = wheel_speed(world.state), wheel_speed(world.measured)
    assert 0 < stepper < 0.15 * servo < 0.15 * 30
    assert reported[0] < servo and reported[1] > 25


def test_a_push_on_held_wheels_brings_the_same_momentum(plants):
    plant = plants["speed"]
    world = world_of(plant, [RobotState()] * 500, push_rate=100, push=0.3)
    world.step(np.zeros((500, 2)))
    assert wheel_speed(world.state) == pytest.approx(0, abs=1e-9)
    # No torque between wheels and body can change the momentum about the contact.
    rates = RobotState(*plant.derivative(0, [0.01] * 2, world.parameters[0]).full().ravel())
    state = columns(world.state)
    as_speed = state.speed - state.tilt_rate * rates.speed / rates.tilt_rate
    assert np.abs(as_speed).max() == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize("kind", ["torque", "speed"])
def test_mujoco_and_a_fine_integration_agree(plants, kind):
    plant, rng = plants[kind], np.random.default_rng(0)
    starts = rng.uniform(-1, 1, (11, 7)) * [1, 1, 3, 0.2, 0.3, 0.02, 0.3]
    robots, wander = plant.sample_parameters(rng, 11), rng.uniform(-0.5, 1, (15, 11, 2))
    commands = 0.03 * wander if kind == "torque" else np.cumsum(0.6 * wander, axis=0)
    fine = replace(plant, substeps=8)
    worlds = [Simulator(p, starts, robots, 3) for p in (plant, fine)]
    worlds.append(MujocoSimulator(plant, starts, robots, 3, grip=3.0))
    for command in commands:
        for world in worlds:
            world.step(command)
    ours, *others = (world.state for world in worlds)
    errors = np.linalg.norm(others - ours, axis=1) / np.linalg.norm(ours - starts, axis=0)
    assert errors[0].max() < 0.005 and errors[1].max() < 0.03


@pytest.mark.parametrize("source", [TORQUE, SPEED], ids=["torque", "speed"])
def test_the_balancer_drives_to_a_goal_through_the_arming(source):
    plant, balancer, arming = (
        load_plant(source),
        Balancer(source, "lqr"),
        Arming(load_robot(source)),
    )
    world = Simulator(plant, np.array([RobotState(tilt=0.2)]), plant.nominal_parameters())
    balancer.go_to(0.6, 0.4, 1.0)
    arming.begin(0.0)
    for now in np.arange(900) * plant.dt:
        state = world.measured[0]
        commands = balancer.step(state)
        arming.receive(now, arming.observe(now, state), commands, sender=1)
        assert arming.output(now) == pytest.approx(commands)
        world.step(np.array([commands]))
    assert world.state[0, :3] == pytest.approx([0.6, 0.4, 1.0], abs=0.08)


def test_the_cost_takes_a_command_as_a_share_of_its_limit(plants):
    plant = plants["torque"]
    assert float(plant.stage_cost(0, [0.06, -0.03], 0, 0, 0)) == pytest.approx(1.25)


def test_a_policy_fits_only_its_own_kind_and_limit(tmp_path):
    def misfits(old, new):
        return robot_misfits(parameters_of(SPEED), parameters_of(edited(SPEED, tmp_path, old, new)))

    assert misfits("stepper: true", "stepper: false") == []
    assert (
        "step_loss"
        in robot_misfits(parameters_of(tmp_path / "robot.yaml"), parameters_of(SPEED))[0]
    )
    assert misfits("speed\n  stepper: true", "torque") == [
        "motors.kind is torque, and training had speed"
    ]
    assert misfits("470 rpm", "450 ± 1 rpm") == [
        "commands reach 47.12 rad/s, and training had 49.22"
    ]
    with pytest.raises(InputError, match="motors.kind is torque, and training had dc"):
        Balancer(TORQUE, "mip")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["evaluate", SPEED, "--policy", "mip"], "left [rad/s]"),
        (["export", TORQUE, "--policy", "mip"], "left [N m]"),
        (["identify", TORQUE, "log.csv"], "take a torque"),
    ],
)
def test_commands_refuse_what_is_for_dc_motors(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doi(list(map(str, words))) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("protocol", ["framed", "thesis"])
def test_the_teensy_takes_only_dc_motors(protocol, tmp_path):
    with pytest.raises(InputError, match="motors.kind is speed.*only dc"):
        make_link(load_robot(SPEED), str(tmp_path / "port"), protocol)


@pytest.mark.parametrize("name", ["yahboom520", "bracketbot"])
def test_lqr_keeps_up_the_stiffest_and_the_weakest_example(name):
    """benchmarks/example_robots.py has all eight, and runs enough to tell 99% from less."""
    plant, rng = load_plant(FOLDER / f"{name}.yaml"), np.random.default_rng(4)
    starts, robots = plant.sample_starts(rng, 100, True), plant.sample_parameters(rng, 100)
    cases = Cases(starts, robots, np.zeros((100, 1)))
    assert run_closed_loop(plant, lqr_for(plant), cases).failed.sum() <= 2
