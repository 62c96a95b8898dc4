"""Choosing the controller for a robot."""

from pathlib import Path

from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.policy import Policy
from mip_robot.control.fit import check_fit
from mip_robot.description.file import SHIPPED


def load_controller(
    policy: str | Path = "", robot: str | Path = "mip", excitation: float = 0.0
) -> Controller:
    """`policy` is a shipped name, a path, `lqr`, or empty for the shipped policy of `robot`."""
    if policy == "lqr":  # only this needs CasADi
        from doi_core.plants import load_plant
        from mip_robot.control.lqr import RobotLqr

        return RobotLqr(load_plant(robot), excitation)
    if excitation:
        raise InputError("Only policy:=lqr takes an excitation.")
    loaded = Policy.load(policy or (robot if robot in SHIPPED else "mip"))
    check_fit(loaded, robot)
    return loaded
