"""`mip.launch.py` under the real launch system."""

import unittest

import pytest

pytest.importorskip("launch_ros", reason="launch_ros comes with ROS 2 and has no wheel")

import launch_testing.actions
import launch_testing.asserts
from ament_index_python.packages import get_package_share_path
from harness import mip
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription


@pytest.mark.launch_test
def generate_test_description():
    file = get_package_share_path("doi_control") / "launch" / "mip.launch.py"
    arguments = {"lockstep": "true", "lambda": "1", "viewer": "false", "namespace": "launched"}
    robot = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=arguments.items()
    )
    return LaunchDescription([robot, launch_testing.actions.ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_it_drives_to_a_goal_with_the_given_lambda(self):
        where = "-n", "launched", "--patience", 60
        done = mip("goal", 0.5, 0.3, "--timeout", 12, "--tolerance", 0.15, *where)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("lambda 1", mip("status", *where).stdout)


@launch_testing.post_shutdown_test()
class TestStopped(unittest.TestCase):
    def test_every_node_ended_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
