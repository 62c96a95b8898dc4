"""A second opinion: MuJoCo moves the bodies, between the plant's own delays and sensors."""

from importlib.util import find_spec
from typing import Any, Protocol

import casadi as ca
import numpy as np

from doi_core.compiled import Program, compile_function, from_lanes, function, lane_zeros, to_lanes
from doi_core.errors import InputError
from doi_core.plant import Named, Noise, Plant, column, named
from doi_core.simulation.simulator import Simulator


class Bodies(Protocol):
    """What `Plant.mujoco` makes: n copies of the plant in MuJoCo. Arrays have a row for each."""

    state: np.ndarray  # the truth. Assigning moves the bodies

    @property
    def sensed(self) -> np.ndarray:
        """The state as flawless sensors would report it. Slip can make that differ."""

    def rebuild(self, parameters: np.ndarray) -> None: ...

    def step(self, commands: np.ndarray) -> None:
        """Advance by the plant's `dt`."""


class MujocoSimulator(Simulator):
    """A `Simulator` on the plant's MuJoCo model, which takes the `options`, such as `grip`."""

    def __init__(
        self,
        plant: Plant,
        starts: np.ndarray,
        parameters: np.ndarray,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if plant.mujoco is None:
            raise InputError(
                f"MuJoCo has no model of '{plant.name}'. Use mip, mip-thesis or a .yaml robot."
            )
        if find_spec("mujoco") is None:
            raise InputError("MuJoCo is not installed. Use ./run without --robot.")
        self._bodies: Bodies = plant.mujoco(plant, parameters, **options)
        super().__init__(plant, starts, parameters, seed)

        self._applied = lane_zeros(len(starts), len(plant.commands))
        self._end = lane_zeros(len(starts), len(plant.states))
        inputs = [self._world, self._commands, self._parameters, self._noise[0], self._end]
        before, after = map(compile_function, _around_the_step(plant))
        self._before = Program([(before, [*inputs, self._applied])], len(self._world))
        self._after = Program([(after, [*inputs, self._world])], len(self._world))

    @property
    def state(self) -> np.ndarray:
        return self._bodies.state

    @state.setter
    def state(self, states: np.ndarray) -> None:
        self._bodies.state = self._checked("states", states, self.plant.states)
        self._world[:, : self._size] = to_lanes(self._bodies.sensed)

    @property
    def parameters(self) -> np.ndarray:
        return super().parameters

    @parameters.setter
    def parameters(self, parameters: np.ndarray) -> None:
        parameters = self._checked("parameters", parameters, self.plant.parameters)
        self._parameters[...] = to_lanes(parameters)
        self._bodies.rebuild(parameters)

    def restart(self, rows: np.ndarray, starts: np.ndarray, parameters: np.ndarray) -> None:
        states = self.state
        states[rows] = starts
        super().restart(rows, starts, parameters)
        self.parameters, self.state = self.parameters, states

    def _advance(self) -> None:
        self._before()
        self._bodies.step(from_lanes(self._applied, self._count))
        end = self._bodies.sensed
        self._end[...] = to_lanes(end)
        self._after()
        pushes = from_lanes(self._world[:, : self._size], self._count) - end
        if pushes.any():
            self.state = self.state + pushes


def _around_the_step(plant: Plant) -> tuple[ca.Function, ca.Function]:
    """`plant.world`, cut open where it integrates. Both halves take (s, u, p, noise, end).

    The first gives the commands that reach the bodies. The second gives the next s, once `end`
    holds the state that those commands led to.
    """
    x, u, p, _ = plant.symbols()
    z = ca.SX.sym("z", plant.world.size1_in(0) - x.numel())
    end, noise = ca.SX.sym("end", x.numel()), Noise()
    low, high = plant.command_bounds
    applied, after = ca.fmin(ca.fmax(u, low), high), end

    def integrate(commands: ca.SX) -> Named:
        nonlocal applied
        applied = commands
        return named(plant.states, end)

    if plant.imperfections:
        x_end, z_end = plant.imperfections.advance(
            named(plant.states, x), z, applied, named(plant.parameters, p), noise, integrate
        )
        after = column([*(getattr(x_end, state.name) for state in plant.states), z_end])
    inputs = [ca.vertcat(x, z), u, p, column(noise.symbols), end]
    return function(inputs, [applied]), function(inputs, [after])
