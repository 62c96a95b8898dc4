"""The `Balancer` as a program of one's own uses it."""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from driving import Ride

from doi_core import InputError, load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from mip_robot import Balancer, RobotState
from mip_robot.control.course import TARGETS
from mip_robot.state import OFF, columns

WALL = '<geom type="box" pos="1.1 0 0.3" size="0.1 5 0.3" contype="1"/>'  # its face is at x = 1


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (lambda b: b.go_to(2.5, -0.7, 1.0), {"x": 2.5, "y": -0.7, "yaw": 1.0}),
        (lambda b: b.follow([(2.3, -1, 0), (2.3, -0.7, 1)]), {"x": 2.3, "y": -0.7, "yaw": 1.0}),
        (lambda b: b.drive(0.3, 0.5), {"speed": 0.3, "yaw_rate": 0.5}),
        (lambda b: b.hold(), {"x": 2, "y": -1, "speed": 0}),
    ],
    ids=["go_to", "follow", "drive", "hold"],
)
def test_an_order_before_the_first_step(order, expected):
    plant, balancer, states = load_plant("mip"), Balancer("mip"), []
    world = Simulator(plant, np.array([RobotState(x=2, y=-1)]), plant.nominal_parameters())
    order(balancer)
    for _ in range(1000):
        world.step(np.array([balancer.step(world.measured[0].tolist())]))
        states.append(world.state[0])
    end = RobotState(*np.mean(states[-200:], axis=0))
    assert {name: getattr(end, name) for name in expected} == pytest.approx(expected, abs=0.05)


def test_positive_duties_drive_forward_under_a_body_that_leans_forward():
    assert min(Balancer().step(RobotState(tilt=0.2))) > 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda b: b.step([0.0] * 6), "x, y, yaw, tilt, tilt_rate, speed, yaw_rate"),
        (lambda b: b.go_to(math.nan, 0), "not finite"),
        (lambda b: b.drive(math.inf), "not finite"),
        (lambda b: b.follow([]), "at least one pose"),
        (lambda b: setattr(b, "lam", 2), "from -1 to 1"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(InputError, match=words):
        call(Balancer())


def test_it_needs_no_ros_torch_or_compiler():
    code = (
        "import sys; from mip_robot import Balancer; Balancer().step([0] * 7);"
        "print(sorted({'rclpy', 'torch', 'casadi', 'llvmlite'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_memory_outlasts_a_goal_but_not_a_restart_or_a_fall():
    upright, balancer = RobotState(tilt=0.02), Balancer()
    fresh = balancer.step(upright)
    balancer.go_to(0, 0)
    assert balancer.step(upright) != fresh
    balancer.restart()
    assert balancer.step(upright) == fresh
    assert balancer.step(RobotState(tilt=1.4)) == OFF
    with pytest.raises(InputError, match="fallen"):
        balancer.go_to(1, 0)
    assert balancer.step(upright) == fresh


@pytest.mark.parametrize(
    "interrupt", [lambda b: b.hold(), lambda b: b.drive(0.2, seconds=0.5)], ids=["hold", "drive"]
)
def test_a_goal_that_was_given_up_is_never_arrived(interrupt):
    ride, statuses = Ride(), set()
    ride.balancer.go_to(5, 0)
    ride.run(1)
    interrupt(ride.balancer)
    ride.run(7, lambda: statuses.add(ride.balancer.status))
    assert "arrived" not in statuses and ride.balancer.status == "cancelled"
    ride.balancer.go_to(*ride.balancer.state.pose)
    ride.run(2)
    ride.balancer.hold()
    ride.run(2)
    assert ride.balancer.status == "arrived"


def test_a_streamed_goal_that_moves_on_is_no_longer_arrived():
    ride = Ride()
    for _ in range(3):
        ride.balancer.go_to(0, 0)
        ride.run(0.5)
    assert ride.balancer.status == "arrived"
    ride.balancer.go_to(0.7, 0)
    assert ride.balancer.status == "driving"
    ride.balancer.hold()
    ride.run(3)
    assert ride.balancer.status == "cancelled"


def test_a_restriction_brakes_and_refuses_drives_while_it_lasts():
    ride = Ride()
    ride.balancer.drive(0.8)
    ride.run(3)
    ride.balancer.restrict("the battery is low")
    for order in (partial(ride.balancer.go_to, 9, 0), partial(ride.balancer.drive, 0.5)):
        with pytest.raises(InputError, match="battery"):
            order()
    assert abs(columns(ride.run(5)[-100:]).speed.mean()) < 0.02
    ride.balancer.restrict("")
    ride.balancer.go_to(9, 0)


@pytest.mark.parametrize(
    "order",
    [lambda b: b.go_to(4, 0), lambda b: b.drive(0.4), lambda b: b.follow([(4, 0, 0)])],
    ids=["goal", "velocity", "path"],
)
def test_it_gives_up_at_a_wall_within_three_seconds_and_stands_clear_of_it(order):
    ride, touched = Ride(seed=3, physics=partial(MujocoSimulator, obstacles=WALL)), math.inf
    order(ride.balancer)
    while ride.balancer.status != "blocked":
        ride.run(0.01)
        if ride.simulator.state[0, 0] > 0.9:
            touched = min(touched, ride.balancer.now)
        assert ride.balancer.now < min(10, touched + 3)
    end = columns(ride.run(4)[-50:])
    assert np.abs(end.tilt).max() < 0.08 and ride.events.count("blocked") == 1
    assert ride.balancer.status == "blocked"


def test_a_robot_that_a_hand_held_stays_where_it_is_let_go():
    ride = Ride(seed=4)
    ride.balancer.go_to(6, 0)
    held = RobotState(x=ride.run(1.5)[-1, 0])

    def hand():
        ride.simulator.state = np.array([held])

    ride.run(3, hand)
    assert ride.balancer.status == "blocked"
    ride.run(5, hand)
    free = columns(ride.run(5))
    assert np.abs(free.x - held.x).max() < 0.2 and np.abs(free.speed).max() < 0.5


@pytest.mark.parametrize("seed", [21, 22])
def test_a_free_robot_is_not_blocked_however_gently_it_goes(seed):
    ride = Ride(seed=seed, lam=-1.0)
    for goal in ((0, 0, 3.0), *TARGETS[:2]):
        ride.balancer.go_to(*goal)
        ride.run(8)
    for speed in (0.03, -0.1, 0.2):
        ride.balancer.drive(speed)
        ride.run(8)
    for speed in (0.3, -0.3) * 3:
        ride.balancer.drive(speed)
        ride.run(1)
    assert "blocked" not in ride.events


def test_the_manuals_example_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0])
    assert 1 < float(capsys.readouterr().out.split()[2]) < 6
