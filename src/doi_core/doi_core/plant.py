"""A plant: the one definition from which solver, simulator and training all derive."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from doi_core.compiled import function
from doi_core.controller import Controller, range_misfits
from doi_core.variables import Command, Parameter, State, nominal, sample, with_values

_FINGERPRINT_DRAWS = 256  # of what a plant gives as code and not as expressions, such as its starts

Named = Any
"""CasADi symbols as attributes: `x.tilt`, `u.left`, `p.com_height`. `lambda` is spelt `lam`."""

Sampler = Callable[[np.random.Generator, int], np.ndarray]
Variables = Sequence[State | Command | Parameter]


def named(variables: Variables, vector: Any) -> Named:
    names = ("lam" if v.name == "lambda" else v.name for v in variables)
    return SimpleNamespace(**{name: vector[k] for k, name in enumerate(names)})


def column(values: Sequence[Any]) -> ca.SX:
    """A column of expressions, which may be empty."""
    return ca.vertcat(ca.SX(0, 1), *values)


def cost_arity(cost: Callable[..., Any]) -> int:
    """How many of (x, u, k, p, last) a cost function takes: those that have no default."""
    arguments = inspect.signature(cost).parameters.values()
    needed = [a for a in arguments if a.default is a.empty and a.kind is a.POSITIONAL_OR_KEYWORD]
    return max(3, len(needed))


def scaled(states: Sequence[State], x: Named) -> list[Any]:
    """These states as network inputs: each over its scale, or an angle's sine and cosine."""
    values = [(state, getattr(x, state.name)) for state in states]
    waves = [wave(v) for state, v in values if state.angle for wave in (ca.sin, ca.cos)]
    return [v / state.scale for state, v in values if not state.angle] + waves


def _distance(states: Sequence[State], x: Named) -> Any:
    """Of the observed states from zero, in their scales. Unlike a square, it counts when small."""
    values = [(state, getattr(x, state.name)) for state in states if state.observed]
    squares = [2 - 2 * ca.cos(v) if state.angle else (v / state.scale) ** 2 for state, v in values]
    return ca.sqrt(sum(squares) + 0.02**2) - 0.02


class Noise:
    """Hands out random numbers as symbols. The simulator fills them in anew at each step."""

    def __init__(self) -> None:
        self.symbols: list[ca.SX] = []

    def uniform(self) -> ca.SX:
        """Uniform in [0, 1)."""
        self.symbols.append(ca.SX.sym("w"))
        return self.symbols[-1]

    def normal(self) -> ca.SX:
        """Standard normal, by Box and Muller."""
        return ca.sqrt(-2 * ca.log(1 - self.uniform())) * ca.cos(2 * math.pi * self.uniform())


@dataclass(frozen=True)
class Mirror:
    """A symmetry of dynamics and cost: these variables change sign, and those change places."""

    flip: tuple[str, ...]
    swap: tuple[tuple[str, str], ...] = ()

    def matrix(self, variables: Variables) -> np.ndarray:
        names = [variable.name for variable in variables]
        partner = {a: b for pair in self.swap for a, b in (pair, pair[::-1])}
        rows = np.eye(len(names))[[names.index(partner.get(name, name)) for name in names]]
        return rows * np.array([-1.0 if name in self.flip else 1.0 for name in names])[:, None]


@dataclass(frozen=True)
class Push:
    """The names of the parameters for the size of a plant's random pushes, and their rate [1/s]."""

    size: str = "push"
    rate: str = "push_rate"


@dataclass(frozen=True)
class Imperfections:
    """What stands between a controller and the ideal dynamics. The solver does not see it.

    It has `size` hidden states z, which start at zero.
    `advance(x, z, u, p, noise, integrate)` gives the next x and z, where `integrate(u)` is one
    ideal step. `measure(x, z, p, noise)` gives what the sensors report of each state.
    `latency(p)` is the time in seconds from a measurement to the effect of its command.
    """

    size: int
    advance: Callable[[Named, ca.SX, ca.SX, Named, Noise, Callable[..., Named]], tuple[Named, Any]]
    measure: Callable[[Named, ca.SX, Named, Noise], Named]
    latency: Callable[[Named], Any]


@dataclass(frozen=True)
class Plant:
    """A system to be driven to the origin, as CasADi expressions of `Named` symbols.

    dynamics(x, u, p): the states' time derivatives, integrated by `substeps` RK4 steps in `dt`.
    cost(x, u, k): one step's cost under the knobs k. An episode sums `steps` of them.
        It may go on to take the parameters and the step's previous command: cost(x, u, k, p, last).
    starts(rng, n), validation_starts(rng, n): initial states, (n, states).
    constraints(x, u, p): expressions that optimal trajectories keep at or below zero.
    end_at_goal: whether optimal trajectories must end in the origin.
    failed(x): true where an episode is lost, as by a fall.
    features(x): network inputs of size about 1. By default the scaled states.
    zoom: without `features`, a factor on how much further inputs magnify the goal's surroundings.
    parking(x): a cost added late in each episode while refining a policy, for what `cost` barely
        charges. By default the scaled distance from the goal, at a price that suits `cost`.
    urgency(k): a factor on `parking`, for knobs that would make it cheaper never to arrive.
    caution(x): a cost added while refining a policy, for coming close to failing.
    arrived(x): true where the goal counts as reached. By default, within 10% of each scale.
    sketch(x, p): a chain of points (distance, height) in metres, to draw in animations.
    pose: the states that jump when a new goal is set.
    reach: the distance from the goal that `starts` cover, if the plant has such a thing.
    hardening: wider ranges (low, high) for some parameters, from which only training draws.
    chances: for some parameters, how often they are drawn from their range and not nominal.
        It suits faults that are large, but seldom come together.
    push: which parameters set its pushes, if `imperfections` has any.
    regulator(plant): a controller that needs no training. By default the LQR of `cost`.
    mujoco(plant, parameters, **options): its `Bodies` for the `MujocoSimulator`.
    misfits(trained, actual): a line for each way in which the parameters of a policy's training
        fall short of the plant's. By default each range must lie within the trained one.
    presets: settings that suit it, as keywords for each method by name, `train` or `pilco`.
    labels: what reports call its parameters, by name, and what `arrived` means in words.
    """

    name: str
    dt: float
    steps: int
    substeps: int
    states: tuple[State, ...]
    commands: tuple[Command, ...]
    parameters: tuple[Parameter, ...]
    dynamics: Callable[[Named, Named, Named], Sequence[Any]]
    cost: Callable[..., Any]
    starts: Sampler
    validation_starts: Sampler | None = None
    knobs: tuple[Parameter, ...] = ()
    constraints: Callable[[Named, Named, Named], Sequence[Any]] = lambda x, u, p: ()
    end_at_goal: bool = False
    failed: Callable[[Named], Any] = lambda x: 0
    features: Callable[[Named], Sequence[Any]] | None = None
    parking: Callable[[Named], Any] | None = None
    urgency: Callable[[Named], Any] = lambda k: 1
    caution: Callable[[Named], Any] = lambda x: 0
    arrived: Callable[[Named], Any] | None = None
    sketch: Callable[[Named, Named], Sequence[tuple[Any, Any]]] | None = None
    mirrors: tuple[Mirror, ...] = ()
    pose: tuple[str, ...] = ()
    reach: float | None = None
    imperfections: Imperfections | None = None
    hardening: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    chances: Mapping[str, float] = field(default_factory=dict, hash=False)
    zoom: float = 1.0
    push: Push | None = None
    regulator: Callable[["Plant"], Controller] | None = None
    mujoco: Callable[..., Any] | None = None
    misfits: Callable[[Sequence[Parameter], Sequence[Parameter]], list[str]] = range_misfits
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the definition, without what was derived from it."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def symbols(self) -> tuple[ca.SX, ca.SX, ca.SX, ca.SX]:
        """Fresh vectors of states, commands, parameters and knobs."""
        groups = self.states, self.commands, self.parameters, self.knobs
        x, u, p, k = (ca.SX.sym(n, len(group)) for n, group in zip("xupk", groups, strict=True))
        return x, u, p, k

    @cached_property
    def ideal(self) -> "Plant":
        return replace(self, imperfections=None) if self.imperfections else self

    @cached_property
    def hardened(self) -> "Plant":
        """With the ranges that training draws from."""
        ranges = [self.hardening.get(p.name, (p.low, p.high)) for p in self.parameters]
        widened = (
            replace(p, low=low, high=high)
            for p, (low, high) in zip(self.parameters, ranges, strict=True)
        )
        return replace(self, parameters=tuple(widened), hardening={}) if self.hardening else self

    @cached_property
    def derivative(self) -> ca.Function:
        """(x, u, p) -> dx/dt."""
        return self._of_xup(self.dynamics)

    @cached_property
    def stage_constraints(self) -> ca.Function:
        """(x, u, p) -> values that must not exceed zero."""
        return self._of_xup(self.constraints)

    @cached_property
    def margins(self) -> np.ndarray:
        """How far the goal lies inside each constraint, as its scale, or 1 where it lies on it."""
        idle, values = self.idle_command, self.nominal_parameters()[0]
        margins = np.abs(self.stage_constraints(0, idle, values).full().ravel())
        return np.where(margins > 1e-6, margins, 1.0)

    @cached_property
    def step(self) -> ca.Function:
        """(x, u, p) -> x after `dt`, on the ideal model."""
        x, u, p, _ = self.symbols()
        h, end = self.dt / self.substeps, x
        for _ in range(self.substeps):
            k1 = self.derivative(end, u, p)
            k2 = self.derivative(end + h / 2 * k1, u, p)
            k3 = self.derivative(end + h / 2 * k2, u, p)
            k4 = self.derivative(end + h * k3, u, p)
            end = end + h / 6 * (k1 + k4 + 2 * (k2 + k3))
        return function([x, u, p], [end])

    @cached_property
    def stage_cost(self) -> ca.Function:
        """(x, u, k, p, last) -> cost. Before a run's first step, `last` is `idle_command`."""
        x, u, p, k = self.symbols()
        vectors = [x, u, k, p, ca.SX.sym("last", len(self.commands))]
        groups: list[Variables] = [self.states, self.commands, self.knobs, self.parameters]
        arguments = list(map(named, [*groups, self.commands], vectors))
        return function(vectors, [self.cost(*arguments[: cost_arity(self.cost)])])

    @cached_property
    def nominal_cost(self) -> ca.Function:
        """(x, u, k) -> cost, at the nominal parameters and under a command that does not change."""
        x, u, _, k = self.symbols()
        return function([x, u, k], [self.stage_cost(x, u, k, self.nominal_parameters()[0], u)])

    @cached_property
    def parking_cost(self) -> ca.Function:
        """(x, k) -> `parking` times `urgency`."""
        x, _, _, k = self.symbols()
        parking = self.parking or partial(_distance, self.states)
        cost = parking(named(self.states, x)) * self.urgency(named(self.knobs, k))
        return function([x, k], [cost])

    def of_state(self, expression: Callable[[Named], Any]) -> ca.Function:
        """x -> `expression`, such as `failed` or `parking`."""
        x = self.symbols()[0]
        return function([x], [expression(named(self.states, x))])

    @cached_property
    def network_features(self) -> ca.Function:
        """x -> inputs for a network."""
        features = self.features or partial(scaled, [s for s in self.states if s.observed])
        return self.of_state(lambda x: column(features(x)))

    @cached_property
    def world(self) -> ca.Function:
        """(s, u, p, noise) -> s after `dt`, imperfections included. s is x, then hidden states."""
        x, u, p, _ = self.symbols()
        z, noise = self._hidden(), Noise()
        low, high = self.command_bounds
        clamped = ca.fmin(ca.fmax(u, low), high)
        if self.imperfections is None:
            end = self.step(x, clamped, p)
        else:

            def integrate(applied: ca.SX) -> Named:
                return named(self.states, self.step(x, applied, p))

            now, values = named(self.states, x), named(self.parameters, p)
            x_end, z_end = self.imperfections.advance(now, z, clamped, values, noise, integrate)
            end = ca.vertcat(self._vector(x_end), z_end)
        return function([ca.vertcat(x, z), u, p, column(noise.symbols)], [end])

    @cached_property
    def sensors(self) -> ca.Function:
        """(s, p, noise) -> the measured x."""
        x, _, p, _ = self.symbols()
        z, noise, measured = self._hidden(), Noise(), x
        if self.imperfections is not None:
            arguments = named(self.states, x), z, named(self.parameters, p), noise
            measured = self._vector(self.imperfections.measure(*arguments))
        return function([ca.vertcat(x, z), p, column(noise.symbols)], [measured])

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that training depends on does."""
        graphs = [self.world, self.sensors, self.stage_cost, self.stage_constraints]
        graphs += [self.parking_cost, self.network_features]
        graphs += map(self.of_state, filter(None, (self.caution, self.failed, self.arrived)))
        rng, count = np.random.default_rng(0), _FINGERPRINT_DRAWS
        draws = [self.sample_starts(rng, count, validation) for validation in (False, True)]
        draws.append(self.latencies(self.sample_parameters(rng, count)))
        data = [self.dt, self.steps, self.states, self.commands, self.parameters, self.knobs]
        data += [self.mirrors, self.end_at_goal, self.pose, self.zoom, sorted(self.chances.items())]
        data += [field is None for field in (self.features, self.parking, self.imperfections)]
        data += [np.round(drawn, 9).tolist() for drawn in draws]
        text = repr(data) + "".join(graph.serialize() for graph in graphs)
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def command_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([c.low for c in self.commands]), np.array([c.high for c in self.commands])

    @property
    def command_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """(middle, half): a command is middle + half * its scaled value, which lies in [-1, 1]."""
        low, high = self.command_bounds
        return (low + high) / 2, (high - low) / 2

    @property
    def idle_command(self) -> np.ndarray:
        """Zero, or the end of each command's range that is nearest to it."""
        return np.clip(0.0, *self.command_bounds)

    @property
    def state_scales(self) -> np.ndarray:
        return np.array([state.scale for state in self.states])

    def sample_starts(
        self, rng: np.random.Generator, n: int, validation: bool = False
    ) -> np.ndarray:
        return ((validation and self.validation_starts) or self.starts)(rng, n)

    def sample_parameters(self, rng: np.random.Generator, n: int) -> np.ndarray:
        drawn = sample(self.parameters, rng, n)
        if not self.chances:
            return drawn
        chances = [self.chances.get(parameter.name, 1) for parameter in self.parameters]
        return np.where(rng.random(drawn.shape) < chances, drawn, self.nominal_parameters(n))

    def nominal_parameters(self, n: int = 1) -> np.ndarray:
        return nominal(self.parameters, n)

    def with_values(self, parameters: np.ndarray, values: Mapping[str, Any]) -> np.ndarray:
        """A copy of `parameters` (n, count) with some set by name, to a number or to n numbers."""
        return with_values(self.parameters, parameters, values)

    def latencies(self, parameters: np.ndarray) -> np.ndarray:
        """Seconds from a measurement to the effect of its command, for each row."""
        p = named(self.parameters, parameters.T)
        latency = self.imperfections.latency(p) if self.imperfections else 0
        return np.zeros(len(parameters)) + latency

    def _of_xup(self, expressions: Callable[[Named, Named, Named], Sequence[Any]]) -> ca.Function:
        x, u, p, _ = self.symbols()
        groups = named(self.states, x), named(self.commands, u), named(self.parameters, p)
        return function([x, u, p], [column(expressions(*groups))])

    def _hidden(self) -> ca.SX:
        return ca.SX.sym("z", self.imperfections.size if self.imperfections else 0)

    def _vector(self, x: Named) -> ca.SX:
        return column([getattr(x, state.name) for state in self.states])
