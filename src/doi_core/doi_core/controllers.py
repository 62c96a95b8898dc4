"""Choosing the controller for a robot, and refusing one that does not fit it."""

from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from doi_core.errors import InputError
from doi_core.policy import Policy
from doi_core.robot.file import SHIPPED
from doi_core.robot.parameters import THESIS_CONSTANTS, parameters_of
from doi_core.variables import Parameter

_SLACK = 0.03  # how far outside its trained range a value may lie, as a share of that range's ends
_UNCHECKED = {"push", "payload_height"}


class Controller(Protocol):
    """What the controller node runs. `Policy` is one."""

    @property
    def dt(self) -> float: ...

    @property
    def reach(self) -> float: ...

    def initial_memory(self, count: int = 1) -> np.ndarray: ...

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]: ...


def load_controller(policy: str = "", robot: str = "mip", excitation: float = 0.0) -> Controller:
    """`policy` is a shipped name, a path, `lqr`, or empty for the shipped policy of `robot`."""
    if policy == "lqr":  # only this needs CasADi
        from doi_core.lqr.robot import RobotLqr
        from doi_core.plants import load_plant

        return RobotLqr(load_plant(robot), excitation)
    if excitation:
        raise InputError("Only policy:=lqr takes an excitation.")
    loaded = Policy.load(policy or (robot if robot in SHIPPED else "mip"))
    check_fit(loaded, robot)
    return loaded


def check_fit(policy: Policy, robot: str | Path) -> None:
    """Refuse a policy unless the robot's best-known values lie in the ranges that it trained on."""
    info = policy.info
    trained = {parameter.name: parameter for parameter in info.parameters}
    if policy.is_oracle or "com_height" not in trained:
        kind = "an oracle, which needs the true parameters" if policy.is_oracle else "no robot's"
        raise InputError(f"This policy for '{info.plant}' is {kind}. Use a robot's policy.onnx.")
    if info.plant == "mip-thesis":
        trained = {n: Parameter.around(n, "", v) for n, v in THESIS_CONSTANTS.items()} | trained
    misfits = []
    for actual in parameters_of(robot):
        known = trained.get(actual.name, Parameter.around(actual.name, actual.unit, 0.0))
        low, high = known.low - _SLACK * abs(known.low), known.high + _SLACK * abs(known.high)
        if actual.name not in _UNCHECKED and not low <= actual.nominal <= high:
            value = f"{actual.nominal:.4g} {actual.unit}".rstrip()
            span = f"{known.low:.4g}" + f" to {known.high:.4g}" * (known.high > known.low)
            misfits.append(f"\n  {actual.name} is {value}, not {span}")
    if misfits:
        raise InputError(
            f"The policy was trained for '{info.plant}' and does not fit the robot '{robot}':"
            f"{''.join(misfits)}\nTrain one with `doi train {robot}`, or use policy:=lqr."
        )
