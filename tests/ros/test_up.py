"""The whole system, as people start and use it."""

import json
import math
import signal

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from harness import Child, mip, probe, values
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from doi_core import Policy
from doi_core.bags import read_run
from doi_core.metrics import stage_costs
from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from doi_msgs.msg import Command, State, Status
from doi_msgs.srv import Push
from doi_ros import topics
from doi_ros.poses import stamped
from mip_robot.control.course import COURSE, TARGETS
from mip_robot.description.file import load_robot
from mip_robot.state import Pose, to_goal_frame


def await_status(node, status):
    statuses = node.listen(Status, topics.STATUS, topics.LATCHED)
    return node.until(lambda: statuses and statuses[-1].status == status and statuses[-1])


@pytest.fixture(scope="class")
def lockstep(tmp_path_factory):
    log = tmp_path_factory.mktemp("up") / "log"
    with Child.up(log, "lockstep:=true", "namespace:=lock") as up, probe("lock") as node:
        await_status(node, "arrived")
        yield node
        assert up.stop(signal.SIGINT) == 0


def drive(goal, seconds):
    """Reset, send a goal, and return the states in its frame from when it was taken."""
    with probe("lock") as node:
        assert node.call(topics.RESET).success
        new_states = node.watch(State, topics.STATE, 10**5)
        new_commands = node.watch(Command, topics.COMMAND, 10**5)
        node.until(new_states), node.until(new_commands)
        node.talker(PoseStamped, topics.GOAL).publish(stamped(goal))
        taken = node.until(lambda: [c for c in new_commands() if c.goal_x == goal.x])[0]
        states, steps = {}, range(taken.sequence, taken.sequence + 100 * seconds + 1)
        node.until(
            lambda: states.update({s.sequence: s for s in new_states()}) or steps[-1] in states
        )
    return to_goal_frame([values(states[step]) for step in steps], goal)


class TestLockstep:
    @pytest.mark.parametrize("goal", [Pose(0.5, 0.3), Pose(-0.2, -0.9, 2.5)], ids=["near", "far"])
    def test_twelve_seconds_after_a_goal(self, lockstep, goal):
        x, y, yaw = drive(goal, 12)[-1, :3]
        assert math.hypot(x, y) < 0.15 and abs(yaw) < 0.15

    def test_raising_lambda_live_shortens_the_approach(self, lockstep):
        steps = []
        for value in (-1, 1):
            assert mip("lambda", value, "-n", "lock").stdout == f"lambda: {value}\n"
            distances = np.hypot(*drive(Pose(0.9), 8)[:, :2].T)
            steps.append(np.flatnonzero(distances < 0.2)[0])
        assert steps[1] < 0.8 * steps[0]
        assert lockstep.set_parameter("doi_controller", "lambda", 0).successful

    def test_the_mip_command(self, lockstep):
        def run(*words):
            done = mip(*words, "-n", "lock")
            return done.returncode, done.stdout + done.stderr

        assert run("goal", -0.4, 0.2, 1) == (0, "goal: x -0.400 m, y 0.200 m, yaw 1.000 rad\n")
        code, text = run("goal", 0.3, 0, "--wait", "--tolerance", 0.15)
        assert code == 0 and text.startswith("arrived")
        assert run("goal", 50, 0, "--timeout", 1) == (1, "error: not there after 1 s\n")
        assert run("stop") == (0, "disarmed: stopped on request\n")
        await_status(lockstep, "fallen")
        assert "hold it within" in lockstep.call(topics.ARM).message
        code, text = run("goal", 0, 0)
        assert code == 1 and "mip reset" in text
        assert run("reset") == (0, "reset\n")

    def test_a_push_moves_the_robot_and_it_comes_back(self, lockstep):
        assert lockstep.call(topics.RESET).success
        new, states = lockstep.watch(State, topics.STATE, 10**5), []
        lockstep.until(new)
        assert not lockstep.call(topics.PUSH, Push, speed=math.nan).success
        assert lockstep.call(topics.PUSH, Push, speed=0.4).success
        lockstep.until(
            lambda: states.extend(new()) or max(s.speed for s in states or [State()]) > 0.25
        )
        pushed = len(states)
        lockstep.until(lambda: states.extend(new()) or len(states) > pushed + 600)
        assert states[-1].armed and abs(states[-1].x) < 0.1

    def test_the_standard_picture(self, lockstep):
        drive(Pose(0.7, 0, 0), 6)
        with probe("lock") as node:
            kinds = {"odom": Odometry, "/tf": TFMessage, "joint_states": JointState}
            kinds |= {topics.STATE: State, "/clock": Clock}
            watches = {topic: node.watch(kind, topic, 5000) for topic, kind in kinds.items()}
            seen = {topic: {} for topic in kinds}

            def common_stamps():
                for topic, new in watches.items():
                    for message in new():
                        part = getattr(message, "transforms", [message])[0]
                        stamp = part.clock if topic == "/clock" else part.header.stamp
                        seen[topic][stamp.sec, stamp.nanosec] = message
                return set.intersection(*map(set, seen.values()))

            stamp = max(node.until(common_stamps))
            fixed = node.listen(TFMessage, "/tf_static", topics.LATCHED)
            urdf = node.listen(String, "robot_description", topics.LATCHED)
            reports = node.listen(DiagnosticArray, "/diagnostics")
            names = {"lock/doi_sim", "lock/doi_controller"}
            node.until(lambda: fixed and urdf and {r.status[0].name for r in reports} >= names)

        odom, tf, joints, state, _ = (seen[topic][stamp] for topic in kinds)
        assert (odom.header.frame_id, odom.child_frame_id) == ("lock/odom", "lock/base_link")
        assert (odom.pose.pose.position.x, odom.pose.pose.position.y) == (state.x, state.y)
        q, v = odom.pose.pose.orientation, odom.twist.twist.linear
        turn = Rotation.from_quat([q.x, q.y, q.z, q.w])
        assert turn.as_euler("ZYX") == pytest.approx([state.yaw, state.tilt, 0], abs=1e-9)
        heading = np.array([math.cos(state.yaw), math.sin(state.yaw), 0])
        assert turn.apply([v.x, v.y, v.z]) == pytest.approx(state.speed * heading)
        level, lean = (transform.transform for transform in tf.transforms[:2])
        turns = [
            Rotation.from_quat([getattr(t.rotation, a) for a in "xyzw"]) for t in (level, lean)
        ]
        assert (turns[0] * turns[1] * turn.inv()).magnitude() < 1e-9
        assert (level.rotation.x, level.rotation.y, level.translation.z) == (0, 0, 0)
        assert (level.translation.x, lean.translation.z) == (state.x, odom.pose.pose.position.z)
        parents = {t.child_frame_id: t.header.frame_id for t in tf.transforms + fixed[0].transforms}
        assert parents.pop("lock/odom") == "map"
        assert parents.pop("lock/base_footprint") == "lock/odom"
        assert parents["lock/base_link"] == "lock/base_footprint"
        assert (
            all(f'<link name="{frame}"' in urdf[0].data for frame in parents) and len(parents) == 4
        )
        assert all(f'<joint name="{name}"' in urdf[0].data for name in joints.name)
        wheels = load_robot("mip").wheels
        turned = (
            (joints.position[1] - joints.position[0]) * wheels.radius.value / wheels.track.value
        )
        assert turned == pytest.approx(state.yaw)


@pytest.mark.timeout(900)
def test_the_recorded_course_costs_what_it_does_offline(tmp_path):
    bag, robot = tmp_path / "my bag", "mip-thesis"
    arguments = "lockstep:=true", f"robot:={robot}", "seed:=3", "lambda:=0.3", f"record:={bag}"
    with Child.up(tmp_path / "log", *arguments, "namespace:=course") as up:
        assert mip("course", "-n", "course", "--patience", 60).returncode == 0
        assert up.stop() == 0
    (report,) = json.loads(mip("evaluate", bag, "--json").stdout)["bags"]
    visited = [(goal["x"], goal["y"], goal["yaw"]) for goal in report["goals"]]
    assert np.array(visited[2::2]) == pytest.approx(np.array(TARGETS))

    goals = [Pose()] * report["goals"][0]["steps"] + [goal for goal in COURSE for _ in range(1000)]
    goals += [Pose()] * (report["total"]["steps"] - len(goals))
    plant, policy = load_plant(robot), Policy.load(robot)
    simulator = Simulator(
        plant, np.zeros((1, 7)), plant.sample_parameters(np.random.default_rng(3), 1)
    )
    memory, states, commands = policy.initial_memory(1), [], []
    for goal in goals:
        states.append(to_goal_frame(simulator.measured, goal))
        duties, memory = policy.step(states[-1], memory, 0.3)
        commands.append(duties)
        simulator.step(duties)
    state_cost, command_cost = stage_costs(plant, np.vstack(states), np.vstack(commands), 0.0)
    assert report["total"]["falls"] == 0 and read_run(bag).sequences[0] == 1
    assert report["total"]["state_cost"] == pytest.approx(state_cost.sum(), rel=1e-4)
    assert report["total"]["command_cost"] == pytest.approx(command_cost.sum(), rel=1e-4)


def test_controller_late_killed_and_restarted_then_the_robot_reset(tmp_path):
    common = {"namespace": "crash", "start_x": 1.5, "start_tilt": 0.1}
    with Child.node("doi_sim", tmp_path / "sim", **common) as simulator, probe("crash") as node:
        states = node.listen(State, topics.STATE)
        node.until(lambda: len(states) > 60)
        assert {state.sequence for state in states} == {1}
        assert (states[-1].x, states[-1].tilt) == pytest.approx((1.5, 0.1), abs=0.01)

        with Child.node("doi_controller", tmp_path / "first", **common) as controller:
            node.until(lambda: states[-1].sequence > 50)
            assert states[-1].armed
            controller.stop(signal.SIGKILL)
        node.until(lambda: abs(states[-1].tilt) > 1.3)
        assert "the controller fell silent" in simulator.output

        with Child.node("doi_controller", tmp_path / "second", **common) as controller:
            node.until(lambda: "fallen" in controller.output)
            assert not states[-1].armed
            assert node.set_parameter("doi_sim", "start_x", -1).successful
            assert node.call(topics.RESET).success
            fallen = states[-1].sequence
            node.until(lambda: states[-1].sequence > fallen + 200)
            assert states[-1].armed and states[-1].x == pytest.approx(-1, abs=0.15)


def test_two_robots_at_once_one_from_a_parameter_file(tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text(
        "/**/doi_controller:\n  ros__parameters: {lambda: 1, position_tolerance: 0.2}\n"
        "/**:\n  ros__parameters: {for_another_node: 1, path_speed: 0.2}\n"
    )
    one = Child.up(tmp_path / "one", "namespace:=one", f"params_file:={file}", "lambda:=0")
    two = Child.up(tmp_path / "two", "namespace:=two", "start_y:=1", "physics:=mujoco")
    with one, two, probe("one") as first, probe("two") as second:
        await_status(first, "arrived"), await_status(second, "arrived")
        assert (
            mip("goal", 0.5, 0, "--frame", "one/base_link", "--wait", "-n", "one").returncode == 0
        )
        moved, stayed = await_status(first, "arrived"), await_status(second, "arrived")
        assert (moved.goal_count, stayed.goal_count, moved.lam) == (1, 0, 0)
        assert (stayed.goal.position.y, stayed.header.frame_id) == (1, "two/odom")
        frames = first.listen(TFMessage, "/tf")
        both = {"one/base_footprint", "two/base_footprint"}
        first.until(lambda: {message.transforms[0].child_frame_id for message in frames} >= both)

        nodes = psutil.Process(two.process.pid).children()
        sockets = [socket for node in nodes for socket in node.net_connections()]
        if "loopback" in nodes[0].environ().get("FASTRTPS_DEFAULT_PROFILES_FILE", ""):
            assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        two.stop(signal.SIGKILL)
        first.until(lambda: all(not n.is_running() or n.status() == "zombie" for n in nodes))


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("plant.mass_of_moon:=1", "com_height"),
        ("plant.com_height:=-1", "com_height"),
        ("policy:=missing.onnx", "missing.onnx"),
        (f"params_file:={__file__}", "test_up.py"),
    ],
    ids=["name", "value", "policy", "params_file"],
)
def test_a_node_that_refuses_its_input_ends_the_system(argument, words):
    done = mip("up", "viewer:=false", "namespace:=bad", argument)
    assert done.returncode == 2
    assert words in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("section", "line", "words"),
    [
        ("/**", "    max_sped: 0.2", "has no parameter max_sped; valid: "),
        ("/**/doi_sim", "    max_speed: 0.2", "doi_sim has no parameter max_speed"),
        ("/**", "\tlambda: 0.2", "near line 2"),
        ("/**", "    robot: &a [*a]", "aliasing at line 3"),
    ],
    ids=["name", "node", "tab", "alias"],
)
def test_a_slip_in_a_parameter_file_ends_the_system(tmp_path, section, line, words):
    file = tmp_path / "parameters.yaml"
    file.write_text(f"{section}:\n  ros__parameters:\n{line}\n")
    done = mip("up", "viewer:=false", "namespace:=bad", f"params_file:={file}")
    assert done.returncode == 2
    assert words in done.stderr and "Traceback" not in done.stderr
