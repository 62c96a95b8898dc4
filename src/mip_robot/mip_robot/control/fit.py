"""Whether a policy was trained for a given robot."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from doi_core.controller import RANGE_SLACK, range_misfits
from doi_core.errors import InputError
from doi_core.variables import Parameter
from mip_robot.model.parameters import motor_kind, parameters_of, with_constants
from mip_robot.state import RobotState

if TYPE_CHECKING:
    from doi_core.policy import Policy

# The payload's height follows from the centre of mass and the body's height, which a file rounds.
_PAYLOAD_HEIGHT_SLACK = 1.25
_COMMAND_LIMITS = {"torque": "max_torque", "speed": "max_speed"}  # by the motors' kind


def robot_misfits(trained: Sequence[Parameter], actual: Sequence[Parameter]) -> list[str]:
    """A line for each way in which the `actual` robot can be one that training never drew."""
    kind = motor_kind(actual)
    if motor_kind(trained) != kind:
        return [f"motors.kind is {kind}, and training had {motor_kind(trained)}"]
    known = {p.name: p for p in with_constants(trained)}
    robot = {p.name: p for p in with_constants(actual)}
    # Training drew one size of push and one height of payload. Less of either does no harm.
    if "push" in known:
        known["push"] = replace(known["push"], low=0.0)
    height = known["payload_height"]
    known["payload_height"] = replace(height, low=0.0, high=_PAYLOAD_HEIGHT_SLACK * height.high)
    if robot["payload"].high == 0:
        del robot["payload_height"]
    if kind == "speed":  # a motor that loses no steps does all that a stepper does
        known["step_loss"] = replace(known["step_loss"], low=0.0)
    misfits = range_misfits(known.values(), robot.values())
    if name := _COMMAND_LIMITS.get(kind):
        limit, had = robot[name].nominal, known[name].nominal
        if abs(limit / had - 1) > RANGE_SLACK:
            unit = robot[name].unit
            misfits.append(f"commands reach {limit:.4g} {unit}, and training had {had:.4g}")
    return misfits


def check_fit(policy: "Policy", robot: str | Path) -> None:
    """Refuse a policy unless the robot's whole ranges lie in those that it was trained on."""
    info = policy.info
    if tuple(state.name for state in info.states) != RobotState._fields:
        raise InputError(
            f"This policy for '{info.plant}' is no robot's. Use a robot's policy.onnx."
        )
    if policy.is_oracle:
        raise InputError(
            f"This policy for '{info.plant}' is an oracle, which needs the true parameters."
            " Use a robot's policy.onnx."
        )
    if misfits := robot_misfits(info.parameters, parameters_of(robot)):
        lines = "\n  ".join(misfits)
        raise InputError(
            f"The policy was trained for '{info.plant}' and does not fit the robot '{robot}':\n"
            f"  {lines}\nTrain one with `doi train {robot}`, or use policy:=lqr."
        )
