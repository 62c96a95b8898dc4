"""The controller's process, with the test playing the robot and so owning the time."""

import math
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from harness import Child, probe
from nav_msgs.msg import Path
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.action import ActionClient
from rclpy.duration import Duration

from doi_core import Policy
from doi_msgs.action import DriveToPose
from doi_msgs.msg import Command, State, Status
from doi_ros import topics
from doi_ros.poses import stamped
from mip_robot.state import Pose


class Puppet:
    """A robot that stays wherever the test puts it."""

    def __init__(self, node, controller):
        self.node, self.controller = node, controller
        self.commands = node.listen(Command, topics.COMMAND)
        self.statuses = node.listen(Status, topics.STATUS, topics.LATCHED)
        self.states = node.talker(State, topics.STATE)
        self.goals = node.talker(PoseStamped, topics.GOAL)
        self.action = ActionClient(node, DriveToPose, topics.DRIVE_TO_POSE)
        node.until(self.action.server_is_ready)
        self.state = State()

    def restart(self):
        old = self.state
        self.state = State(sequence=old.sequence, episode=old.episode + 1, armed=True)
        self.state.x, self.state.y, self.state.yaw = 1.0, 2.0, math.pi / 2
        self.state.header.frame_id = "odom"
        return self.step()

    def step(self, age=0, **fields):
        state = self.state
        state.sequence += 1
        for name, value in fields.items():
            setattr(state, name, value)
        state.header.stamp = (self.node.get_clock().now() - Duration(seconds=age)).to_msg()
        sent = [-math.inf]

        def answered():
            if self.commands and self.commands[-1].sequence == state.sequence:
                return self.commands[-1]
            if time.monotonic() > sent[0] + 0.5:
                sent[0] = time.monotonic()
                self.states.publish(state)

        return self.node.until(answered)

    def until(self, condition):
        """Step until `condition` holds for a command."""
        return self.node.until(lambda: condition(command := self.step()) and command, poll=0)

    def send(self, publisher, message):
        """Publish, and return the goal once the controller has taken a new one."""
        count = self.step().goal_count
        publisher.publish(message)
        return goal_of(self.until(lambda command: command.goal_count > count))

    def start_action(self, pose, feedback=None, **fields):
        count = self.step().goal_count
        sent = self.action.send_goal_async(DriveToPose.Goal(pose=stamped(pose), **fields), feedback)
        self.until(lambda command: sent.done() and command.goal_count > count)
        return sent.result()

    def ending(self, handle):
        ended = handle.get_result_async()
        self.until(lambda _: ended.done())
        return ended.result().status, ended.result().result.message


def goal_of(command):
    return Pose(command.goal_x, command.goal_y, command.goal_yaw)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    log = tmp_path_factory.mktemp("controller") / "log"
    child = Child.node("doi_controller", log, namespace="puppet", max_state_age=30)
    with child, probe("puppet") as node:
        yield Puppet(node, child)


@pytest.fixture
def robot(running):
    running.restart()
    return running


def test_commands_are_the_policys_in_the_goals_frame(robot):
    policy, command = Policy.load("mip"), robot.restart()
    _, memory = policy.step(np.zeros((1, 7)), policy.initial_memory(1))
    assert goal_of(command) == pytest.approx(Pose(1, 2, math.pi / 2))
    for _ in range(3):
        command = robot.step(y=1.75, tilt=0.05)
        duties, memory = policy.step([[-0.25, 0, 0, 0.05, 0, 0, 0]], memory)
        assert (command.left, command.right) == pytest.approx(duties[0], abs=1e-5)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"tilt": 1.35}, "fallen"),
        ({"armed": False}, "disarmed"),
        ({"speed": math.nan}, "driving"),
        ({"age": 40}, "driving"),
    ],
)
def test_zero_duties(robot, fields, status):
    assert robot.step(tilt=0.1).left != 0
    command = robot.step(**fields)
    assert (command.left, command.right) == (0, 0)
    robot.node.until(lambda: robot.statuses and robot.statuses[-1].status == status)


def test_lambda_as_the_ros2_command_sends_it(robot):
    for value in (1, -1, 0.3, "1e-3"):
        assert robot.node.set_parameter("doi_controller", "lambda", value).successful
        assert robot.step().lam == float(value)
    for value in (2, -1.01, math.nan, "brisk", True, [0.1], None):
        result = robot.node.set_parameter("doi_controller", "lambda", value)
        assert not result.successful
        assert "lambda" in result.reason and "-1" in result.reason
    assert robot.step().lam == 1e-3
    assert robot.node.set_parameter("doi_controller", "lambda", 0).successful


def test_every_parameter_is_described(robot):
    names = robot.node.call("doi_controller/list_parameters", ListParameters).result.names
    names = set(names) - {"use_sim_time", "start_type_description_service"}
    answer = robot.node.call("doi_controller/describe_parameters", DescribeParameters, names=names)
    assert "lambda" in names and all(descriptor.description for descriptor in answer.descriptors)


def test_goals_as_people_send_them(robot):
    typed = PoseStamped()
    typed.pose.position.x, typed.pose.orientation.w = 0.5, 0.0
    assert robot.send(robot.goals, typed) == Pose(0.5)

    foxglove = stamped(Pose(-3, 1), "map")
    foxglove.header.stamp.sec = 2**31 - 1
    foxglove.pose.orientation.z = foxglove.pose.orientation.w = 1.0
    publisher = robot.node.talker(PoseStamped, "move_base_simple/goal")
    assert robot.send(publisher, foxglove) == pytest.approx(Pose(-3, 1, math.pi / 2))


def test_a_best_effort_publisher_is_heard_and_a_reliable_one_only_once(robot):
    publisher = robot.node.create_publisher(PoseStamped, topics.GOAL, topics.LOOP_SUBSCRIBER)
    robot.node.until(publisher.get_subscription_count)
    assert robot.send(publisher, stamped(Pose(-7, 7))) == Pose(-7, 7)
    robot.node.destroy_publisher(publisher)
    count = robot.step().goal_count
    for x in range(20):
        robot.send(robot.goals, stamped(Pose(10 * x)))
    assert robot.step().goal_count == count + 20


def test_a_repeated_relative_goal_does_not_drive_further(robot):
    ahead = stamped(Pose(0.5), "base_link")
    goal = robot.send(robot.goals, ahead)
    assert goal == pytest.approx(Pose(1, 2.5, math.pi / 2))
    for _ in range(50):
        robot.goals.publish(ahead)
        assert goal_of(robot.step(y=robot.state.y + 0.005)) == goal


@pytest.mark.parametrize(
    ("message", "words"),
    [(stamped(Pose(math.nan)), "not finite"), (stamped(Pose(), "moon"), "unknown frame 'moon'")],
    ids=["nan", "frame"],
)
def test_a_bad_goal_is_logged_and_the_last_one_kept(robot, message, words):
    goal = robot.send(robot.goals, stamped(Pose(4, 4)))
    robot.goals.publish(message)
    robot.until(lambda _: words in robot.controller.output)
    assert goal_of(robot.step()) == goal


@pytest.mark.parametrize(("kind", "speed"), [(Twist, 0.3), (TwistStamped, 0.4), (Twist, 0.5)])
def test_a_velocity_of_either_type_aborts_an_action(robot, kind, speed):
    with probe("puppet") as teleop:
        publisher, message = teleop.talker(kind, "cmd_vel"), kind()
        getattr(message, "twist", message).linear.x = speed
        handle = robot.start_action(Pose(1.1, 2, math.pi / 2))  # too near to count as blocked
        count = robot.step().goal_count
        robot.until(lambda command: publisher.publish(message) or command.goal_count > count)
    assert robot.ending(handle) == (GoalStatus.STATUS_ABORTED, "a velocity came")


def test_a_path_aborts_an_action_and_a_huge_one_is_refused(robot):
    handle, publisher = robot.start_action(Pose(5, 5)), robot.node.talker(Path, "goal_path")
    robot.send(publisher, Path(poses=[stamped(Pose(1.05, 2)), stamped(Pose(1.05, 2.05, 1))]))
    assert robot.ending(handle) == (GoalStatus.STATUS_ABORTED, "a path came")
    robot.until(lambda command: goal_of(command) == pytest.approx(Pose(1.05, 2.05, 1)))
    publisher.publish(Path(poses=[stamped(Pose())] * 8000))
    robot.until(lambda _: "the limit is" in robot.controller.output)


def test_an_action_reports_and_succeeds_within_its_own_tolerances(robot):
    feedback = []
    handle = robot.start_action(
        Pose(1, 3, 1.2), feedback.append, position_tolerance=0.3, yaw_tolerance=0.5
    )
    robot.until(lambda _: feedback)
    assert feedback[0].feedback.distance == pytest.approx(1)
    robot.step(y=2.75)
    assert robot.ending(handle) == (GoalStatus.STATUS_SUCCEEDED, "arrived")


def test_an_action_that_times_out_or_is_cancelled_brakes(robot):
    handle = robot.start_action(Pose(5, 5), timeout=0.3)
    assert robot.ending(handle) == (GoalStatus.STATUS_ABORTED, "not there after 0.3 s")
    assert goal_of(robot.step())[:2] == pytest.approx((1, 2))
    handle = robot.start_action(Pose(5, 5))
    handle.cancel_goal_async()
    assert robot.ending(handle) == (GoalStatus.STATUS_CANCELED, "cancelled")
    assert goal_of(robot.step())[:2] == pytest.approx((1, 2))


def test_an_action_yields_to_another_to_a_goal_and_to_a_fall(robot):
    first, second = robot.start_action(Pose(5, 5)), robot.start_action(Pose(6, 6))
    assert robot.ending(first) == (GoalStatus.STATUS_ABORTED, "another action came")
    robot.send(robot.goals, stamped(Pose(7, 7)))
    assert robot.ending(second) == (GoalStatus.STATUS_ABORTED, "a goal came")
    third = robot.start_action(Pose(8, 8))
    robot.step(tilt=1.5, armed=False)
    assert robot.ending(third) == (GoalStatus.STATUS_ABORTED, "the robot fell")


def test_a_goal_sent_while_disarmed_is_not_driven_to_after_arming(robot):
    robot.step(armed=False)
    robot.goals.publish(stamped(Pose(9, 9)))
    robot.until(lambda _: "the robot is disarmed" in robot.controller.output)
    assert goal_of(robot.restart())[:2] == (1, 2)


def test_a_path_that_is_repeated_while_disarmed_is_not_driven_after_arming(robot):
    publisher, path = robot.node.talker(Path, "goal_path"), Path(poses=[stamped(Pose(9, 9))])
    robot.step(armed=False)
    for _ in range(10):
        publisher.publish(path)
        robot.step()
        time.sleep(0.03)
    count = robot.restart().goal_count
    for _ in range(100):
        publisher.publish(path)
        assert robot.step().goal_count == count


def test_under_nav2_it_listens_to_velocities_only(tmp_path):
    child = Child.node("doi_controller", tmp_path / "log", namespace="nav2", goal_topics=False)
    with child, probe("nav2") as node:
        node.until(lambda: node.count_subscribers("/nav2/cmd_vel"))
        node.until(lambda: node.count_subscribers("/nav2/mip/state"))  # the last to be made
        for topic in ("goal_pose", "move_base_simple/goal", "goal_path"):
            assert node.count_subscribers(f"/nav2/{topic}") == 0
