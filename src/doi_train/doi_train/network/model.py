"""A control network: features in, a stack of dense tanh layers, commands and memory out."""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from doi_core.compiled import function
from doi_core.errors import InputError
from doi_core.plant import Plant, column, named, scaled
from doi_core.variables import Parameter
from doi_train.network.zoom import zoomed

_SLOWEST_MEMORY = 100  # [steps]
_LONGEST_HISTORY = 6  # [commands]
_FIRST_GAIN, _FIRST_COMMANDS, _FIRST_MEMORY = 0.8, 0.1, 0.3  # factors on the random weights
CASADI = SimpleNamespace(
    clip=lambda value, low, high: ca.fmin(ca.fmax(value, low), high), tanh=ca.tanh, join=column
)


@dataclass(frozen=True)
class Architecture:
    """The recurrence runs through all layers: the last gives the commands and `cells` targets z,

        h' = h + rate (tanh z - h),

    with fixed rates from 1 down to 1/100, so that some cells differentiate and others average.
    The memory is h, then the last `history` commands. An oracle is told the parameters.

    For each pair of states (rate, position) in `differences`, the network sees the position's
    change over the last step in place of the measured rate. The memory then ends with those
    positions and a 1 that says that they are there. The network does not read that part.
    """

    plant: Plant
    hidden: tuple[int, ...]
    cells: int = 0
    history: int = 0
    is_oracle: bool = False
    differences: tuple[tuple[int, int], ...] = ()

    @classmethod
    def oracle(cls, plant: Plant) -> "Architecture":
        return cls(plant.ideal, (96, 96, 64), is_oracle=True)

    @classmethod
    def static(cls, plant: Plant) -> "Architecture":
        """The oracle's layers, on the measured state alone."""
        return replace(cls.oracle(plant), plant=plant, is_oracle=False)

    @classmethod
    def student(cls, plant: Plant) -> "Architecture":
        """Remembers every command that may still be on its way to the motors."""
        [latency] = plant.latencies(np.array([[p.high for p in plant.parameters]]))
        history = min(_LONGEST_HISTORY, 1 + int(latency / plant.dt))
        return cls(plant, (96, 80, 64), cells=24, history=history)

    @property
    def memory_read(self) -> int:
        """How much of the memory is among the network's inputs."""
        return self.cells + self.history * len(self.plant.commands)

    @property
    def memory_size(self) -> int:
        return self.memory_read + (len(self.differences) + 1 if self.differences else 0)

    @property
    def rates(self) -> np.ndarray:
        return np.geomspace(1, 1 / _SLOWEST_MEMORY, self.cells)

    @property
    def sizes(self) -> tuple[int, ...]:
        inputs = self.features.size1_out(0) + self.memory_read
        return inputs, *self.hidden, len(self.plant.commands) + self.cells

    @cached_property
    def features(self) -> ca.Function:
        """(measured x, k, p) -> the inputs apart from the memory."""
        plant = self.plant
        x, u, p, k = plant.symbols()
        inputs = [plant.network_features(x), *_centred(plant.knobs, k)]
        if plant.features is None:
            inputs += zoomed(
                plant, x, [i for i, s in enumerate(plant.states) if s.observed or self.is_oracle]
            )
        if self.is_oracle:
            inputs += scaled([s for s in plant.states if not s.observed], named(plant.states, x))
            used = ca.which_depends(plant.step(x, u, p), p, 1, False) if p.numel() else []
            felt = [i for i, flag in enumerate(used) if flag]
            inputs += _centred(tuple(plant.parameters[i] for i in felt), p[felt])
        return function([x, k, p], [column(inputs)])

    @cached_property
    def sensed(self) -> ca.Function:
        """(measured x, k, p, memory) -> `features`, after the `differences` are taken."""
        x, _, p, k = self.plant.symbols()
        memory, states = ca.SX.sym("m", self.memory_size), ca.vertsplit(x)
        for slot, (rate, position) in enumerate(self.differences, self.memory_read):
            change, begun = x[position] - memory[slot], memory[-1]
            if self.plant.states[position].angle:
                change = ca.sin(change)  # a whole turn is no change
            states[rate] = begun * change / self.plant.dt + (1 - begun) * x[rate]
        return function([x, k, p, memory], [self.features(column(states), k, p)])

    def act(self, outputs: Any, memory: Any, measured: Any, maths: Any = CASADI) -> tuple[Any, Any]:
        """The commands and the next memory, from the last layer.

        Training and the ONNX file both come from here, each with its own `maths`.
        """
        count = len(self.plant.commands)
        unit = maths.clip(outputs[:count], -1, 1)
        remembered = [unit] if self.history else []
        if self.history > 1:
            remembered.append(memory[self.cells : self.memory_read - count])
        if self.cells:
            cells, targets = memory[: self.cells], outputs[count : count + self.cells]
            remembered.insert(0, cells + (maths.tanh(targets) - cells) * self.rates)
        if self.differences:
            remembered += [measured[position : position + 1] for _, position in self.differences]
            remembered.append(unit[:1] * 0 + 1)
        middle, half = self.plant.command_scale
        return unit * half + middle, maths.join(remembered)

    def inputs(self, measured: ca.SX, k: ca.SX, p: ca.SX, memory: ca.SX) -> ca.SX:
        """What the first layer reads."""
        return ca.vertcat(self.sensed(measured, k, p, memory), memory[: self.memory_read, 0])


def rates_of_positions(plant: Plant) -> tuple[tuple[int, int], ...]:
    """The pairs of observed states in which the first is the second's derivative.

    The `pose` is left out, since it jumps when a new goal is set.
    """
    x, u, p, _ = plant.symbols()
    derivative = plant.derivative(x, u, p)
    observed = [k for k, s in enumerate(plant.states) if s.observed and s.name not in plant.pose]
    pairs = itertools.permutations(observed, 2)
    return tuple((rate, of) for rate, of in pairs if ca.is_equal(derivative[of], x[rate]))


def _centred(parameters: tuple[Parameter, ...], values: ca.SX) -> list[ca.SX]:
    """Those that vary, each mapped to [-1, 1]."""
    varying = [(k, p) for k, p in enumerate(parameters) if p.high > p.low]
    return [(2 * values[k] - p.low - p.high) * (1 / (p.high - p.low)) for k, p in varying]


def random_layers(sizes: tuple[int, ...], rng: np.random.Generator) -> list[np.ndarray]:
    """A random matrix and a zero bias for each layer between these sizes."""
    weights = []
    for inputs, outputs in itertools.pairwise(sizes):
        matrix = rng.normal(0, _FIRST_GAIN / math.sqrt(inputs), (outputs, inputs))
        weights += [matrix.astype(np.float32), np.zeros(outputs, np.float32)]
    return weights


@dataclass(frozen=True)
class Network:
    """`weights` holds a matrix (outputs, inputs) and a bias for each layer, in single precision.

    `critic` holds those of the critic that refinement has trained beside it, if any.
    """

    architecture: Architecture
    weights: list[np.ndarray]
    critic: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def random(cls, architecture: Architecture, rng: np.random.Generator) -> "Network":
        """Its commands and its use of the memory begin small."""
        weights = random_layers(architecture.sizes, rng)
        weights[-2][: len(architecture.plant.commands)] *= _FIRST_COMMANDS
        weights[0][:, architecture.sizes[0] - architecture.memory_read :] *= _FIRST_MEMORY
        return cls(architecture, weights)

    def as_student(self, shape: Architecture, rng: np.random.Generator) -> "Network":
        """A student that acts as this oracle does when it is told the nominal parameters.

        It has the oracle's layers, and does not yet use its memory.
        """
        plant, shared = shape.plant, shape.features.size1_out(0)  # the oracle's begin with these
        if not all(state.observed for state in plant.states):
            raise InputError("Settings.inherit needs a plant whose states are all observed.")
        student = Network.random(replace(shape, hidden=self.architecture.hidden), rng)
        nominal = self.architecture.features(0, 0, plant.nominal_parameters()[0]).full()[shared:, 0]
        matrix, bias = student.weights[:2]
        matrix[:, :shared], matrix[:, shared:] = self.weights[0][:, :shared], 0
        bias[:] = self.weights[1] + self.weights[0][:, shared:] @ nominal
        for target, source in zip(student.weights[2:], self.weights[2:], strict=True):
            target[: len(source)] = source  # the last layer goes on with the memory's targets
        return student

    def copy(self) -> "Network":
        weights, critic = ([a.copy() for a in arrays] for arrays in (self.weights, self.critic))
        return replace(self, weights=weights, critic=critic)

    @property
    def weight_count(self) -> int:
        return sum(array.size for array in self.weights)
