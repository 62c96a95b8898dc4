"""Checks of a plant's numbers at its goal and its starts, over its ranges."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from doi_core.checks.declarations import MOST
from doi_core.compiled import compile_function, evaluate, function
from doi_core.errors import InputError
from doi_core.metrics import of_states
from doi_core.plant import Plant, Variables
from doi_core.variables import sample

_POINTS, _AT_GOAL = 256, 32
_STEP_ERROR = 0.1  # by which integration may misjudge how much a mode grows in one `dt`


@dataclass(frozen=True)
class _Points:
    """States, commands, parameters and knobs. The first few rows are at the goal."""

    plant: Plant
    arrays: tuple[np.ndarray, ...]

    @classmethod
    def draw(cls, plant: Plant) -> "_Points":
        rng, (low, high) = np.random.default_rng(0), plant.command_bounds
        states, commands = plant.sample_starts(rng, _POINTS), rng.random((_POINTS, len(low)))
        commands = low + commands * (high - low)
        states[:_AT_GOAL], commands[:_AT_GOAL] = 0, plant.idle_command
        states[-_POINTS // 4 :] *= rng.random((_POINTS // 4, 1))  # on the way
        parameters = plant.sample_parameters(rng, _POINTS)
        low, high = np.reshape([(p.low, p.high) for p in plant.parameters], (-1, 2)).T
        parameters[::2] = np.where(parameters[::2] < (low + high) / 2, low, high)
        return cls(plant, (states, commands, parameters, sample(plant.knobs, rng, _POINTS)))

    def describe(self, row: int) -> str:
        plant = self.plant
        groups: list[Variables] = [plant.states, plant.commands, plant.parameters, plant.knobs]
        names = [variable.name for group in groups for variable in group]
        values = np.hstack(self.arrays)[row]
        return ", ".join(f"{name}={value:.3g}" for name, value in zip(names, values, strict=True))


def check_behaviour(plant: Plant) -> None:
    points = _Points.draw(plant)
    x, u, p, k = symbols = plant.symbols()
    labels = [f"the derivative of {state.name} in dynamics" for state in plant.states] + ["cost"]
    values = ca.vertcat(plant.derivative(x, u, p), plant.stage_cost(x, u, k, p, u))
    for label, more in (
        ("constraints", plant.stage_constraints(x, u, p)),
        ("features", plant.network_features(x)),
        ("parking", plant.parking_cost(x, k)),
        ("caution", plant.of_state(plant.caution)(x)),
    ):
        labels, values = labels + [label] * more.numel(), ca.vertcat(values, more)
    kernel = compile_function(function(symbols, [values, ca.jacobian(values, ca.vertcat(x, u)).T]))
    numbers, slopes = evaluate(kernel, *points.arrays)
    slopes = slopes.reshape(_POINTS, len(labels), -1)
    for row, index in np.argwhere(~np.isfinite(numbers))[:1]:
        raise InputError(f"{labels[index]} is {numbers[row, index]} at {points.describe(row)}.")
    for row, index, _ in np.argwhere(~np.isfinite(slopes))[:1]:
        raise InputError(
            f"{labels[index]} has no finite slope at {points.describe(row)}. Round the corner"
            " off, as in ca.sqrt(v**2 + 1e-6)."
        )
    nx = len(plant.states)
    if not slopes[:, :nx, nx:].any():
        raise InputError("no command has any effect on dynamics.")
    failed = of_states(plant, plant.failed, points.arrays[0]) != 0
    if failed[0] or failed[_AT_GOAL : -_POINTS // 4].all():
        raise InputError(f"failed(x) is true at {'the goal' if failed[0] else 'every start'}.")
    _check_integration(plant, np.linalg.eigvals(slopes[:, :nx, :nx]).astype(complex))
    _check_mirrors(plant, points)


def _check_integration(plant: Plant, poles: np.ndarray) -> None:
    """RK4 must not let a mode grow that decays, nor be far off on one that lasts."""

    def sound(substeps: int) -> bool:
        z = poles * plant.dt / substeps
        with np.errstate(all="ignore"):
            factor = (1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24) ** substeps
            exact = np.exp(poles * plant.dt)
            lasting = np.abs(factor / exact - 1) <= _STEP_ERROR
        return bool(np.where(np.abs(exact) < 0.5, np.abs(factor) < 1, lasting).all())

    if not sound(plant.substeps):
        enough = next(filter(sound, range(plant.substeps, MOST["substeps"] + 1)), None)
        raise InputError(
            f"integration is unstable or inaccurate with substeps={plant.substeps}, since dynamics"
            f" has a pole at {np.abs(poles).max():.3g}/s. "
            + (f"Use substeps={enough} or more." if enough else "Shorten dt, or drop that mode.")
        )


def _check_mirrors(plant: Plant, points: _Points) -> None:
    """A false symmetry would teach the policy wrong commands, and nothing else would say so."""
    x, u, p, k = symbols = plant.symbols()
    outputs = [plant.derivative(x, u, p), plant.stage_cost(x, u, k, p, u / 2)]
    kernel = compile_function(function(symbols, outputs))
    rates, costs = evaluate(kernel, *points.arrays)
    for mirror in plant.mirrors:
        matrices = [mirror.matrix(g) for g in (plant.states, plant.commands, plant.parameters)]
        images = [array @ matrix.T for array, matrix in zip(points.arrays, matrices, strict=False)]
        seen_rates, seen_costs = evaluate(kernel, *images, points.arrays[3])
        ends = np.sort(np.array(plant.command_bounds) @ matrices[1].T, axis=0)
        for what, seen, expected in (
            ("dynamics", seen_rates, rates @ matrices[0].T),
            ("cost", seen_costs, costs),
            ("the commands' ranges", ends, plant.command_bounds),
        ):
            if not np.allclose(seen, expected, 1e-6, 1e-6):
                raise InputError(f"{mirror} is no symmetry of {what}. Correct it or remove it.")
