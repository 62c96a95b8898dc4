"""The balancing robot and its controller. `--show-args` lists the arguments."""

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from doi_control.system import ARGUMENTS, describe, is_argument
from doi_ros.claims import check_free
from launch import LaunchContext, LaunchDescription


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    system = describe({name: text for name, text in given.items() if is_argument(name)})
    pushed = given.get("ros_namespace", "")  # by a PushRosNamespace around this file
    check_free("/" + f"{pushed.rstrip('/')}{system.namespace}".strip("/"))
    return [
        Node(
            package=process.package,
            executable=process.executable,
            name=process.name,
            namespace=system.namespace.strip("/") or None,
            arguments=list(process.arguments),
            parameters=[
                *system.parameter_files,
                {
                    name: ParameterValue(v, value_type=type(v))
                    for name, v in process.parameters.items()
                },
            ],
            output="screen",
            on_exit=Shutdown(reason=f"{process.name} ended") if process.essential else None,
        )
        for process in system.processes
    ]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=str(setting.default).lower(),
            description=setting.description,
            choices=setting.choices or None,
        )
        for name, setting in ARGUMENTS.items()
    ]
    # The nodes come first, so that they see what was given and not these defaults. The group keeps
    # the defaults from a launch file that includes this one.
    return LaunchDescription([OpaqueFunction(function=nodes), GroupAction(declarations)])
