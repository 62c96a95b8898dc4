"""`mip goal`, `course`, `lambda`, `status`, `arm`, `hold`, `stop`, `reset` and `push`."""

import sys
from argparse import Namespace
from typing import Any

from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from doi_control.controller.settings import LAMBDA
from doi_control.remote.node import Failure, Remote
from doi_core.errors import InputError
from doi_msgs.action import DriveCourse, DriveToPose
from doi_msgs.msg import Status
from doi_msgs.srv import Push
from doi_ros import poses, topics
from mip_robot.control.course import COURSE
from mip_robot.state import Pose

_TRIGGERS = {"arm": topics.ARM, "hold": topics.HOLD, "stop": topics.STOP, "reset": topics.RESET}


def answer(remote: Remote, arguments: Namespace) -> str:
    """Carry the subcommand out, and say what came of it."""
    commands = {"goal": _goal, "course": _course, "lambda": _lambda, "status": _status}
    return commands.get(arguments.command, _service)(remote, arguments)


def _goal(remote: Remote, arguments: Namespace) -> str:
    message = poses.stamped(Pose(arguments.x, arguments.y, arguments.yaw), arguments.frame)
    poses.from_message(message.pose)  # refuses what the controller would
    limits = {
        "timeout": arguments.timeout,
        "position_tolerance": arguments.tolerance,
        "yaw_tolerance": arguments.yaw_tolerance,
    }
    if min(limits.values()) < 0:
        raise InputError("a time-out or a tolerance cannot be negative")
    goal = DriveToPose.Goal(pose=message, **limits)
    if arguments.wait or any(limits.values()):
        return _act(remote, topics.DRIVE_TO_POSE, DriveToPose, goal)

    # Unlike a topic, the action says why it refuses a goal. Feedback shows that it has begun.
    count, feedback = _ready(remote).goal_count, list[Any]()
    response = remote.act(
        topics.DRIVE_TO_POSE,
        DriveToPose,
        goal,
        feedback.append,
        leave=lambda: bool(feedback) and remote.status.goal_count != count,
    )
    if response and response.status != GoalStatus.STATUS_SUCCEEDED:
        raise Failure(response.result.message)
    return f"goal: {poses.from_message(remote.status.goal)}"


def _course(remote: Remote, arguments: Namespace) -> str:
    goal = DriveCourse.Goal(seconds_each=arguments.seconds)
    goal.path.poses = [poses.stamped(pose, arguments.frame) for pose in COURSE]
    return _act(remote, topics.DRIVE_COURSE, DriveCourse, goal)


def _lambda(remote: Remote, arguments: Namespace) -> str:
    value = LAMBDA.parse(arguments.value)
    request = SetParameters.Request(
        parameters=[Parameter("lambda", value=value).to_parameter_msg()]
    )
    (result,) = remote.call("doi_controller/set_parameters", SetParameters, request).results
    if not result.successful:
        raise Failure(result.reason)
    return f"lambda: {value:g}"


def _status(remote: Remote, _: Namespace) -> str:
    status = remote.status
    goal = poses.from_message(status.goal)
    return f"{status.status}: {_errors(status)} from the goal at {goal}; lambda {status.lam:g}"


def _service(remote: Remote, arguments: Namespace) -> str:
    if arguments.command == "push":
        response = remote.call(topics.PUSH, Push, Push.Request(speed=arguments.speed))
    else:
        response = remote.call(_TRIGGERS[arguments.command], Trigger, Trigger.Request())
    if not response.success:
        raise Failure(response.message)
    return response.message


def _ready(remote: Remote) -> Status:
    if not remote.wait(lambda: remote.status.status not in (Status.DISARMED, Status.FALLEN), 0.5):
        raise Failure(
            f"the robot is {remote.status.status}. Stand it up and use `mip arm`, or `mip reset`"
            " in the simulator"
        )
    return remote.status


def _act(remote: Remote, name: str, kind: Any, goal: Any) -> str:
    live = sys.stderr.isatty()

    def show(feedback: Any) -> None:
        if live:
            print(
                f"{feedback.elapsed:6.1f} s  {_errors(feedback)}\033[K", end="\r", file=sys.stderr
            )

    _ready(remote)
    response = remote.act(name, kind, goal, show)
    if live:
        print("\033[K", end="", file=sys.stderr)
    if response.status != GoalStatus.STATUS_SUCCEEDED:
        raise Failure(response.result.message)
    return f"{response.result.message}: {_errors(response.result)} from the goal"


def _errors(message: Any) -> str:
    return f"{message.distance:.3f} m and {abs(message.yaw_error):.3f} rad"
