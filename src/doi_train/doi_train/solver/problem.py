"""A plant's optimal control problem, as the solver sees one step of it."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from doi_core.plant import Plant, column


@dataclass(frozen=True)
class Stage:
    """One step: expressions of the symbols x, u and `constants`, the parameters and then the knobs.

    `jacobian` is that of `following`, the next x, with respect to (x, u). The `constraints` must
    not exceed zero.
    """

    x: ca.SX
    u: ca.SX
    constants: ca.SX
    following: ca.SX
    jacobian: ca.SX
    cost: ca.SX
    constraints: ca.SX


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the plant's cost over `plant.steps`, within its command range and constraints.

    `smoothness` bounds the commands' second derivative [1/s²], as thesis (5.7) does.
    `end_weight` replaces the end constraint by that weight times the squared end state.

    The solver's state is the plant's, and after it only what the problem needs of the past: the
    last command if the cost reads it, and for `smoothness` the last two and the steps so far.
    """

    plant: Plant
    smoothness: float | None = None
    end_weight: float | None = None

    def __hash__(self) -> int:
        return hash(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self._content == other._content

    @property
    def _content(self) -> tuple[object, ...]:
        """What compiled code is cached by, since each Dask job unpickles a copy of the plant."""
        return self.plant.fingerprint, self.smoothness, self.end_weight

    @property
    def pinned(self) -> bool:
        """Whether the end state is constrained to the goal."""
        return self.plant.end_at_goal and self.end_weight is None

    @cached_property
    def commands_remembered(self) -> int:
        if self.smoothness is not None:
            return 2
        *_, last = arguments = self.plant.stage_cost.sx_in()
        return int(ca.depends_on(self.plant.stage_cost(*arguments), last))

    def extend(self, states: np.ndarray, commands: np.ndarray) -> np.ndarray:
        """The solver's states (n, T + 1, size) for the plant's, and its commands (n, T, nu)."""
        (n, length), parts = states.shape[:2], [states]
        for age in range(1, self.commands_remembered + 1):
            idle = np.tile(self.plant.idle_command, (n, age, 1))
            parts.append(np.concatenate([idle, commands], axis=1)[:, :length])
        if self.smoothness is not None:
            parts.append(np.tile(np.arange(length)[:, None], (n, 1, 1)))
        return np.concatenate(parts, axis=-1)

    def stage(self) -> Stage:
        plant = self.plant
        state, u, p, k = plant.symbols()
        past = [ca.SX.sym("past", u.numel()) for _ in range(self.commands_remembered)]
        memory, next_memory = column(past), column([u, *past][: len(past)])
        constraints = plant.stage_constraints(state, u, p)
        if self.smoothness is not None:
            (last, older), steps_done = past, ca.SX.sym("t")
            bend = (steps_done >= 2) * (u - 2 * last + older) / (self.smoothness * plant.dt**2)
            constraints = ca.vertcat(constraints, bend - 1, -bend - 1)
            memory = ca.vertcat(memory, steps_done)
            next_memory = ca.vertcat(next_memory, steps_done + 1)
        x = ca.vertcat(state, memory)
        xu = ca.vertcat(x, u)
        next_state, sensitivity = _step_with_sensitivity(plant, state, u, p, xu)
        return Stage(
            x=x,
            u=u,
            constants=column([p, k]),
            following=ca.vertcat(next_state, next_memory),
            jacobian=ca.vertcat(sensitivity, ca.jacobian(next_memory, xu)),
            cost=plant.stage_cost(state, u, k, p, past[0] if past else u),
            constraints=constraints,
        )


def _step_with_sensitivity(
    plant: Plant, x: ca.SX, u: ca.SX, p: ca.SX, variables: ca.SX
) -> tuple[ca.SX, ca.SX]:
    """`plant.step`, and its Jacobian S with respect to `variables`.

    RK4 on ẋ = f(x, u) together with Ṡ = f_x S + f_u ∂u/∂variables gives the exact Jacobian, in a
    third fewer operations than differentiating the whole step.
    """
    f = plant.derivative(x, u, p)
    linearised = ca.Function("f", [x, u, p], [f, ca.jacobian(f, x), ca.jacobian(f, u)])

    def rate(both: ca.SX) -> ca.SX:
        f, f_x, f_u = linearised(both[:, 0], u, p)
        return ca.horzcat(f, f_x @ both[:, 1:] + f_u @ ca.jacobian(u, variables))

    both, h = ca.horzcat(x, ca.jacobian(x, variables)), plant.dt / plant.substeps
    for _ in range(plant.substeps):
        k1 = rate(both)
        k2 = rate(both + h / 2 * k1)
        k3 = rate(both + h / 2 * k2)
        k4 = rate(both + h * k3)
        both = both + h / 6 * (k1 + k4 + 2 * (k2 + k3))
    return both[:, 0], both[:, 1:]
