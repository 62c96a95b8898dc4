import math

import numpy as np
import pytest
from driving import Ride
from hypothesis import given, settings
from hypothesis import strategies as st

from mip_robot.control.arming import Arming, Limits, Reason
from mip_robot.control.course import TARGETS
from mip_robot.description.file import load_robot
from mip_robot.state import OFF

LIMITS = Limits.of(load_robot("mip"))


def state(tilt=0.0, speed=0.0):
    return [0.0, 0.0, 0.0, tilt, 0.0, speed, 0.0]


class Loop:
    def __init__(self, arm=True):
        self.arming, self.now = Arming(LIMITS), 0.0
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
        ({"sender": 2}, "second node"),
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
        ({"duties": None, "count": 6}, Reason.SILENT),
        ({"sender": 2}, Reason.SECOND_SENDER),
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


def test_a_short_gap_or_saturation_does_not_disarm():
    loop = Loop()
    loop.tick()
    assert loop.tick(4, duties=None) == (0.2, 0.3)
    assert loop.tick(90, duties=(1.0, 1.0)) == (1.0, 1.0)


@pytest.mark.parametrize("ticks", [0, 5])
def test_a_lost_link_disarms(ticks):
    loop = Loop()
    loop.tick(ticks)
    assert loop.arming.output(loop.now + 0.07) == OFF
    assert loop.arming.reason is Reason.LINK_LOST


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


@pytest.mark.parametrize("seed", [1, 2])
def test_brisk_driving_is_no_hazard(seed):
    ride, arming = Ride(seed=seed, lam=1.0), Arming(LIMITS)
    arming.begin(0.0)
    states = []
    for goal in (*TARGETS[:4], TARGETS[0]._replace(x=6.0)):
        ride.pilot.go(goal)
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
