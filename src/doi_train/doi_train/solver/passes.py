"""One time step of each of iterative LQR's two passes.

The notation is that of Tassa, Mansard and Todorov, "Control-limited differential dynamic
programming" (2014). z is (x, u), and a subscript is a derivative.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from doi_core.compiled import function
from doi_core.plant import column
from doi_train.solver.packed import Model, Search, Trial
from doi_train.solver.problem import Problem, Stage

BACKWARD_INPUTS: tuple[str, ...] = ("value", "model", "search", "constants", "point", "jacobian")
BACKWARD_INPUTS += ("x", "u", "multipliers", "law")


@dataclass(frozen=True)
class Law:
    """How a step changes the command: δu = α shift + β drift + feedback δx.

    `drift` is what repeats the last step. `feedback` is (commands, states).
    """

    shift: ca.SX
    drift: ca.SX
    feedback: ca.SX

    @classmethod
    def symbols(cls, stage: Stage) -> "Law":
        nx, nu = stage.x.numel(), stage.u.numel()
        return cls(ca.SX.sym("k", nu), ca.SX.sym("d", nu), ca.SX.sym("K", nx, nu).T)

    def vector(self) -> ca.SX:
        return ca.vertcat(self.shift, self.drift, ca.vec(self.feedback.T))

    @staticmethod
    def feedback_in(vectors: np.ndarray, commands: int) -> np.ndarray:
        """From a `vector` for each step, the feedback (steps, commands, states)."""
        _shift, _drift, feedback = np.hsplit(vectors, [commands, 2 * commands])
        return feedback.reshape(len(vectors), commands, -1)


def forward(problem: Problem, stage: Stage) -> ca.Function:
    """Step a trial under the law, and linearise it there, since most trials are taken.

    (state, trial, search, constants, x, u, multipliers, law) -> state, trial, point, jacobian

    `state` and `trial` are carried forwards in time. x and u are the trajectory's, `point` is the
    trial's z, and `jacobian` holds the entries that vary.
    """
    plant, x, u, law = problem.plant, stage.x, stage.u, Law.symbols(stage)
    state, multipliers = ca.SX.sym("s", x.numel()), ca.SX.sym("m", stage.constraints.numel())
    (trial_vector, trial), (search_vector, search) = Trial.symbols(), Search.symbols()

    low, high = map(ca.DM, plant.command_bounds)
    change = search.length * law.shift + search.momentum * law.drift + law.feedback @ (state - x)
    moved = ca.vertcat(state, ca.fmin(ca.fmax(u + change, low), high))
    point = ca.if_else(search.retake, ca.vertcat(x, u), moved)

    # From here on, x and u stand for the point.
    sums = Trial(
        cost=trial.cost + stage.cost,
        merit=trial.merit + _merit(stage, multipliers, search.penalty),
        failures=trial.failures + plant.of_state(plant.failed)(x[: len(plant.states)]),
        violation=ca.mmax(ca.vertcat(trial.violation, stage.constraints)),
        gap=ca.mmax(ca.vertcat(trial.gap, ca.fabs(state - x))),
    )
    entries = column([entry for entry in stage.jacobian.nonzeros() if not entry.is_constant()])
    following, summed, jacobian = ca.substitute(
        [stage.following, sums.vector(), entries], [ca.vertcat(x, u)], [point]
    )
    return function(
        [state, trial_vector, search_vector, stage.constants, x, u, multipliers, law.vector()],
        [following, summed, point, jacobian],
    )


def backward(problem: Problem, stage: Stage) -> ca.Function:
    """The Riccati step about the trial, which replaces the trajectory in lanes that took it.

    (value, model, search, constants, point, jacobian, x, u, multipliers, law)
        -> value, model, x, u, multipliers, law

    `value` and `model` are carried backwards in time. `value` is V_x, then the upper triangle of
    V_xx. With the step's merit l and dynamics f, whose curvature is left out:

        Q_z = l_z + f_z' V_x                   Q_zz = l_zz + f_z' V_xx f_z
        shift = -Q_uu⁻¹ Q_u                    feedback = -Q_uu⁻¹ Q_ux
        V_x = Q_x + Q_ux' shift + feedback' (Q_u + Q_uu shift)
        V_xx = Q_xx + Q_ux' feedback
    """
    x, u, old_law = stage.x, stage.u, Law.symbols(stage)
    z, nx = ca.vertcat(x, u), x.numel()
    old_x, old_u = ca.SX.sym("x", nx), ca.SX.sym("u", u.numel())
    old_multipliers = ca.SX.sym("m", stage.constraints.numel())
    (model_vector, model), (search_vector, search) = Model.symbols(), Search.symbols()
    v_x, v_upper = ca.SX.sym("v", nx), ca.SX.sym("V", ca.Sparsity.upper(nx))
    entries = [e if e.is_constant() else ca.SX.sym("f") for e in stage.jacobian.nonzeros()]
    f_z = ca.SX(stage.jacobian.sparsity(), column(entries))

    multipliers = _pressure(stage, old_multipliers, search.tightening)
    pressure = _pressure(stage, multipliers, search.penalty)
    normals, l_zz = ca.jacobian(stage.constraints, z), ca.hessian(stage.cost, z)[0]
    l_zz -= ca.diag(ca.fmin(ca.diag(l_zz), 0))  # a cost that curves down would have no minimum
    l_zz += normals.T @ ca.diag(search.penalty * (pressure > 0)) @ normals
    q_z = ca.gradient(stage.cost, z) + normals.T @ pressure + f_z.T @ v_x
    q_zz = ca.triu2symm(ca.triu(l_zz + f_z.T @ (ca.triu2symm(v_upper) @ f_z)))

    low, high = map(ca.DM, problem.plant.command_bounds)
    q_x, q_u, q_xx, q_ux = q_z[:nx], q_z[nx:], q_zz[:nx, :nx], q_zz[nx:, :nx]
    q_uu = q_zz[nx:, nx:] + search.damping * ca.diag(((high - low) / 2) ** -2)
    shift, feedback, indefinite = _boxed_step(q_uu, q_u, q_ux, low - u, high - u)
    law = Law(shift, u - old_u - feedback @ (x - old_x), feedback)
    next_v_x = q_x + q_ux.T @ shift + feedback.T @ (q_u + q_uu @ shift)
    next_v_xx = ca.densify(q_xx + q_ux.T @ feedback)
    sums = Model(
        merit=model.merit + _merit(stage, multipliers, search.penalty),
        promise=model.promise - ca.dot(shift, q_u + q_uu @ shift / 2),
        indefinite=model.indefinite + indefinite,
    )

    value, jacobian = pack_value(v_x, v_upper), column([e for e in entries if e.is_symbolic()])
    old = [old_x, old_u, old_multipliers, old_law.vector()]
    new = [x, u, multipliers, law.vector()]
    kept = [ca.if_else(search.taken, *both) for both in zip(new, old, strict=True)]
    return function(
        [value, model_vector, search_vector, stage.constants, z, jacobian, *old],
        [pack_value(next_v_x, next_v_xx), sums.vector(), *kept],
    )


def pack_value(v_x: ca.SX, v_xx: ca.SX) -> ca.SX:
    return column([v_x, *ca.triu(ca.densify(v_xx)).nonzeros()])


def _pressure(stage: Stage, multipliers: ca.SX, penalty: ca.SX) -> ca.SX:
    """max(0, m + μ c): the merit's slope in each constraint c, and its next multiplier."""
    return ca.fmax(0, multipliers + penalty * stage.constraints)


def _merit(stage: Stage, multipliers: ca.SX, penalty: ca.SX) -> ca.SX:
    """The augmented Lagrangian: cost + (|max(0, m + μ c)|² - |m|²) / 2μ."""
    pressure = _pressure(stage, multipliers, penalty)
    return stage.cost + (ca.sumsqr(pressure) - ca.sumsqr(multipliers)) / (2 * penalty)


def _boxed_step(
    q_uu: ca.SX, q_u: ca.SX, q_ux: ca.SX, low: ca.SX, high: ca.SX
) -> tuple[ca.SX, ca.SX, ca.SX]:
    """The d in [low, high] that minimises d' Q_uu d / 2 + Q_u' d, its feedback, and whether Q_uu
    is indefinite. A command that is held at a bound gets no feedback.

    The number of active-set passes is fixed, so that all lanes run the same code.
    """
    n = q_u.numel()
    shift, free = ca.SX.zeros(n), ca.SX.ones(n)
    for attempt in range(n + 1):
        held = (1 - free) * shift
        reduced = ca.diag(free) @ q_uu @ ca.diag(free) + ca.diag(1 - free)
        pivots, upper, order = ca.ldl(reduced, False)
        if attempt == 0:
            indefinite = ca.mmin(pivots) <= 0
        shift = held - ca.ldl_solve(free * (q_u + q_uu @ held), pivots, upper, order)
        shift = ca.fmin(ca.fmax(shift, low), high)
        if attempt < n:
            pull = q_u + q_uu @ shift
            free = 1 - ca.logic_or((shift <= low) * (pull > 0), (shift >= high) * (pull < 0))
    return shift, -ca.ldl_solve(ca.diag(free) @ q_ux, pivots, upper, order), indefinite
