"""The estimate against the simulated robot's true state."""

import math
import random

import numpy as np
import pytest
from lockstep_rig import robot_file

from mip_robot import RobotState
from mip_robot.description.file import load_robot
from mip_robot.description.wiring import Wiring
from mip_robot.estimation.estimator import Estimator
from mip_robot.state import Pose

AXES = [sign + axis for sign in "+-" for axis in "xyz"]
UPRIGHT = (0.0, 0.0, 9.81)


def errors(rig, start=150):
    return np.array(rig.states[start:]) - rig.truths[start:]


def rms_degrees(values):
    return math.degrees(np.sqrt(np.mean(np.square(values))))


@pytest.mark.parametrize("seed", range(6))
def test_any_mounting_and_wiring_that_the_robot_file_describes_works(make_rig, tmp_path, seed):
    rng = random.Random(seed)
    wiring = {n: rng.random() < 0.5 for n, f in Wiring.model_fields.items() if f.annotation is bool}
    wiring["imu_up"] = AXES[seed]
    wiring["imu_forward"] = rng.choice([axis for axis in AXES if axis[1] != AXES[seed][1]])
    wiring |= {"balance_tilt": rng.uniform(-0.2, 0.2), "imu_height": rng.uniform(0, 0.2)}
    rig = make_rig(robot=robot_file(tmp_path / "robot.yaml", hardware=wiring)).start()
    rig.goal = Pose(0.5, 0.4, 1.0)
    rig.run(4)  # through the wrap of the board's clock and of its encoder counters
    assert rig.arming.armed
    assert math.hypot(*rig.state[:2]) > 0.4
    assert np.abs(errors(rig)[:, :3]).max() < 0.01
    assert rms_degrees(errors(rig)[:, 3]) < 1


def test_tilt_holds_under_pushes_and_a_gyro_that_warms_up(make_rig):
    rig = make_rig()
    rig.teensy.electronics.gyro_bias[:] = np.radians([20, -20, 20])
    rig.start()
    for second in range(40):
        rig.teensy.electronics.gyro_bias += math.radians(0.05)
        if second % 4 == 0:
            rig.teensy.body.push(speed=0.3 if second % 8 else -0.3)
        rig.run(1)
    assert rig.arming.armed
    assert rms_degrees(errors(rig)[:, 3]) < 1
    assert np.abs(errors(rig, -1000).mean(axis=0)[[4, 6]]).max() < 0.015  # of 0.035 that it drifted


def test_it_calibrates_lying_down_and_follows_the_robot_being_stood_up(make_rig):
    rig = make_rig()
    rig.teensy.body.held_at, rig.teensy.body.state = -1.45, RobotState(tilt=-1.45)
    rig.run(1.5)
    assert "lying down" in rig.arm()
    rig.teensy.body.held_at = 0.0
    rig.run(1.2)
    assert abs(errors(rig)[-1, 3]) < math.radians(1)
    assert rig.arm() is None


@pytest.mark.parametrize("outage", [0.01, 0.1, 0.2, 0.3])
def test_the_tilt_is_found_again_after_a_reboot_in_the_middle_of_a_fall(make_rig, outage):
    rig = make_rig().start()
    rig.teensy.body.push(tilt_rate=1.5)
    rig.teensy.set_faults(["reset"])
    rig.run(outage)
    rig.teensy.set_faults([])
    rig.run(1.5)
    rig.teensy.body.held_at = 0.0
    rig.run(1.0)
    assert abs(errors(rig)[-1, 3]) < math.radians(1)
    assert abs(errors(rig)[-1, 4]) < 0.02


@pytest.mark.parametrize("motion", ["swaying", "leaning slowly", "turning slowly"])
def test_motion_is_not_mistaken_for_a_bias(motion):
    estimator = Estimator(load_robot("mip"))
    for step in range(500):
        tilt = 0.001 * step if motion == "leaning slowly" else 0.0
        gyro = (0.0, 0.2 * math.sin(step / 5) if motion == "swaying" else 0.1, 0.1)
        turned = (-0.0014, 0.0014) if motion == "turning slowly" else (0.0, 0.0)
        estimator.update(0.01, turned, (gyro, (-9.81 * math.sin(tilt), 0, 9.81)), False)
    assert estimator.bias is None


def test_a_spinning_wheel_does_not_turn_the_heading():
    estimator = Estimator(load_robot("mip"))
    for step in range(150):
        turned = (0.0, 0.1 if step > 120 else 0.0)
        estimator.update(0.01, turned, ((0.1, 0.2, 0.3), UPRIGHT), False)
    assert estimator.bias == pytest.approx((0.1, 0.2, 0.3))
    assert abs(estimator.state.yaw) < 0.01


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"imu_forward": "z"}, "different axes"),
        ({"imu_up": "w"}, r"'\+x', '-x'"),
        ({"battery_low": 14}, "can measure"),
        ({"balance_tilt": 3}, "0.35"),
    ],
)
def test_impossible_wiring_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        Wiring(**values)


def test_wiring_takes_units_and_axes_as_people_write_them():
    wiring = Wiring(imu_up="X", imu_forward="-Z", imu_height="12 cm", battery_low="7 V")
    assert wiring == Wiring(imu_up="+x", imu_forward="-z", imu_height=0.12, battery_low=7)
