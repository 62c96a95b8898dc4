"""A plant's optimal control problem, as the kernels of one iterative LQR iteration."""

import functools
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from doi_core.compiled import Kernel, compile_function, function
from doi_core.plant import Plant, column

TRIALS = 3  # step lengths tried at once
TALLIES = ("slope", "curvature", "indefinite", "cost", "merit", "failed", "violation")
CONTROLS = ("penalty", "damping", "keep", "update", "step")


@dataclass(frozen=True)
class Problem:
    """Minimise the plant's cost over `plant.steps`, within its command range and constraints.

    `smoothness` bounds the commands' second derivative [1/s²], as thesis (5.7) does. The solver's
    state then goes on with the two previous commands and two flags that say whether they exist.
    `end_weight` replaces the end constraint by that weight times the squared end state.
    """

    plant: Plant
    smoothness: float | None = None
    end_weight: float | None = None

    def extend(self, states: np.ndarray, commands: np.ndarray) -> np.ndarray:
        """The solver's states, (n, T + 1, size), for a trajectory of the plant."""
        if self.smoothness is None:
            return states
        flagged = np.concatenate([commands, np.ones_like(commands[..., :1])], axis=-1)
        padded = np.pad(flagged, ((0, 0), (2, 0), (0, 0)))
        return np.concatenate([states, padded[:, 1:], padded[:, :-1]], axis=-1)

    def expressions(self) -> tuple[ca.SX, ...]:
        """The symbols x, u and (p, k), then the next x, the cost and the constraints."""
        plant = self.plant
        x, u, p, k = plant.symbols()
        end, cost = plant.step(x, u, p), plant.nominal_cost(x, u, k)
        constraints = plant.stage_constraints(x, u, p)
        if self.smoothness is not None:
            last, older = (ca.SX.sym(name, u.numel() + 1) for name in ("last", "older"))
            bend = older[-1] * (u - 2 * last[:-1] + older[:-1]) / (self.smoothness * plant.dt**2)
            x, end = ca.vertcat(x, last, older), ca.vertcat(end, u, 1, last)
            constraints = ca.vertcat(constraints, bend - 1, -bend - 1)
        return x, u, column([p, k]), end, cost, constraints

    def kernels(self) -> tuple[Kernel, Kernel, Kernel]:
        """backward(value, tallies, *shared) -> value, tallies, gains
        search(states, merits, step lengths, gains, *shared) -> states, merits
        advance(state, gains, *shared) -> state, x, u, multipliers

        `shared` is x, u, multipliers, (p, k) and the `CONTROLS`.
        """
        return _kernels(_Key(self))


class _Key:
    """Compares problems by content, since each Dask job unpickles a new copy of the plant."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self._identity = problem, (problem.plant.fingerprint, problem.smoothness)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self._identity == other._identity


@functools.lru_cache(16)
def _kernels(key: _Key) -> tuple[Kernel, Kernel, Kernel]:
    x, u, constants, end, cost, constraints = key.problem.expressions()
    nx, nu = x.numel(), u.numel()
    low, high = map(ca.DM, key.problem.plant.command_bounds)
    multipliers, controls = ca.SX.sym("m", constraints.numel()), ca.SX.sym("c", len(CONTROLS))
    penalty, damping, keep, update, step = ca.vertsplit(controls)
    shared = [x, u, multipliers, constants, controls]

    pressure = ca.fmax(0, multipliers + penalty * constraints)
    merit = cost + (ca.sumsqr(pressure) - ca.sumsqr(multipliers)) / (2 * penalty)
    stage = ca.Function("stage", shared, [end, merit, pressure])

    # The cost's own curvature without its negative diagonal, and Gauss-Newton for the rest.
    z = ca.vertcat(x, u)
    hessian, normals = ca.hessian(cost, z)[0], ca.jacobian(constraints, z)
    hessian -= ca.diag(ca.fmin(ca.diag(hessian), 0))
    hessian += normals.T @ ca.diag(penalty * (pressure > 0)) @ normals
    value, tallies = ca.SX.sym("v", nx + nx * (nx + 1) // 2), ca.SX.sym("t", len(TALLIES))
    v_x, v_xx = value[:nx], ca.triu2symm(ca.SX(ca.Sparsity.upper(nx), value[nx:]))
    f_z = ca.jacobian(end, z)
    q_z = ca.gradient(cost, z) + normals.T @ pressure + f_z.T @ v_x
    q_zz = ca.triu2symm(ca.triu(hessian + f_z.T @ (v_xx @ f_z)))
    q_u, q_ux, q_uu = q_z[nx:], q_zz[nx:, :nx], q_zz[nx:, nx:]
    damped = q_uu + damping * ca.diag(4 / (high - low) ** 2)
    shift, feedback, indefinite = _boxed_step(damped, q_u, q_ux, low - u, high - u)
    v_x = q_z[:nx] + feedback.T @ (q_u + damped @ shift) + q_ux.T @ shift
    v_xx = ca.densify(q_zz[:nx, :nx] + q_ux.T @ feedback)
    sums = [ca.dot(shift, q_u), ca.bilin(damped, shift, shift) / 2, indefinite, cost, merit]
    plant = key.problem.plant
    sums.append(plant.of_state(plant.failed)(x[: len(plant.states)]))
    violation = ca.mmax(ca.vertcat(tallies[-1], constraints))
    backward = function(
        [value, tallies, *shared],
        [
            column([v_x, *ca.triu(v_xx).nonzeros()]),
            ca.vertcat(tallies[:-1] + column(sums), violation),
            ca.vertcat(shift, ca.vec(feedback.T)),
        ],
    )

    gains = ca.SX.sym("g", nu * (1 + nx))

    def follow(state: ca.SX, length: ca.SX) -> list[ca.SX]:
        change = length * gains[:nu] + ca.reshape(gains[nu:], nx, nu).T @ (state - x)
        command = ca.fmin(ca.fmax(u + change, low), high)
        return [command, *stage(state, command, *shared[2:])]

    states, merits = ca.SX.sym("s", nx * TRIALS), ca.SX.sym("j", TRIALS)
    lengths = ca.SX.sym("a", TRIALS)
    trials = [follow(state, lengths[k]) for k, state in enumerate(ca.vertsplit(states, nx))]
    search = function(
        [states, merits, lengths, gains, *shared],
        [column([trial[1] for trial in trials]), merits + column([trial[2] for trial in trials])],
    )

    state = ca.SX.sym("s", nx)
    command, following, _, _ = follow(state, step)
    taken = [ca.if_else(keep, old, new) for old, new in ((x, state), (u, command))]
    updated = ca.if_else(update, stage(*taken, *shared[2:])[2], multipliers)
    advance = function([state, gains, *shared], [following, *taken, updated])
    return compile_function(backward), compile_function(search), compile_function(advance)


def _boxed_step(h: ca.SX, g: ca.SX, cross: ca.SX, low: ca.SX, high: ca.SX) -> tuple[Any, ...]:
    """The d in [low, high] that minimises d'hd/2 + g'd, its feedback gain, and whether h is
    indefinite. A fixed number of active-set passes, so that all lanes run the same code."""
    n = g.numel()
    shift = ca.SX.zeros(n)
    free = ca.SX.ones(n)
    for attempt in range(n + 1):
        held = (1 - free) * shift
        reduced = ca.diag(free) @ h @ ca.diag(free) + ca.diag(1 - free)
        pivots, upper, order = ca.ldl(reduced, False)
        if attempt == 0:
            indefinite = ca.mmin(pivots) <= 0
        shift = held - ca.ldl_solve(free * (g + h @ held), pivots, upper, order)
        shift = ca.fmin(ca.fmax(shift, low), high)
        if attempt < n:
            pull = g + h @ shift
            free = 1 - ca.logic_or((shift <= low) * (pull > 0), (shift >= high) * (pull < 0))
    return shift, -ca.ldl_solve(ca.diag(free) @ cross, pivots, upper, order), indefinite
