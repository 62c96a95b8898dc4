"""Robots that MuJoCo moves, driven by our own model of their motors."""

import math

import casadi as ca
import mujoco
import numpy as np

from doi_core.compiled import Program, compile_function, function, lane_zeros, to_lanes
from doi_core.plant import Plant, column, named
from mip_robot.model.drives import (
    SPEED_LOOP_TIME,
    Drive,
    SpeedDrive,
    available_torque,
    drive_for,
    friction,
    stalled,
)
from mip_robot.model.dynamics import SIDES, mean_wheel_inertia
from mip_robot.model.mujoco_model import GRIP, JOINTS, LEFT, RIGHT, TILT, YAW, X, Y, robot_model
from mip_robot.model.parameters import completed
from mip_robot.state import POSE, columns, stacked

_LEAST_SUBSTEPS = 10
_EULER_PER_RK4 = 3  # MuJoCo's steps for each of the plant's, to resolve the gearbox's friction


class MujocoRobots:
    """Robots whose wheels can slip on a floor of friction `grip`, among `obstacles` (MJCF geoms).

    `state` is where each really is. `sensed` has the pose and speed that its wheels report, so
    slip makes the two drift apart. Assigning a new pose sets both.
    """

    def __init__(
        self, plant: Plant, parameters: np.ndarray, grip: float = GRIP, obstacles: str = ""
    ) -> None:
        count = len(parameters)
        self._plant, self._grip, self._obstacles = plant, grip, obstacles
        self._substeps = max(_LEAST_SUBSTEPS, _EULER_PER_RK4 * plant.substeps)
        self._positions, self._velocities = np.full((2, count, JOINTS), np.nan)
        self._odometry = np.zeros((count, 3))
        drive, self._timestep = drive_for(plant.commands[0]), plant.dt / self._substeps
        self._clutched = isinstance(drive, SpeedDrive)
        self._commands, self._speeds, *self._outputs = (lane_zeros(count, 2) for _ in range(5))
        self._parameters = to_lanes(parameters)
        arrays = [self._commands, self._speeds, self._parameters, *self._outputs]
        kernel = compile_function(_motors(plant, drive, self._timestep))
        self._motors = Program([(kernel, arrays)], len(self._commands))
        self.rebuild(parameters)

    @property
    def state(self) -> np.ndarray:
        q, v = self._positions.T, self._velocities.T
        speed = v[X] * np.cos(q[YAW]) + v[Y] * np.sin(q[YAW])
        return self._table(q[X], q[Y], q[YAW], speed)

    @state.setter
    def state(self, states: np.ndarray) -> None:
        changed = self.state != states
        moved, rows = changed[:, POSE].any(axis=1), changed.any(axis=1)
        self._odometry[moved] = states[moved, POSE]
        s = columns(states[rows])
        turn, radius, zero = self._track[rows] / 2 * s.yaw_rate, self._radius[rows], 0 * s.x
        wheels = [(s.speed + side * turn) / radius - s.tilt_rate for side in SIDES]
        travel = [s.speed * np.cos(s.yaw), s.speed * np.sin(s.yaw)]
        self._positions[rows] = np.column_stack([s.x, s.y, zero, s.yaw, zero, s.tilt, zero, zero])
        self._velocities[rows] = np.column_stack(
            [*travel, zero, s.yaw_rate, zero, s.tilt_rate, *wheels]
        )

    @property
    def sensed(self) -> np.ndarray:
        v = self._velocities.T
        x, y, yaw = self._odometry.T
        return self._table(x, y, yaw, speed=self._radius * ((v[LEFT] + v[RIGHT]) / 2 + v[TILT]))

    def rebuild(self, parameters: np.ndarray) -> None:
        self._parameters[...] = to_lanes(parameters)
        robots = [completed(named(self._plant.parameters, row)) for row in parameters]
        options = self._timestep, self._grip, self._obstacles, self._clutched
        models = [robot_model(vars(p), *options) for p in robots]
        self._engines = [(model, mujoco.MjData(model)) for model in models]
        self._radius, self._track = np.array([(p.wheel_radius, p.track) for p in robots]).T

    def step(self, commands: np.ndarray) -> None:
        self._commands[...] = to_lanes(commands)
        start = self._positions.copy()
        self._move_bodies()
        self._count_wheel_turns(self._positions - start)

    def _table(
        self, x: np.ndarray, y: np.ndarray, yaw: np.ndarray, speed: np.ndarray
    ) -> np.ndarray:
        """States (n, 7) with this pose and speed, and with the true tilt and rates."""
        q, v = self._positions.T, self._velocities.T
        return stacked(x, y, yaw, q[TILT], v[TILT], speed, v[YAW])

    def _move_bodies(self) -> None:
        """At each substep, our motors turn MuJoCo's wheel speeds into its wheel torques."""
        lanes, reads, writes = self._speeds.shape[-1], [], []
        for k, (model, data) in enumerate(self._engines):
            data.qpos[:JOINTS], data.qvel[:JOINTS] = self._positions[k], self._velocities[k]
            lane = k // lanes, slice(None), k % lanes
            torques, flywheels, clutches = (output[lane] for output in self._outputs)
            reads.append((self._speeds[lane], data.qvel[LEFT:JOINTS]))
            writes.append((data.qfrc_applied[LEFT:JOINTS], torques))
            if self._clutched:
                writes += [(data.qvel[JOINTS:], flywheels), (model.tendon_frictionloss, clutches)]
        for _ in range(self._substeps):
            for ours, theirs in reads:
                ours[:] = theirs
            self._motors()
            for theirs, ours in writes:
                theirs[:] = ours
            for model, data in self._engines:
                mujoco.mj_step(model, data)
        for k, (_, data) in enumerate(self._engines):
            self._positions[k], self._velocities[k] = data.qpos[:JOINTS], data.qvel[:JOINTS]

    def _count_wheel_turns(self, change: np.ndarray) -> None:
        left, right = self._radius * (change[:, LEFT:].T + change[:, TILT])
        travel, turn = (left + right) / 2, (right - left) / self._track
        heading = self._odometry[:, 2] + turn / 2
        self._odometry += np.array([travel * np.cos(heading), travel * np.sin(heading), turn]).T


def _motors(plant: Plant, drive: Drive, timestep: float) -> ca.Function:
    """(commands, wheel speeds, p) -> wheel torques, flywheels' speeds, clutches' torques.

    Only a speed drive has the last two. MuJoCo finds the torque that keeping up takes.
    """
    _, commands, vector, _ = plant.symbols()
    speeds, p = ca.SX.sym("speeds", 2), completed(named(plant.parameters, vector))
    wheels = []
    for command, speed, side in zip(*map(ca.vertsplit, (commands, speeds)), SIDES, strict=True):
        if isinstance(drive, SpeedDrive):
            change = (command - speed) * (1 - math.exp(-timestep / SPEED_LOOP_TIME))
            most = available_torque(change, speed, side, p)
            inertia = mean_wheel_inertia(p)
            kept = 1 - p.step_loss * stalled(inertia * change / timestep / most)
            wheels.append((-friction(speed, p), speed + change, most * kept))
        else:
            wheels.append((drive.torque(command, speed, side, p), 0, 0))
    return function([commands, speeds, vector], list(map(column, zip(*wheels, strict=True))))
