import math
from xml.etree import ElementTree

import numpy as np
import pytest
from geometry_msgs.msg import Point, Quaternion
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from doi_core.errors import InputError
from doi_ros import poses
from mip_robot.description.file import load_robot
from mip_robot.description.urdf import robot_urdf
from mip_robot.state import Pose, to_goal_frame, wrap

POSES = st.builds(Pose, *[st.floats(-20, 20)] * 3)


def test_a_robot_behind_a_goal_that_faces_north():
    seen = to_goal_frame([1.0, 1.0, 0.0, 0.1, 0.2, 0.3, 0.4], Pose(1, 3, math.pi / 2))
    assert seen == pytest.approx([-2, 0, -math.pi / 2, 0.1, 0.2, 0.3, 0.4])


@settings(derandomize=True, deadline=None)
@given(POSES, POSES)
def test_the_goal_frame_undoes_composition(goal, local):
    x, y, yaw = to_goal_frame([*goal.then(local), 0, 0, 0, 0], goal)[:3]
    assert (x, y, wrap(yaw - local.yaw)) == pytest.approx((local.x, local.y, 0), abs=1e-9)


def planar_pose(x, y, xyzw):
    turn = Quaternion(**dict(zip("xyzw", map(float, xyzw), strict=True)))
    return poses.planar_pose(Point(x=float(x), y=float(y)), turn)


def test_quaternions_agree_with_scipy():
    truth = Rotation.from_euler("ZY", [2.5, 0.3]).as_quat()
    poses.orient(turn := Quaternion(), 2.5, 0.3)
    assert [turn.x, turn.y, turn.z, turn.w] == pytest.approx(truth)
    for scale in (1, -1, 1e-200, 5, 1e200):
        assert planar_pose(0, 0, tuple(scale * truth)).yaw == pytest.approx(2.5)
    assert planar_pose(1, 2, (0, 0, 0, 0)) == Pose(1, 2, 0)


@pytest.mark.parametrize(("x", "w"), [(math.nan, 1), (0, math.inf), (1e300, 1)])
def test_an_unusable_pose_is_refused(x, w):
    with pytest.raises(InputError):
        planar_pose(x, 0, (0, 0, 0, w))


def test_mujoco_reads_the_urdf_as_the_robot():
    import mujoco

    robot = load_robot("mip")
    model = mujoco.MjModel.from_xml_string(robot_urdf(robot))
    left, right = model.body("left_wheel"), model.body("right_wheel")
    assert left.pos - right.pos == pytest.approx([0, robot.wheels.track.value, 0])
    assert left.mass == pytest.approx(robot.wheels.mass.value)
    assert np.array_equal(model.joint("left_wheel_joint").axis, [0, 1, 0])


def test_a_prefix_stays_text_in_the_urdf():
    links = ElementTree.fromstring(robot_urdf(load_robot("mip"), '"<a/')).findall("link")
    assert links[0].get("name") == '"<a/base_link'
