"""Settings as ROS parameters."""

import difflib
import functools
import math
import sys
from itertools import pairwise
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from doi_core.errors import InputError
from doi_ros.settings import Setting

_LAUNCH_ONLY = "backend", "record", "viewer", "rviz"  # these choose the nodes, so no node has them


class Parameters:
    """A node's settings. A bad value is refused with its reason, at the start or later."""

    def __init__(self, node: Node, *settings: Setting) -> None:
        self._node = node
        self._settings = {setting.name: setting for setting in settings}
        node.add_on_set_parameters_callback(self._check)
        for setting in settings:
            try:
                node.declare_parameter(setting.name, setting.default, _descriptor(setting))
            except InvalidParameterValueException as error:
                raise InputError(error.args[0]) from None

    def __getitem__(self, name: str) -> Any:
        return self._settings[name].parse(self._node.get_parameter(name).value)

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name in self._settings:
                    self._settings[parameter.name].parse(parameter.value)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def declare(node: Node, name: str, default: Any, description: str) -> Any:
    """Declare one read-only parameter and return its value."""
    return Parameters(node, Setting(name, default, description))[name]


def check_overrides(node: Node) -> None:
    """Refuse a parameter that is misspelt or under the wrong node, which ROS would ignore.

    One that a wildcard gives to every node, and is like none of this one's, may be another's.
    """
    valid = sorted(node.get_parameters_by_prefix(""))
    unknown = [name for name in _overrides(node) - set(valid) if not name.startswith("qos_")]
    groups = {name.partition(".")[0] for name in valid if "." in name}  # such as `plant`
    for name in unknown:
        alike = name.partition(".")[0] in groups or difflib.get_close_matches(name, valid, 1, 0.8)
        if alike or name in _LAUNCH_ONLY or name not in _given_to_all(node.get_namespace()):
            raise InputError(
                f"{node.get_name()} has no parameter {name}; valid: {', '.join(valid)}"
            )


def _overrides(node: Node) -> set[str]:
    """The names that ROS's own parser found for the node. rclpy has no public way to them."""
    return set(node._parameter_overrides)


@functools.cache
def _given_to_all(namespace: str) -> set[str]:
    """What the parameter files give to a node that none of them names."""
    files = [word for pair in pairwise(sys.argv) if pair[0] == "--params-file" for word in pair]
    nobody = Node(
        "_nobody",
        namespace=namespace,
        cli_args=["--ros-args", *files],
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )
    nobody.destroy_node()
    return _overrides(nobody)


def _descriptor(setting: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=setting.description,
        additional_constraints=setting.valid_values,
        read_only=not setting.live,
        dynamic_typing=True,
    )
    if isinstance(setting.default, float) and math.isfinite(setting.high - setting.low):
        bounds = FloatingPointRange(from_value=float(setting.low), to_value=float(setting.high))
        descriptor.floating_point_range = [bounds]
    return descriptor
