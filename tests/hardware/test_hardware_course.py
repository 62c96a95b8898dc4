"""The thesis's course through the bridge's logic, a pty and the virtual Teensy."""

import math

import numpy as np
import pytest

from mip_robot.control.course import COURSE, SECONDS_EACH
from mip_robot.state import Pose


def drive(rig, goals):
    """The distance that is left to each goal, by odometry."""
    distances = []
    for rig.goal in goals:  # noqa: B020
        rig.run(SECONDS_EACH)
        assert rig.arming.armed, rig.arming.summary
        distances.append(rig.goal.distance_to(Pose(*rig.state[:3])))
    return distances


@pytest.mark.parametrize("protocol", ["framed", "thesis"])
def test_the_ten_goal_course(make_rig, protocol):
    rig = make_rig(protocol)
    rig.teensy.electronics.gyro_bias[:] = np.radians([-20, 20, 20])
    distances = drive(rig.start(), COURSE)
    tilt_errors = np.array(rig.states)[150:, 3] - np.array(rig.truths)[150:, 3]
    tilt_rms = math.degrees(np.sqrt(np.mean(tilt_errors**2)))
    print(f"worst goal {100 * max(distances):.1f} cm, tilt error {tilt_rms:.2f} degrees RMS")
    assert tilt_rms < 1
    assert max(distances) < 0.05


@pytest.mark.parametrize(
    ("protocol", "fault"), [("framed", "lossy"), ("framed", "noisy"), ("thesis", "lossy")]
)
def test_it_keeps_balancing_with_five_percent_of_the_frames_gone_each_way(
    make_rig, protocol, fault
):
    rig = make_rig(protocol).start()
    rig.teensy.set_faults([fault])
    assert max(drive(rig, COURSE[1:5])) < 0.15
    counts = rig.bridge.driver.counts
    names = ["lost frames", "lost commands at the board"] if protocol == "framed" else []
    for name in names or ["reopenings"]:
        assert counts[name] > 0.04 * 4000
