"""One simulated robot on a floor, and the pace at which it moves."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from mip_robot.state import FLOOR_TILT, RobotState

MAX_PUSH = (3.0, 20.0, 20.0)  # speed [m/s], tilt rate and yaw rate [rad/s]
_ENGINES = {"model": Simulator, "mujoco": MujocoSimulator}
_PATIENCE = 50  # ticks that real time waits for a late controller
_REPEAT_TICKS = 10


def check_push(speed: float, tilt_rate: float, yaw_rate: float) -> None:
    if not np.all(np.abs([speed, tilt_rate, yaw_rate]) <= MAX_PUSH):
        raise InputError(f"a push's speed, tilt_rate and yaw_rate must be within ±{MAX_PUSH}")


def describe_push(speed: float, tilt_rate: float, yaw_rate: float) -> str:
    parts = {"m/s": speed, "rad/s of tilt": tilt_rate, "rad/s of yaw": yaw_rate}
    return "pushed by " + (
        ", ".join(f"{v:g} {unit}" for unit, v in parts.items() if v) or "nothing"
    )


class World:
    """`seed` draws the parameters, or is negative for the nominal ones."""

    def __init__(self, plant: Plant, seed: int, physics: str = "model") -> None:
        self._plant, self._seed, self._engine = plant, max(seed, 0), _ENGINES[physics]
        rng = np.random.default_rng(self._seed)
        drawn = plant.nominal_parameters(1) if seed < 0 else plant.sample_parameters(rng, 1)
        self._parameters = drawn
        self._steps = 0

    @property
    def time(self) -> float:
        return self._steps * self._plant.dt

    @property
    def parameters(self) -> dict[str, float]:
        names = (parameter.name for parameter in self._plant.parameters)
        return dict(zip(names, self._parameters[0].tolist(), strict=True))

    @property
    def measured(self) -> RobotState:
        return RobotState(*self._simulator.measured[0].tolist())

    @property
    def _state(self) -> RobotState:
        return RobotState(*self._simulator.state[0])

    def reset(self, start: Sequence[float], values: Mapping[str, float]) -> None:
        """Stand the robot at rest at (x, y, yaw, tilt), with these parameters. Time runs on."""
        self._parameters = self._plant.with_values(self._parameters, values)
        starts = np.array([RobotState(*start)])
        self._simulator = self._engine(self._plant, starts, self._parameters, self._seed)
        self._steps += 1

    def step(self, duties: Sequence[float]) -> None:
        self._steps += 1
        if abs(self._state.tilt) >= FLOOR_TILT:
            return
        self._simulator.step(np.array([duties]))
        state = self._state
        if abs(state.tilt) >= FLOOR_TILT:
            lying = RobotState(*state.pose, tilt=math.copysign(FLOOR_TILT, state.tilt))
            self._simulator.state = np.array([lying])

    def push(self, speed: float, tilt_rate: float, yaw_rate: float) -> None:
        check_push(speed, tilt_rate, yaw_rate)
        if abs(self._state.tilt) >= FLOOR_TILT:
            raise InputError("the robot lies on the floor; reset it")
        self._simulator.state = np.array([self._state.pushed(speed, tilt_rate, yaw_rate)])


class Pace:
    """Decides at each tick of the wall clock whether to step, or to wait for the controller.

    In real time a late controller slows the world for up to half a second, so that a busy
    computer does not topple the robot. After that the robot is on its own.
    """

    def __init__(self, lockstep: bool) -> None:
        self.held = True  # at the start pose, until the first answer
        self.late_ticks = 0
        self._lockstep = lockstep
        self._waited = 0

    @property
    def should_repeat(self) -> bool:
        """Whether to send the unanswered state again, in case it was lost."""
        return self.held or self._waited % _REPEAT_TICKS == 0

    def should_step(self, answered: bool, armed: bool) -> bool:
        if answered:
            self.held, self._waited = False, 0
            return True
        self._waited += 1
        if self.held or self._lockstep:
            return False
        self.late_ticks += armed
        return not armed or self._waited > _PATIENCE
