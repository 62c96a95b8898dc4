import math

import numpy as np
import pytest
from driving import Ride
from hypothesis import given, settings
from hypothesis import strategies as st

from doi_core import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from mip_robot import Balancer
from mip_robot.control.arming import Arming, Reason
from mip_robot.control.course import TARGETS
from mip_robot.description.file import load_robot
from mip_robot.state import OFF

ROBOT = load_robot("mip")


def state(tilt=0.0, speed=0.0):
    return [0.0, 0.0, 0.0, tilt, 0.0, speed, 0.0]


class Loop:
    def __init__(self, arm=True):
        self.arming, self.now = Arming(ROBOT), 0.0
        self.tick()
        assert not arm or self.arming.arm(self.now) is None

    def tick(self, count=1, duties=(0.2, 0.3), sender=1, **fields):
        for _ in range(count):
            self.now += 0.01
            sequence = self.arming.observe(self.now, state(**fields))
            if duties:
                self.arming.receive(self.now, sequence, duties, sender)
        return self.arming.output(self.now)


def test_commands_pass_only_once_armed_and_are_clamped():
    assert Loop(arm=False).tick(50) == OFF
    assert Loop().tick() == (0.2, 0.3)
    assert Loop().tick(duties=(-7, 7)) == (-1, 1)


@pytest.mark.parametrize(
    ("hazard", "words"),
    [
        ({"tilt": 0.4}, "leans 23°"),
        ({"tilt": math.nan}, "not finite"),
        ({"speed": 1.0}, "wheels run"),
        ({"count": 7, "duties": None}, "no controller"),
    ],
)
def test_arming_is_refused_with_the_reason(hazard, words):
    loop = Loop(arm=False)
    loop.tick(**hazard)
    assert words in loop.arming.arm(loop.now)
    assert not loop.arming.armed


@pytest.mark.parametrize(
    ("hazard", "reason"),
    [
        ({"tilt": -1.3}, Reason.FALL),
        ({"speed": 3.6}, Reason.OVERSPEED),
        ({"tilt": math.inf}, Reason.BAD_STATE),
        ({"duties": (math.nan, 0.0)}, Reason.BAD_COMMAND),
        ({"duties": (1.0, 0.0), "count": 102}, Reason.SATURATED),
        ({"duties": None, "count": 27}, Reason.SILENT),
    ],
)
def test_a_hazard_disarms_until_someone_arms_again(hazard, reason):
    loop = Loop()
    loop.tick(5)
    assert loop.tick(**hazard) == OFF
    assert loop.tick(200) == OFF
    assert loop.arming.reason is reason
    assert loop.arming.arm(loop.now) is None
    assert (loop.tick(), loop.arming.episode) == ((0.2, 0.3), 2)


def test_arming_an_armed_robot_begins_an_episode_and_never_stops_the_motors():
    loop = Loop()
    loop.tick(speed=1.0)
    assert loop.arming.arm(loop.now) is None
    assert (loop.arming.output(loop.now), loop.arming.episode) == ((0.2, 0.3), 2)


def test_a_short_gap_or_saturation_does_not_disarm():
    loop = Loop()
    loop.tick()
    assert loop.tick(4, duties=None) == (0.2, 0.3)
    assert loop.tick(90, duties=(1.0, 1.0)) == (1.0, 1.0)


def test_a_brief_gap_in_the_commands_stops_the_motors_and_no_more():
    loop = Loop()
    loop.tick(5)
    assert loop.tick(6, duties=None) == OFF
    assert loop.tick(14, duties=None) == OFF
    assert (loop.tick(), loop.arming.episode, loop.arming.counts["gaps"]) == ((0.2, 0.3), 1, 1)


def test_a_robot_that_tipped_over_during_a_gap_is_disarmed():
    loop = Loop()
    loop.tick(8, duties=None)
    assert loop.tick(tilt=0.5) == OFF
    assert loop.arming.reason is Reason.SILENT


@pytest.mark.parametrize("ticks", [0, 5])
@pytest.mark.parametrize(("seconds", "reason"), [(0.07, None), (0.3, Reason.LINK_LOST)])
def test_a_lost_link_stops_the_motors_and_disarms_if_it_lasts(ticks, seconds, reason):
    loop = Loop()
    loop.tick(ticks)
    loop.now += seconds
    assert loop.arming.output(loop.now) == OFF
    assert loop.tick() == (OFF if reason else (0.2, 0.3))
    assert loop.arming.reason is reason


def test_a_second_sender_is_dropped_and_takes_over_only_while_disarmed():
    loop = Loop()
    for _ in range(50):
        loop.tick(duties=(math.nan, 1.0), sender=2)
        loop.arming.receive(loop.now, loop.arming.sequence, (0.2, 0.3), 1)
    assert loop.arming.output(loop.now) == (0.2, 0.3)
    assert loop.arming.counts["foreign commands"] == 50
    assert loop.tick(40, sender=2) == OFF
    assert loop.arming.reason is Reason.SILENT
    assert loop.arming.arm(loop.now) is None
    assert loop.tick(duties=(0.4, 0.5), sender=2) == (0.4, 0.5)


def test_old_repeated_and_future_commands_are_dropped():
    loop = Loop()
    loop.tick(10)
    arming = loop.arming
    for sequence in (1, arming.sequence - 1, arming.sequence, arming.sequence + 1):
        assert not arming.receive(loop.now, sequence, (0.9, 0.9), 1)
    assert arming.output(loop.now) == (0.2, 0.3)


def test_wheels_that_spin_up_under_an_upright_body_mean_lifted():
    loop = Loop()
    for step in range(60):
        loop.tick(speed=3.0 * (1 - math.exp(-step / 10)))
    assert loop.arming.reason is Reason.LIFTED


def test_skidding_on_a_slippery_floor_is_not_taken_for_being_lifted_and_rarely_drops_it():
    plant, count = load_plant("mip"), 30
    robots = plant.sample_parameters(np.random.default_rng(9), count)
    world = MujocoSimulator(plant, np.zeros((count, 7)), robots, grip=0.3)
    pairs = [(Balancer(lam=1.0), Arming(ROBOT)) for _ in range(count)]
    skids = np.zeros(count)
    for _, arming in pairs:
        arming.begin(0.0)
    for step in range(500):
        now, measured, duties = step / 100, world.measured, []
        for (balancer, arming), state in zip(pairs, measured, strict=True):
            if balancer.active:
                balancer.drive(2.0 if step // 200 % 2 else -2.0)
            sequence = arming.observe(now, state)
            arming.receive(now, sequence, balancer.step(state, arming.armed), 1)
            duties.append(arming.output(now))
        skids = np.maximum(skids, np.abs(measured[:, 5] - world.state[:, 5]))
        world.step(np.array(duties))
    assert (skids > 0.5).sum() >= 10
    assert [arming.reason for _, arming in pairs if arming.reason] in ([], [Reason.FALL])


@pytest.mark.parametrize("seed", [1, 2])
def test_brisk_driving_is_no_hazard(seed):
    ride, arming = Ride(seed=seed, lam=1.0), Arming(ROBOT)
    arming.begin(0.0)
    states = []
    for goal in (*TARGETS[:4], TARGETS[0]._replace(x=6.0)):
        ride.balancer.go_to(*goal)
        states.extend(ride.run(3))
    for step, measured in enumerate(states):
        arming.receive(step / 100, arming.observe(step / 100, measured), (0.0, 0.0), 1)
    assert np.abs(states)[:, 5].max() > 0.5
    assert arming.armed, arming.reason


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.floats(), st.floats(), st.floats(), st.integers(1, 2)), max_size=20))
def test_no_input_gives_a_bad_duty_or_arms(inputs):
    loop, disarmed = Loop(), False
    for tilt, speed, duty, sender in inputs:
        duties = loop.tick(duties=(duty, 0.1), sender=sender, tilt=tilt, speed=speed)
        disarmed |= not loop.arming.armed
        assert duties == OFF if disarmed else all(-1 <= duty <= 1 for duty in duties)
