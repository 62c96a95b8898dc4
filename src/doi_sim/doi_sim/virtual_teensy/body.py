"""The physical robot: balancing, lying on the floor, or in someone's hand."""

import math
from collections.abc import Mapping

import numpy as np

from doi_core.simulation.simulator import Simulator
from mip_robot.plant import robot_plant
from mip_robot.state import FLOOR_TILT

HAND_TIME = 0.15  # [s] A hand moves like a critically damped spring with this time constant.

# The link, the battery and the PWM are modelled outside the plant here.
_LEFT_OUT = dict.fromkeys(
    ("delay", "jitter", "drop_rate", "battery_sag", "pwm_step", "push_rate"), 0.0
)


class Body:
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
        self.state = np.zeros(7)  # x, y, yaw, tilt, tilt rate, speed, yaw rate
        self.previous = self.state  # a step ago
        self.wheel_angles = np.zeros(2)  # [rad] left and right, relative to the body
        self.held_at: float | None = 0.0  # [rad] the tilt that a hand or the floor imposes
        self._wheel_speeds = np.zeros(2)
        self._simulator = Simulator(plant, self.state[None], drawn, seed or 0)

    def push(self, speed: float = 0.0, tilt_rate: float = 0.0, yaw_rate: float = 0.0) -> None:
        """Change these rates at once. The IMU feels it during the next step."""
        self._simulator.state = self.state[None] + [0, 0, 0, 0, tilt_rate, speed, yaw_rate]

    def step(self, commands: np.ndarray, lifted: bool) -> None:
        """Advance by `dt`. A command of 1 is the motors' rated voltage."""
        self.previous = self.state
        if lifted and self.held_at is None:
            self.held_at = float(self.state[3])
        elif not lifted and self.held_at is not None and abs(self.held_at) < 1 and commands.any():
            self.held_at = None
            self._simulator.state = self.state[None]
        if self.held_at is None:
            self._simulator.step(commands[None])
            self.state = self._simulator.state[0]
            if abs(self.state[3]) >= FLOOR_TILT:
                self.held_at = math.copysign(FLOOR_TILT, self.state[3])
                self.state[4] = 0.0
        else:
            self._hold(self.held_at)
        self._wheel_speeds = self._spin(commands) if lifted else self._roll()
        self.wheel_angles += self._wheel_speeds * self.dt

    def _hold(self, target: float) -> None:
        x, y, yaw, tilt, tilt_rate, speed, yaw_rate = self.state
        new_rate = tilt_rate + self.dt * ((target - tilt) / HAND_TIME - 2 * tilt_rate) / HAND_TIME
        slowing = 1 - self.dt / HAND_TIME
        distance, turn = (rate * self.dt * (1 + slowing) / 2 for rate in (speed, yaw_rate))
        pose = [x + distance * math.cos(yaw), y + distance * math.sin(yaw), yaw + turn]
        tilt += self.dt * (tilt_rate + new_rate) / 2
        self.state = np.array([*pose, tilt, new_rate, speed * slowing, yaw_rate * slowing])

    def _roll(self) -> np.ndarray:
        """The wheels' mean speeds in the last step, when they grip the floor."""
        dx, dy, turn, lean = (self.state - self.previous)[:4]
        heading = self.previous[2] + turn / 2
        distance = dx * math.cos(heading) + dy * math.sin(heading)
        sideways = turn * self.parameters["track"] / 2
        travel = np.array([distance - sideways, distance + sideways])
        return (travel / self.parameters["wheel_radius"] - lean) / self.dt

    def _spin(self, commands: np.ndarray) -> np.ndarray:
        """The speeds of wheels in the air, which only their own inertia holds back."""
        p = self.parameters
        drive = (commands - commands.clip(-p["dead_band"], p["dead_band"])) / (1 - p["dead_band"])
        lag = p["wheel_inertia_spin"] * p["no_load_speed"] / p["stall_torque"] + p["motor_lag"]
        final = drive * p["no_load_speed"]
        return final + (self._wheel_speeds - final) * math.exp(-self.dt / lag)
