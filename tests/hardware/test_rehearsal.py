"""The hardware path as a user meets it: `mip up backend:=virtual` and `mip check`."""

import math
import signal
import subprocess

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from live_rig import Client, LiveRig
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import BatteryState, Imu, JointState

from doi_ros import topics
from doi_ros.poses import stamped
from mip_robot.state import Pose


@pytest.fixture(params=["framed", "thesis"])
def system(request):
    client = Client()
    client.protocol = request.param
    arguments = ["backend:=virtual", f"protocol:={request.param}", "viewer:=false"]
    process = subprocess.Popen(["mip", "up", *arguments, f"namespace:={client.namespace}"])
    yield client
    process.send_signal(signal.SIGINT)
    client.close()
    assert process.wait(60) == 0


def set_faults(client, text):
    parameters = [Parameter("faults", value=text).to_parameter_msg()]
    answer = client.call("virtual_teensy/set_parameters", SetParameters, parameters=parameters)
    return answer.results[0]


def test_from_start_up_to_a_goal_and_a_pulled_cable(system):
    reports = []

    def keep(array):
        name = f"{system.namespace}/mip_hw_bridge"
        reports.extend({v.key: v.value for v in s.values} for s in array.status if s.name == name)

    system.node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
    kinds = {"odom": Odometry, "imu/data": Imu, "joint_states": JointState}
    if system.protocol == "framed":
        kinds["battery_state"] = BatteryState
    for topic, kind in kinds.items():
        system.watch(kind, topic)
    system.until(lambda: kinds.keys() <= system.latest.keys())
    assert not system.state.armed
    imu = system.latest["imu/data"]
    assert imu.header.frame_id == f"{system.namespace}/imu_link"
    if system.protocol == "framed":
        assert imu.linear_acceleration.z == pytest.approx(9.81, abs=0.3)
        assert system.latest["battery_state"].voltage == pytest.approx(12.1, abs=0.1)
    else:
        assert imu.linear_acceleration_covariance[0] == -1

    goals = system.node.create_publisher(PoseStamped, topics.GOAL, 10)
    system.until(goals.get_subscription_count)

    def has_arrived():
        if not system.state.armed:  # at first, and after a stall of a busy machine
            system.call(topics.RESET)
            system.arm()
        goals.publish(stamped(Pose(0.4, 0.0, 0.0)))
        sequence = system.state.sequence
        system.until(lambda: system.state.sequence > sequence + 20)
        position = system.latest["odom"].pose.pose.position
        return system.state.armed and math.hypot(position.x - 0.4, position.y) < 0.1

    system.until(has_arrived)
    assert 0 < float(reports[-1]["median delay [ms]"]) < 60
    assert reports[-1]["reconnections"] == "0"

    assert "Choose from: unplugged" in set_faults(system, "gremlins").reason
    assert set_faults(system, "unplugged").successful
    system.until(lambda: "plugged" in reports[-1]["link"])
    assert not system.call(topics.ARM).success
    set_faults(system, "")
    system.until(lambda: reports[-1]["reconnections"] == "1" and not system.state.armed)


def test_mip_check_ends_cleanly_when_nobody_answers(tmp_path):
    rig = LiveRig(tmp_path, "framed")
    try:
        command = ["mip", "check", f"port:={tmp_path}/port"]
        result = subprocess.run(command, input="\n", capture_output=True, text=True, timeout=90)
    finally:
        rig.close()
    assert "the battery reads 12.1 V" in result.stdout
    assert "Lean it forward" in result.stdout
    assert (result.returncode, rig.last_driven_us) == (2, 0)
    assert "needs someone to answer" in result.stderr
