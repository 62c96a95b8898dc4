"""The solver's packed vectors: one for each lane, with a name for every part."""

from dataclasses import dataclass, fields
from typing import Any, TypeVar

import casadi as ca

P = TypeVar("P", bound="Packed")


@dataclass
class Packed:
    """Scalars that travel between kernels as one vector. They are numbers, arrays or symbols."""

    @classmethod
    def size(cls) -> int:
        return len(fields(cls))

    @classmethod
    def symbols(cls: type[P]) -> tuple[ca.SX, P]:
        """A fresh vector, and its parts."""
        vector = ca.SX.sym(cls.__name__, cls.size())
        return vector, cls(*ca.vertsplit(vector))

    def values(self) -> list[Any]:
        return list(vars(self).values())

    def vector(self) -> ca.SX:
        return ca.vertcat(*self.values())


@dataclass
class Limits(Packed):
    """The same in all lanes."""

    steps: Any
    max_iterations: Any
    precision: Any


@dataclass
class Trial(Packed):
    """What the forward pass adds up along a trial trajectory."""

    cost: Any = 0
    merit: Any = 0  # the cost, and the stage constraints' price
    failures: Any = 0  # steps at which `plant.failed` holds
    violation: Any = 0  # the largest of any stage constraint
    gap: Any = 0  # the largest by which a guess departs from the dynamics


@dataclass
class Model(Packed):
    """What the backward pass adds up: the merit, and what its quadratic model promises."""

    merit: Any = 0
    promise: Any = 0  # the fall in merit under a step of length 1
    indefinite: Any = 0  # steps at which the model has no minimum


@dataclass
class Search(Packed):
    """Where the search for one trajectory stands. Flags are 0 or 1."""

    floor: Any = 0  # the cost of resting at the goal throughout
    penalty: Any = 1  # μ, the weight of the stage constraints
    end_penalty: Any = 0  # the same for the end state
    damping: Any = 0  # added to the commands' curvature
    length: Any = 1  # α, of the next step
    momentum: Any = 0  # β, the share of the last step that the next one repeats
    retake: Any = 1  # the next trial is the trajectory itself, to be linearised anew
    taken: Any = 0  # the last trial has become the trajectory
    tightening: Any = 0  # the penalty with which to update the multipliers now, or 0
    refusals: Any = 0  # trials in a row that were not taken
    progress: Any = 1  # recent gains per iteration, as a share of the cost
    iterations: Any = 0
    cost: Any = 0
    merit: Any = 0
    broken: Any = 0  # the trajectory is a guess with gaps
    feasible: Any = 0
    constrained: Any = 0  # a stage constraint is or was active
    failed: Any = 0
    converged: Any = 0
    finished: Any = 0
