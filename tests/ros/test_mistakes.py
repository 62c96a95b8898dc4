"""Everyday mistakes around a running robot, with real processes. None may drop it."""

import copy
import os
import pty
import signal
import subprocess
import sys
import termios
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from harness import PATIENCE, Child, mip, probe
from rcl_interfaces.srv import ListParameters

from doi_msgs.msg import Command, Event, Motors, State, Status
from doi_ros import topics
from doi_ros.poses import stamped
from mip_robot.state import Pose

HERE = "mistakes"


class Robot:
    """`mip up backend:=virtual` in a terminal of its own, and the newest of what it says."""

    def __init__(self, node, terminal):
        self.node, self.terminal = node, terminal
        self.states = node.listen(State, topics.STATE, topics.LOOP_SUBSCRIBER)
        self.statuses = node.listen(Status, topics.STATUS, topics.LATCHED)
        self.motors = node.listen(Motors, topics.MOTORS, topics.LATCHED)
        self.events = node.listen(Event, topics.EVENTS, topics.RECENT)
        self.reports = node.listen(DiagnosticArray, "/diagnostics")
        self.goals = node.talker(PoseStamped, topics.GOAL)
        node.until(lambda: self.states and self.statuses and self.motors)

    def stand(self):
        self.node.call(topics.RESET)
        self.node.until(lambda: self.node.call(topics.ARM).success)
        self.node.call(topics.HOLD)
        self.wait(0.2)
        self.episode = self.states[-1].episode

    def wait(self, seconds, meanwhile=lambda: None, period=0.05):
        for _ in range(round(seconds / period)):
            meanwhile()
            end = time.monotonic() + period
            self.node.until(lambda end=end: time.monotonic() > end)

    def becomes(self, status):
        self.node.until(lambda: self.statuses[-1].status == status)

    def count(self, name):
        values = [v for report in self.reports[-3:] for v in report.status[0].values]
        return max([int(v.value) for v in values if v.key == name], default=0)

    def assert_never_dropped(self):
        self.wait(0.1)
        assert (self.states[-1].armed, self.states[-1].episode) == (True, self.episode)


@pytest.fixture(scope="module")
def running():
    master, terminal = pty.openpty()
    command = ["mip", "up", "backend:=virtual", "viewer_port:=0", f"namespace:={HERE}"]
    up = subprocess.Popen(command, stdout=terminal, stderr=terminal)
    try:
        with probe(HERE) as node:
            yield Robot(node, terminal)
    finally:
        up.send_signal(signal.SIGINT)
        assert up.wait(PATIENCE) == 0
        os.close(master), os.close(terminal)


@pytest.fixture
def robot(running):
    running.stand()
    yield running
    running.assert_never_dropped()


def test_a_second_system_or_node_refuses_to_start(robot, tmp_path):
    done = mip("up", f"namespace:={HERE}", f"record:={tmp_path}/bag")
    assert done.returncode == 2 and "already runs in the namespace /mistakes" in done.stderr
    assert not (tmp_path / "bag").exists()
    for name in ("doi_controller", "doi_sim"):
        child = Child.node(name, tmp_path / name, namespace=HERE)
        assert child.process.wait(PATIENCE) == 2 and "already runs" in child.output


def test_a_robot_on_another_machine_is_noticed_by_its_states(robot):
    elsewhere = "from doi_ros import claims; claims.claim = lambda *_: None"
    code = f"{elsewhere}; from doi_sim.node import main; raise SystemExit(main())"
    command = [sys.executable, "-c", code, "--ros-args", "-r", f"__ns:=/{HERE}"]
    done = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    robot.node.until(lambda: done.poll() is not None)
    assert done.returncode == 2 and "already runs" in done.stderr.read()


def test_a_replayed_bag_is_dropped_and_counted(robot):
    with probe(HERE) as player:
        states = player.talker(State, topics.STATE)
        commands = player.talker(Command, topics.COMMAND)

        def replay():
            """The worst case: the very next numbers, from a run in which the robot fell."""
            state = copy.deepcopy(robot.states[-1])
            state.sequence, state.tilt, state.armed = state.sequence + 1, 1.4, False
            state.header.stamp.sec -= 3600
            states.publish(state)
            commands.publish(Command(header=state.header, sequence=state.sequence, left=1.0))

        first = len(robot.statuses)
        robot.wait(1.0, replay, 0.01)
    robot.node.until(lambda: robot.count("foreign states") and robot.count("foreign commands"))
    assert not {"fallen", "disarmed"} & {status.status for status in robot.statuses[first:]}


def test_a_terminal_that_is_stopped_holds_nothing_up(robot):
    termios.tcflow(robot.terminal, termios.TCOOFF)  # what Ctrl-S does
    try:
        x = robot.states[-1].x + 0.2
        robot.goals.publish(stamped(Pose(x)))
        robot.node.until(lambda: robot.statuses[-1].goal.position.x == x)
        robot.wait(0.6)
        robot.assert_never_dropped()
    finally:
        termios.tcflow(robot.terminal, termios.TCOON)


def test_hold_wins_over_a_repeated_goal_and_says_so(robot):
    def repeat():
        robot.goals.publish(stamped(Pose(40)))

    robot.wait(0.6, repeat, 0.3)
    assert robot.node.call(topics.HOLD).success
    robot.wait(1.2, repeat, 0.3)
    assert robot.statuses[-1].status == "cancelled" and robot.statuses[-1].goal.position.x < 5
    assert [event.kind for event in robot.events if event.kind != "refused"][-2:] == [
        "goal",
        "hold",
    ]
    assert "only repeats" in robot.events[-1].text


def test_an_idle_joystick_does_not_cancel_a_goal(robot):
    joystick, x = robot.node.talker(Twist, topics.VELOCITY), robot.states[-1].x + 0.4
    words = ["mip", "goal", str(x), "0", "--wait", "--tolerance", "0.15", "-n", HERE]
    goal = subprocess.Popen(words)
    while goal.poll() is None:
        robot.wait(0.05, lambda: joystick.publish(Twist()))
    assert goal.returncode == 0 and robot.states[-1].x == pytest.approx(x, abs=0.2)


def test_closing_the_terminal_of_a_waiting_goal_brakes(robot):
    master, terminal = pty.openpty()
    words = ["setsid", "--ctty", "mip", "goal", "50", "0", "--wait", "-n", HERE]
    goal = subprocess.Popen(words, stdin=terminal, stdout=terminal, stderr=terminal)
    robot.node.until(lambda: robot.statuses[-1].goal.position.x == 50)
    os.close(terminal), os.close(master)
    robot.becomes("cancelled")
    goal.wait(PATIENCE)


def test_every_node_answers_ros2_param_list(robot):
    for node in ("doi_viewer", "doi_controller", "mip_hw_bridge", "virtual_teensy") * 2:
        assert "robot" in robot.node.call(f"{node}/list_parameters", ListParameters).result.names


def test_a_low_battery_brakes_and_refuses_drives_while_it_balances_on(robot):
    assert mip("goal", 60, 0, "-n", HERE).returncode == 0
    robot.node.until(lambda: robot.states[-1].speed > 0.6)
    robot.node.set_parameter("virtual_teensy", "faults", "low_battery")
    try:
        robot.becomes("cancelled")
        assert robot.motors[-1].battery_low and "charge" in robot.motors[-1].advice
        refused = mip("goal", 0, 0, "-n", HERE)
        assert refused.returncode == 1 and "the battery is low" in refused.stderr
        robot.node.until(lambda: abs(robot.states[-1].speed) < 0.1)
    finally:
        robot.node.set_parameter("virtual_teensy", "faults", "none")
    robot.node.until(lambda: not robot.motors[-1].battery_low)
