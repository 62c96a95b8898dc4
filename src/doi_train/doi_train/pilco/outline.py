"""All that PILCO knows of a plant: names, ranges, starts and the goal, but not the equations."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from functools import cached_property

import casadi as ca
import numpy as np
import torch
from torch import Tensor

from doi_core.compiled import compile_function, evaluate, function
from doi_core.errors import InputError
from doi_core.plant import Plant, column


@dataclass(frozen=True)
class PilcoSettings:
    """The cost is 1 - exp(-d² / 2 `width`²). Each row of `distance` is one component of d, as
    weights of the features; by default d is all features, with states divided by their scale.

    `experience` [s] is where learning stops if the user gives no number of trials. `updates` is
    the work on the policy after each trial.
    """

    bases: int = 100
    width: float = 1.0
    distance: tuple[Mapping[str, float], ...] = ()
    experience: float = 60.0
    updates: int = 3000

    @classmethod
    def of(cls, plant: Plant, quick: bool = False) -> "PilcoSettings":
        """Those that the plant asks for. `quick` learns roughly from the random trial alone."""
        presets, names = plant.presets.get("pilco", {}), [field.name for field in fields(cls)]
        if unknown := sorted(presets.keys() - names):
            raise InputError(f"presets['pilco'] names {unknown[0]!r}. Use: {', '.join(names)}.")
        settings = cls(**presets)
        return replace(settings, updates=24, experience=0.0) if quick else settings


class Outline:
    """`excess` maps a state and an action to how far they break each of the plant's limits.

    A command is middle + half * action, with `command_scale` = (middle, half). Models and
    policies take actions, in [-1, 1]. `angles` and `others` index the states.
    """

    def __init__(self, plant: Plant, settings: PilcoSettings | None = None) -> None:
        self.states, self.commands, self.scales = plant.states, plant.commands, plant.state_scales
        self.dt, self.steps, self.starts = plant.dt, plant.steps, plant.starts
        self.settings = settings or PilcoSettings.of(plant)
        self.angles = [k for k, state in enumerate(plant.states) if state.angle]
        self.others = [k for k, state in enumerate(plant.states) if not state.angle]
        (x, u, _, _), (low, high) = plant.symbols(), plant.command_bounds
        self.command_scale = plant.command_scale
        command, values = low + (high - low) * (u + 1) / 2, plant.nominal_parameters()[0]
        self.excess = function([x, u], [ca.fmax(plant.stage_constraints(x, command, values), 0)])

    @cached_property
    def observed(self) -> list[bool]:
        """Which features a policy may read."""
        return [self.states[k].observed for k in self.others + self.angles * 2]

    def features(self, states: Tensor) -> Tensor:
        """(..., states) -> the scaled states that are no angles, then sines, then cosines."""
        angles = states[..., self.angles]
        scaled = (states / states.new_tensor(self.scales))[..., self.others]
        return torch.cat([scaled, angles.sin(), angles.cos()], -1)

    def symbolic_features(self, x: ca.SX) -> ca.SX:
        waves = [wave(x[k]) for wave in (ca.sin, ca.cos) for k in self.angles]
        return column([x[k] * (1 / self.scales[k]) for k in self.others] + waves)

    @cached_property
    def goal(self) -> Tensor:
        """The features of the origin."""
        return self.features(torch.zeros(len(self.states), dtype=torch.float64))

    @cached_property
    def distance(self) -> Tensor:
        """The matrix that takes features - goal to d / width."""
        names = [self.states[k].name for k in self.others]
        names += [f"{wave} {self.states[k].name}" for wave in ("sin", "cos") for k in self.angles]
        matrix = np.eye(len(names))
        if rows := self.settings.distance:
            if unknown := sorted({name for row in rows for name in row}.difference(names)):
                raise InputError(f"PILCO's distance names {unknown[0]!r}. Use: {', '.join(names)}.")
            matrix = np.array([[row.get(name, 0.0) for name in names] for row in rows])
            matrix[:, : len(self.others)] *= self.scales[self.others]
        return torch.from_numpy(matrix / self.settings.width)

    def widened(self, factor: float) -> "Outline":
        """With a cost that is `factor` times as wide."""
        wide = copy(self)
        wide.distance = self.distance / factor
        return wide

    def cost(self, states: Tensor) -> Tensor:
        away = (self.features(states) - self.goal) @ self.distance.T
        return 1 - torch.exp(-away.square().sum(-1) / 2)

    def excesses(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """By how much each step breaks each limit, (..., limits)."""
        if not self.excess.size1_out(0):
            return states[..., :0]
        rows = (array.reshape(-1, array.shape[-1]) for array in (states, actions))
        return evaluate(compile_function(self.excess), *rows)[0].reshape(*states.shape[:-1], -1)


@dataclass(frozen=True)
class Trial:
    """Measured states (steps + 1, states) and the commands between them, in [-1, 1]."""

    states: np.ndarray
    actions: np.ndarray


def transitions(trials: Sequence[Trial]) -> tuple[Tensor, Tensor, Tensor]:
    """States, commands and next states of all steps."""
    parts = zip(*((t.states[:-1], t.actions, t.states[1:]) for t in trials), strict=True)
    before, actions, after = (torch.from_numpy(np.concatenate(part)) for part in parts)
    return before, actions, after
