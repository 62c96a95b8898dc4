"""Noticing that the wheels do not grip: they skid, or they are in the air."""

import math

from doi_core.constants import GRAVITY
from mip_robot.description.file import Robot
from mip_robot.model.parameters import rolling_mass
from mip_robot.state import DT, RobotState, limited

_MEMORY = 0.4  # [s] over which unexplained speed is forgotten
_SKID = 0.5  # [m/s] of it, beyond which the wheels skid. Brisk driving with grip reaches 0.36
_STEADY_TIME = 2.0  # [s] over which some of it counts as steady, as on a slope
_WARY_TIME, _WARY_LAMBDA = 5.0, -1.0  # [s] after a skid for which it drives with this λ


class UnexplainedSpeed:
    """What the wheels have lately gained in speed without the lean that this takes [m/s].

    On the ground, only gravity changes the angular momentum about the wheels' contact:

        v̇ + A α̈ = (B + C γ̇²) sin α
    """

    def __init__(self, robot: Robot) -> None:
        radius, height = robot.wheels.radius.value, robot.body.com_height.value
        moment = robot.body.mass.value * height
        rolling = moment + rolling_mass(robot.body.mass.value, robot.wheels.mass.value) * radius
        self._swing = (robot.body.inertia_yy.value + moment * (height + radius)) / rolling  # A
        self._lean = moment * GRAVITY / rolling  # B
        skew = robot.body.inertia_xx.value - robot.body.inertia_zz.value
        self._whirl = (skew + moment * (height + radius)) / rolling  # C
        self._last: RobotState | None = None
        self._value = 0.0

    def update(self, state: RobotState, elapsed: float) -> float:
        last, self._last = self._last or state, state
        gained = state.speed - last.speed + self._swing * (state.tilt_rate - last.tilt_rate)
        self._value *= math.exp(-elapsed / _MEMORY)
        lean = self._lean + self._whirl * state.yaw_rate**2
        self._value += gained - lean * math.sin(state.tilt) * elapsed
        return self._value


class SkidControl:
    """A policy that takes skidding wheels for speed drives them harder still, and falls.

    So it is shown the speed without the skid, and asked to go gently for a while.
    """

    def __init__(self, robot: Robot) -> None:
        self._unexplained = UnexplainedSpeed(robot)
        self._steady = self._wary_time = 0.0

    def correct(self, state: RobotState, lam: float) -> tuple[RobotState, float]:
        """The state and the λ for the policy. Call it at each step."""
        sudden = self._unexplained.update(state, DT) - self._steady
        self._steady += sudden * DT / _STEADY_TIME
        skid = sudden - limited(sudden, _SKID)
        self._wary_time = _WARY_TIME if skid else self._wary_time - DT
        lam = _WARY_LAMBDA if self._wary_time > 0 else lam
        return state._replace(speed=state.speed - skid), lam
