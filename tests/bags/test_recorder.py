"""`mip record` as a process of its own, fed over DDS."""

import fcntl
import os
import resource
import signal
import subprocess
import time
import uuid

import numpy as np
import pytest
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader
from std_msgs.msg import String

from doi_core.bags import read_run
from doi_msgs.msg import Command, Event, State
from doi_ros import topics


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Robot:
    """Publishes numbered states with their commands, in a namespace of its own."""

    def __init__(self, context):
        self.node = rclpy.create_node("robot", namespace=f"r{uuid.uuid4().hex}", context=context)
        self.states = self.node.create_publisher(State, topics.STATE, topics.LOOP_PUBLISHER)
        self.commands = self.node.create_publisher(Command, topics.COMMAND, topics.LOOP_PUBLISHER)
        self.count = 0
        self.recorder = None

    def record(self, folder, stderr=subprocess.PIPE):
        command = ["mip", "record", folder, "--namespace", self.node.get_namespace()]
        self.recorder = subprocess.Popen(command, stderr=stderr, text=True)
        wait_for(lambda: self.states.get_subscription_count() or self.recorder.poll() is not None)
        assert self.recorder.poll() is None, self.recorder.stderr.read()
        wait_for(self.commands.get_subscription_count)

    def step(self):
        self.count += 1
        state = State(sequence=self.count, armed=True, x=float(self.count))
        state.header.stamp.sec = self.count
        self.states.publish(state)
        self.commands.publish(Command(header=state.header, sequence=self.count, left=-state.x))

    def stop_recorder(self, number):
        self.recorder.send_signal(number)
        return self.recorder.wait(60)


@pytest.fixture
def robot():
    context = rclpy.Context()
    context.init()
    robot = Robot(context)
    yield robot
    robot.recorder.kill()
    robot.recorder.communicate()
    robot.node.destroy_node()
    context.shutdown()


@pytest.fixture
def paused_terminal():
    """A pipe that is full, so that a write to it waits for good."""
    outlet, inlet = os.pipe()
    os.write(inlet, bytes(fcntl.fcntl(inlet, fcntl.F_GETPIPE_SZ)))
    yield inlet
    os.close(inlet)
    os.close(outlet)


def test_nothing_is_lost_at_thousands_of_steps_a_second_or_to_a_paused_terminal(
    robot, paused_terminal, tmp_path
):
    description = robot.node.create_publisher(String, "robot_description", topics.LATCHED)
    description.publish(String(data="<robot/>"))
    kept = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    events = robot.node.create_publisher(Event, topics.EVENTS, kept)
    for text in ("first", "second"):  # before anybody listens
        event = Event(sequence=1, kind=Event.GOAL, text=text)
        event.header.stamp.sec = 1
        events.publish(event)
    robot.record(tmp_path / "bag", stderr=paused_terminal)
    wait_for(lambda: description.get_subscription_count() and events.get_subscription_count())
    for _ in range(1000):
        for _ in range(10):
            robot.step()
        time.sleep(0.001)  # at most 10,000 steps a second
    assert robot.stop_recorder(signal.SIGINT) == 0

    run = read_run(tmp_path / "bag")
    np.testing.assert_array_equal(run.states[:, 0], np.arange(1, 10_001))
    np.testing.assert_array_equal(run.commands[:, 0], -run.states[:, 0])
    assert [event.text for event in run.events] == ["first", "second"]
    assert not run.warnings
    with Reader(tmp_path / "bag") as reader:
        (latched,) = reader.topics[description.topic_name].connections
        assert latched.msgcount == 1
        assert latched.ext.offered_qos_profiles[0].durability == QosDurability.TRANSIENT_LOCAL


def test_sigkill_loses_at_most_a_second_and_the_rest_is_never_overwritten(robot, tmp_path):
    robot.record(tmp_path / "bag")
    sent = []
    for _ in range(250):
        robot.step()
        sent.append(time.monotonic())
        time.sleep(0.01)
    killed = time.monotonic()
    robot.stop_recorder(signal.SIGKILL)

    again = subprocess.run(["mip", "record", tmp_path / "bag"], capture_output=True, text=True)
    assert again.returncode == 2 and "exists already" in again.stderr
    run = read_run(tmp_path / "bag")
    np.testing.assert_array_equal(run.sequences, np.arange(1, len(run.times) + 1))
    assert len(run.times) >= np.searchsorted(sent, killed - 1)
    assert "cut off" in run.warnings[0]


def test_a_full_disk_ends_the_recording_with_a_message_and_a_readable_bag(robot, tmp_path):
    robot.record(tmp_path / "bag")
    resource.prlimit(robot.recorder.pid, resource.RLIMIT_FSIZE, (15_000, 15_000))
    wait_for(lambda: robot.step() or robot.step() or robot.recorder.poll() is not None)
    errors = robot.recorder.stderr.read()
    assert robot.recorder.returncode == 2
    assert "Recording stopped: File too large" in errors and "Traceback" not in errors
    assert len(read_run(tmp_path / "bag").times) > 20
