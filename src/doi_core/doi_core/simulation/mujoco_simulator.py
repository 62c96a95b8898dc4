"""A second opinion: MuJoCo moves the bodies, between the plant's own motors and sensors."""

from types import SimpleNamespace

import casadi as ca
import numpy as np

from doi_core.compiled import Program, compile_function, from_lanes, function, lane_zeros, to_lanes
from doi_core.errors import InputError
from doi_core.plant import Named, Noise, Plant, column, named
from doi_core.plants.mip_dynamics import wheel_torque
from doi_core.robot.parameters import THESIS_CONSTANTS
from doi_core.simulation.simulator import Simulator

try:
    import mujoco
except ModuleNotFoundError:
    raise InputError("MuJoCo is not installed. Use ./run without --robot.") from None

from doi_core.simulation.mujoco_model import GRIP, LEFT, RIGHT, TILT, YAW, X, Y, robot_model

_LEAST_SUBSTEPS = 10
_EULER_PER_RK4 = 3  # MuJoCo's steps for each of the plant's, to resolve the gearbox's friction


class MujocoSimulator(Simulator):
    """A `Simulator` of balancing robots whose wheels can slip on a floor of friction `grip`.

    `state` is where each robot really is. `measured` has the pose and speed that its wheels
    report, so slip makes the two drift apart. Assigning a new pose sets both.
    """

    def __init__(
        self,
        plant: Plant,
        starts: np.ndarray,
        parameters: np.ndarray,
        seed: int = 0,
        grip: float = GRIP,
    ) -> None:
        self._names = [parameter.name for parameter in plant.parameters]
        if "com_height" not in self._names:
            raise InputError(
                f"MuJoCo has no model of '{plant.name}'. Use mip, mip-thesis or a .yaml robot."
            )
        count = len(starts)
        self._grip, self._substeps = grip, max(_LEAST_SUBSTEPS, _EULER_PER_RK4 * plant.substeps)
        self._build(parameters, plant.dt)
        self._q, self._v = np.full((2, count, RIGHT + 1), np.nan)
        self._odometry = np.zeros((count, 3))
        super().__init__(plant, starts, parameters, seed)

        self._duties, self._speeds, self._torques = (lane_zeros(count, 2) for _ in range(3))
        self._end = lane_zeros(count, len(plant.states))
        given = [self._world, self._commands, self._parameters, self._noise[0], self._end]
        before, after = _around_the_step(plant)
        self._before, self._motors, self._after = (
            Program([(compile_function(graph), arrays)], len(self._world))
            for graph, arrays in (
                (before, [*given, self._duties]),
                (_motors(plant), [self._duties, self._speeds, self._parameters, self._torques]),
                (after, [*given, self._world]),
            )
        )

    @property
    def state(self) -> np.ndarray:
        q, v = self._q.T, self._v.T
        speed = v[X] * np.cos(q[YAW]) + v[Y] * np.sin(q[YAW])
        return np.column_stack([q[X], q[Y], q[YAW], q[TILT], v[TILT], speed, v[YAW]])

    @state.setter
    def state(self, states: np.ndarray) -> None:
        states = np.asarray(states, float)
        changed = self.state != states
        moved, rows = changed[:, :3].any(axis=1), changed.any(axis=1)
        self._odometry[moved] = states[moved, :3]
        x, y, yaw, tilt, tilt_rate, speed, yaw_rate = states[rows].T
        turn, radius, zero = self._track[rows] / 2 * yaw_rate, self._radius[rows], 0 * x
        wheels = [(speed + side * turn) / radius - tilt_rate for side in (-1, 1)]
        travel = [speed * np.cos(yaw), speed * np.sin(yaw)]
        self._q[rows] = np.column_stack([x, y, zero, yaw, zero, tilt, zero, zero])
        self._v[rows] = np.column_stack([*travel, zero, yaw_rate, zero, tilt_rate, *wheels])
        self._world[:, : self._size] = to_lanes(self._as_the_wheels_see_it())

    @property
    def parameters(self) -> np.ndarray:
        return super().parameters

    @parameters.setter
    def parameters(self, parameters: np.ndarray) -> None:
        self._parameters[...] = to_lanes(parameters)
        self._build(parameters, self.plant.dt)

    def step(self, commands: np.ndarray) -> None:
        self._commands[...] = to_lanes(np.asarray(commands, float))
        self._before()
        start = self._q.copy()
        self._move_bodies()
        self._count_wheel_turns(self._q - start)
        end = self._as_the_wheels_see_it()
        self._end[...] = to_lanes(end)
        self._after()
        pushes = from_lanes(self._world[:, : self._size], self._count) - end
        if pushes.any():
            self.state = self.state + pushes
        self._draw_noise()

    def _build(self, parameters: np.ndarray, dt: float) -> None:
        rows = [THESIS_CONSTANTS | dict(zip(self._names, row, strict=True)) for row in parameters]
        models = [robot_model(row, dt / self._substeps, self._grip) for row in rows]
        self._engines = [(model, mujoco.MjData(model)) for model in models]
        self._radius, self._track = np.array([(p["wheel_radius"], p["track"]) for p in rows]).T

    def _move_bodies(self) -> None:
        lanes, wheels = self._speeds.shape[-1], []
        for k, (_, data) in enumerate(self._engines):
            data.qpos, data.qvel = self._q[k], self._v[k]
            lane = k // lanes, slice(None), k % lanes
            ours = self._speeds[lane], self._torques[lane]
            wheels.append((data.qvel[LEFT:], data.qfrc_applied[LEFT:], *ours))
        for _ in range(self._substeps):
            for speeds, _, our_speeds, _ in wheels:
                our_speeds[:] = speeds
            self._motors()
            for engine, (_, torques, _, our_torques) in zip(self._engines, wheels, strict=True):
                torques[:] = our_torques
                mujoco.mj_step(*engine)
        for k, (_, data) in enumerate(self._engines):
            self._q[k], self._v[k] = data.qpos, data.qvel

    def _count_wheel_turns(self, change: np.ndarray) -> None:
        left, right = self._radius * (change[:, LEFT:].T + change[:, TILT])
        travel, turn = (left + right) / 2, (right - left) / self._track
        heading = self._odometry[:, 2] + turn / 2
        self._odometry += np.array([travel * np.cos(heading), travel * np.sin(heading), turn]).T

    def _as_the_wheels_see_it(self) -> np.ndarray:
        q, v = self._q.T, self._v.T
        speed = self._radius * ((v[LEFT] + v[RIGHT]) / 2 + v[TILT])
        return np.column_stack([self._odometry, q[TILT], v[TILT], speed, v[YAW]])


def _motors(plant: Plant) -> ca.Function:
    """(duties, wheel speeds, p) -> wheel torques."""
    _, duties, vector, _ = plant.symbols()
    speeds = ca.SX.sym("speeds", 2)
    p = SimpleNamespace(**THESIS_CONSTANTS | vars(named(plant.parameters, vector)))
    torques = [wheel_torque(duties[k], speeds[k], side, p) for k, side in enumerate((-1, 1))]
    return function([duties, speeds, vector], [column(torques)])


def _around_the_step(plant: Plant) -> tuple[ca.Function, ca.Function]:
    """`plant.world`, cut open where it integrates. Both halves take (s, u, p, noise, end).

    The first gives the duties that the motors get. The second gives the next s, once `end` holds
    the state that those duties led to.
    """
    x, u, p, _ = plant.symbols()
    z = ca.SX.sym("z", plant.world.size1_in(0) - x.numel())
    end, noise = ca.SX.sym("end", x.numel()), Noise()
    low, high = plant.command_bounds
    duties, after = ca.fmin(ca.fmax(u, low), high), end

    def integrate(applied: ca.SX) -> Named:
        nonlocal duties
        duties = applied
        return named(plant.states, end)

    if plant.imperfections:
        arguments = named(plant.states, x), z, duties, named(plant.parameters, p), noise
        x_end, z_end = plant.imperfections.advance(*arguments, integrate)
        after = column([*(getattr(x_end, state.name) for state in plant.states), z_end])
    inputs = [ca.vertcat(x, z), u, p, column(noise.symbols), end]
    return function(inputs, [duties]), function(inputs, [after])
