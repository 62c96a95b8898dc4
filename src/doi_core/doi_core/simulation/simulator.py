"""Any number of copies of a plant, stepped together by compiled code."""

import numpy as np
from numpy.typing import ArrayLike

from doi_core.compiled import Program, compile_function, from_lanes, lane_zeros, to_lanes
from doi_core.errors import InputError
from doi_core.plant import Plant, Variables


class Simulator:
    """`starts` is (n, states) and `parameters` is (n, parameters). `seed` fixes the noise."""

    def __init__(
        self, plant: Plant, starts: np.ndarray, parameters: np.ndarray, seed: int = 0
    ) -> None:
        self.plant = plant
        self._count, self._size = len(starts), len(plant.states)
        self._rng = np.random.default_rng(seed)
        self._world = lane_zeros(self._count, plant.world.size1_in(0))
        self._commands = lane_zeros(self._count, len(plant.commands))
        self._parameters = to_lanes(self._checked("parameters", parameters, self.plant.parameters))
        self._measured = lane_zeros(self._count, self._size)
        self._noise = [
            lane_zeros(self._count, plant.world.size1_in(3)),
            lane_zeros(self._count, plant.sensors.size1_in(2)),
        ]
        stepped = [self._world, self._commands, self._parameters, self._noise[0], self._world]
        sensed = [self._world, self._parameters, self._noise[1], self._measured]
        self._step = Program([(compile_function(plant.world), stepped)], len(self._world))
        self._sense = Program([(compile_function(plant.sensors), sensed)], len(self._world))
        self.state = starts
        self._draw_noise()

    @property
    def state(self) -> np.ndarray:
        """A copy of the true states, (n, states). Assign to move the plants."""
        return from_lanes(self._world[:, : self._size], self._count)

    @state.setter
    def state(self, states: np.ndarray) -> None:
        self._world[:, : self._size] = to_lanes(self._checked("states", states, self.plant.states))

    @property
    def parameters(self) -> np.ndarray:
        """A copy of the parameters, (n, parameters). Assign to change them mid-run."""
        return from_lanes(self._parameters, self._count)

    @parameters.setter
    def parameters(self, parameters: np.ndarray) -> None:
        parameters = self._checked("parameters", parameters, self.plant.parameters)
        self._parameters[...] = to_lanes(parameters)

    @property
    def measured(self) -> np.ndarray:
        """What the sensors report, (n, states)."""
        self._sense()
        return from_lanes(self._measured, self._count)

    def step(self, commands: np.ndarray) -> None:
        """Advance by `plant.dt` under `commands` (n, commands), clamped to their range."""
        commands = self._checked("commands", commands, self.plant.commands)
        if not np.isfinite(commands).all():
            row, column = np.argwhere(~np.isfinite(commands))[0]
            name, value = self.plant.commands[column].name, commands[row, column]
            raise InputError(f"The command {name} is {value} in row {row}. Give a finite number.")
        self._commands[...] = to_lanes(commands)
        self._advance()
        self._draw_noise()

    def restart(self, rows: np.ndarray, starts: np.ndarray, parameters: np.ndarray) -> None:
        """Begin these rows anew, without what their imperfections remember."""
        block, lane = np.divmod(rows, self._world.shape[-1])
        self._world[block, :, lane] = 0
        self._world[block, : self._size, lane] = starts
        self._parameters[block, :, lane] = parameters

    def _checked(self, kind: str, values: ArrayLike, variables: Variables) -> np.ndarray:
        """`values`, if they are a row for each copy. Others would be broadcast without a word."""
        table, shape = np.asarray(values, float), (self._count, len(variables))
        if table.shape != shape:
            raise InputError(
                f"The {kind} have shape {table.shape}. Give {shape}: a row for each copy, of"
                f" {', '.join(variable.name for variable in variables)}."
            )
        return table

    def _advance(self) -> None:
        self._step()

    def _draw_noise(self) -> None:
        for noise in self._noise:
            self._rng.random(out=noise)
