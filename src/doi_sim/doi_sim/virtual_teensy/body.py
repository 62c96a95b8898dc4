"""The physical robot: balancing, lying on the floor, or in someone's hand."""

import math
from collections.abc import Mapping

import numpy as np

from doi_core.simulation.simulator import Simulator
from mip_robot.plant import robot_plant
from mip_robot.state import FLOOR_TILT, RobotState

HAND_TIME = 0.15  # [s] A hand moves like a critically damped spring with this time constant.

# The link, the battery and the PWM are modelled outside the plant here.
_LEFT_OUT = dict.fromkeys(
    ("delay", "jitter", "drop_rate", "battery_sag", "pwm_step", "push_rate"), 0.0
)


class VirtualBody:
    """Starts upright in a hand, which lets go when the motors first run.

    The parameters are drawn from `seed`, or nominal without one; `values` sets some by name.
    """

    def __init__(
        self, robot: str, seed: int | None = None, values: Mapping[str, float] | None = None
    ) -> None:
        plant = robot_plant(robot)
        drawn = (
            plant.nominal_parameters(1)
            if seed is None
            else plant.sample_parameters(np.random.default_rng(seed), 1)
        )
        drawn = plant.with_values(drawn, {**_LEFT_OUT, **(values or {})})
        self.parameters = {p.name: v for p, v in zip(plant.parameters, drawn[0], strict=True)}
        self.dt = plant.dt
        self.state = RobotState()
        self.previous = self.state  # a step ago
        self.wheel_angles = np.zeros(2)  # [rad] left and right, relative to the body
        self.held_at: float | None = 0.0  # [rad] the tilt that a hand or the floor imposes
        self._wheel_speeds = np.zeros(2)
        self._simulator = Simulator(plant, np.array([self.state]), drawn, seed or 0)

    @property
    def change(self) -> RobotState:
        """Of each state, in the last step."""
        return RobotState(*np.subtract(self.state, self.previous))

    def push(self, speed: float = 0.0, tilt_rate: float = 0.0, yaw_rate: float = 0.0) -> None:
        """Change these rates at once. The IMU feels it during the next step."""
        self._simulator.state = np.array([self.state.pushed(speed, tilt_rate, yaw_rate)])

    def step(self, commands: np.ndarray, lifted: bool) -> None:
        """Advance by `dt`. A command of 1 is the motors' rated voltage."""
        self.previous = self.state
        if lifted and self.held_at is None:
            self.held_at = self.state.tilt
        elif not lifted and self.held_at is not None and abs(self.held_at) < 1 and commands.any():
            self.held_at = None
            self._simulator.state = np.array([self.state])
        if self.held_at is None:
            self._simulator.step(commands[None])
            self.state = RobotState(*self._simulator.state[0].tolist())
            if abs(self.state.tilt) >= FLOOR_TILT:
                self.held_at = math.copysign(FLOOR_TILT, self.state.tilt)
                self.state = self.state._replace(tilt_rate=0.0)
        else:
            self._hold(self.held_at)
        self._wheel_speeds = self._spin(commands) if lifted else self._roll()
        self.wheel_angles += self._wheel_speeds * self.dt

    def _hold(self, target: float) -> None:
        s, dt = self.state, self.dt
        tilt_rate = s.tilt_rate + dt * ((target - s.tilt) / HAND_TIME - 2 * s.tilt_rate) / HAND_TIME
        slowing = 1 - dt / HAND_TIME
        distance, turn = (rate * dt * (1 + slowing) / 2 for rate in (s.speed, s.yaw_rate))
        self.state = s._replace(
            x=s.x + distance * math.cos(s.yaw),
            y=s.y + distance * math.sin(s.yaw),
            yaw=s.yaw + turn,
            tilt=s.tilt + dt * (s.tilt_rate + tilt_rate) / 2,
            tilt_rate=tilt_rate,
            speed=s.speed * slowing,
            yaw_rate=s.yaw_rate * slowing,
        )

    def _roll(self) -> np.ndarray:
        """The wheels' mean speeds in the last step, when they grip the floor."""
        change = self.change
        heading = self.previous.yaw + change.yaw / 2
        distance = change.x * math.cos(heading) + change.y * math.sin(heading)
        sideways = change.yaw * self.parameters["track"] / 2
        travel = np.array([distance - sideways, distance + sideways])
        return (travel / self.parameters["wheel_radius"] - change.tilt) / self.dt

    def _spin(self, commands: np.ndarray) -> np.ndarray:
        """The speeds of wheels in the air, which only their own inertia holds back."""
        p = self.parameters
        drive = (commands - commands.clip(-p["dead_band"], p["dead_band"])) / (1 - p["dead_band"])
        lag = p["wheel_inertia_spin"] * p["no_load_speed"] / p["stall_torque"] + p["motor_lag"]
        final = drive * p["no_load_speed"]
        return final + (self._wheel_speeds - final) * math.exp(-self.dt / lag)
