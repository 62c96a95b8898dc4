"""Settings as ROS parameters."""

import difflib
import math
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from doi_core.errors import InputError
from doi_ros.settings import Setting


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
    """Refuse a misspelt parameter, which ROS would ignore so that the default applied.

    One that is like none of this node's may be meant for another node, through a wildcard.
    """
    valid = sorted(node.get_parameters_by_prefix(""))
    groups = {name.partition(".")[0] for name in valid if "." in name}  # such as `plant`
    for name in node._parameter_overrides.keys() - valid:  # rclpy has no public way to these
        if name.partition(".")[0] in groups or difflib.get_close_matches(name, valid, 1, 0.8):
            raise InputError(
                f"{node.get_name()} has no parameter {name}; valid: {', '.join(valid)}"
            )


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
