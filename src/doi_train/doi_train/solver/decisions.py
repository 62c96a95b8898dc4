"""What the solver decides between its passes, in each lane.

This is compiled like the passes: in Python it would take a third of the time, and hold the GIL.
Conditions are expressions that are 0 or 1, so a product is "and", and 1 - c is "not".
"""

import math
from dataclasses import replace

import casadi as ca

from doi_core.compiled import function
from doi_core.plant import column
from doi_train.solver.packed import Limits, Model, Search, Trial
from doi_train.solver.passes import pack_value
from doi_train.solver.problem import Problem, Stage

TOLERANCE = 1e-3  # on each end state and each stage constraint
_LARGEST_GAP = 1e-6  # in a guess that counts as a rollout
_LEAST_SCALE = 1e-2  # of the cost, for a start that is at the goal already

# Step lengths. A step that is taken lengthens the next, which also repeats part of it.
_LONGER, _SHORTER, _SHORTEST = 2.0, 0.4, 0.01
_MOMENTUM = 0.6
_SHORTER_WITHOUT_MOMENTUM = 0.7  # after a refusal for which the momentum may be to blame
_MOST_REFUSALS = 6  # in a row, before the direction itself is given up

# Damping, against the cost of an average step.
_FIRST_DAMPING, _MORE_DAMPING, _MOST_DAMPING = 0.1, 5.0, 1e10
_EASING_AFTER_FULL_STEP, _EASING_AFTER_FAIR_STEP, _FAIR_STEP = 0.2, 0.5, 0.2

# The augmented Lagrangian. Thresholds of progress are multiples of the precision.
_STIFFEST_FIRST_END = 1e3  # times the cost
_END_PENALTY_GROWTH, _PENALTY_GROWTH, _MOST_PENALTY = 10.0, 4.0, 1e8
_TIGHTEN_BELOW, _PROGRESS_AFTER_TIGHTENING = 30, 120
_FINER_IF_CONSTRAINED = 100  # along an active constraint, many small gains add up
_GAIN_OVER_PROMISE = 4  # the most that the steps to come are expected to gain


def after_forward(problem: Problem, stage: Stage) -> ca.Function:
    """Take the trial if it lowers the merit, and begin the backward pass from its end.

    (search, end, end multipliers, limits, state, trial) -> search, end, end multipliers,
        value, model

    `end` is the trajectory's last state, and `state` the trial's.
    """
    size, nx = stage.x.numel(), len(problem.plant.states)
    (search_vector, old), (trial_vector, trial) = Search.symbols(), Trial.symbols()
    limits_vector, limits = Limits.symbols()
    old_end, state = ca.SX.sym("end", size), ca.SX.sym("s", size)
    old_multipliers = ca.SX.sym("m", nx)

    end = ca.if_else(old.retake, old_end, state)
    miss = _miss(problem, end)
    end_merit = _end_merit(miss, old_multipliers, old.end_penalty)
    gain = old.merit - trial.merit - end_merit
    taken = ca.logic_or(old.retake, gain > ca.if_else(old.broken, -math.inf, 0))

    new = replace(old, taken=1, refusals=0, iterations=old.iterations + 1)
    new.cost = trial.cost if problem.pinned else trial.cost + end_merit
    new.broken = ca.mmax(ca.vertcat(trial.gap, ca.fabs(state - end))) > _LARGEST_GAP
    new.failed = trial.failures > 0
    new.constrained = ca.logic_or(old.constrained, trial.violation > 0)
    progress = (old.progress + gain / _scale(new)) / 2
    new.progress = ca.if_else(old.retake + old.broken, old.progress, progress)
    _pace(old, new)
    tightened = _tighten(problem, limits, new, miss, trial.violation)
    multipliers = old_multipliers + (tightened * old.end_penalty * miss if problem.pinned else 0)

    past = ca.SX.zeros(size - nx)  # the end costs nothing in what the state remembers
    v_x = ca.vertcat(multipliers + new.end_penalty * miss, past)
    v_xx = ca.diag(ca.vertcat(ca.repmat(new.end_penalty, nx), past))
    model = Model(merit=_end_merit(miss, multipliers, new.end_penalty))
    pairs = (new.vector(), _refused(old).vector()), (end, old_end), (multipliers, old_multipliers)
    return function(
        [search_vector, old_end, old_multipliers, limits_vector, state, trial_vector],
        [*(ca.if_else(taken, *pair) for pair in pairs), pack_value(v_x, v_xx), model.vector()],
    )


def after_backward(problem: Problem, stage: Stage) -> ca.Function:
    """Finish, go on, or ask for a more damped direction; and begin the forward pass.

    (search, limits, model, start) -> search, state, trial
    """
    (search_vector, old), (model_vector, model) = Search.symbols(), Model.symbols()
    (limits_vector, limits), start = Limits.symbols(), ca.SX.sym("start", stage.x.numel())

    sound = (model.indefinite == 0) * _is_finite(model.promise)
    to_come = ca.if_else(old.taken * sound, _GAIN_OVER_PROMISE * model.promise / _scale(old), 1)
    new = replace(old, progress=ca.fmin(old.progress, to_come))
    new.merit = ca.if_else(old.taken, model.merit, old.merit)
    new.retake = ca.if_else(old.taken, 1 - sound, old.refusals >= _MOST_REFUSALS)
    more = ca.fmax(_MORE_DAMPING * old.damping, _FIRST_DAMPING * _scale(old) / limits.steps)
    new.damping = ca.if_else(new.retake, more, old.damping)

    settled = sound * old.feasible * (new.progress < limits.precision)
    new.converged = settled * (1 - old.failed)
    reasons_to_finish = [
        settled * (new.progress < _precision(limits, old)),
        old.iterations >= limits.max_iterations,
        1 - _is_finite(model.merit),
        old.damping > _MOST_DAMPING * _scale(old),
    ]
    new.finished = old.taken * ca.mmax(column(reasons_to_finish))
    return function(
        [search_vector, limits_vector, model_vector, start], [new.vector(), start, Trial().vector()]
    )


def _pace(old: Search, new: Search) -> None:
    """Set the length, momentum and damping of the step after one that was taken.

    A guess with gaps is first followed under feedback alone, which closes them.
    """
    stepped = 1 - ca.logic_or(old.retake, old.broken)
    easing = ca.if_else(old.length > _FAIR_STEP, _EASING_AFTER_FAIR_STEP, 1)
    easing = ca.if_else(old.length == 1, _EASING_AFTER_FULL_STEP, easing)
    new.damping = old.damping * ca.if_else(stepped, easing, 1)
    length = ca.if_else(stepped, ca.fmin(1, _LONGER * old.length), old.length)
    new.length = ca.if_else(new.broken, 0, ca.if_else(old.broken, 1, length))
    new.momentum = stepped * _MOMENTUM


def _refused(old: Search) -> Search:
    factor = ca.if_else(old.momentum > 0, _SHORTER_WITHOUT_MOMENTUM, _SHORTER)
    length = ca.fmax(_SHORTEST, factor * old.length)
    return replace(old, taken=0, refusals=old.refusals + 1, length=length, momentum=0)


def _tighten(
    problem: Problem, limits: Limits, search: Search, miss: ca.SX, violation: ca.SX
) -> ca.SX:
    """The augmented Lagrangian's outer step, which is due when an infeasible trajectory has
    stopped gaining. Sets the penalties in `search`, and returns whether it was due."""
    ends_well = ca.mmax(ca.fabs(miss)) < TOLERANCE if problem.pinned else 1
    stays_inside, whole = violation < TOLERANCE, 1 - search.broken
    search.feasible = whole * ends_well * stays_inside * _is_finite(search.cost)
    stalled = search.progress < _TIGHTEN_BELOW * _precision(limits, search)
    due = whole * stalled * (1 - search.feasible)

    def raised(penalty: ca.SX, satisfied: ca.SX, growth: float) -> ca.SX:
        return penalty * ca.if_else(due * (1 - satisfied) * (penalty < _MOST_PENALTY), growth, 1)

    search.tightening = due * search.penalty
    search.penalty = raised(search.penalty, stays_inside, _PENALTY_GROWTH)
    search.end_penalty = raised(search.end_penalty, ends_well, _END_PENALTY_GROWTH)
    search.progress = ca.if_else(
        due, _PROGRESS_AFTER_TIGHTENING * limits.precision, search.progress
    )
    if problem.pinned:
        # At first the guess's miss weighs as much as its cost. A guess that ends at the goal is
        # then held there, and one that ends far away is drawn in gently.
        first = _scale(search) * ca.fmin(1 / ca.sumsqr(miss), _STIFFEST_FIRST_END)
        search.end_penalty = ca.if_else(search.iterations == 1, first, search.end_penalty)
    return due


def _miss(problem: Problem, end: ca.SX) -> ca.SX:
    """The plant's end state, with each angle wrapped to [-π, π)."""
    turns = ca.floor(end / math.tau + 0.5)
    states = enumerate(problem.plant.states)
    return column([end[k] - math.tau * turns[k] if state.angle else end[k] for k, state in states])


def _end_merit(miss: ca.SX, multipliers: ca.SX, penalty: ca.SX) -> ca.SX:
    return ca.dot(multipliers + penalty / 2 * miss, miss)


def _scale(search: Search) -> ca.SX:
    """The part of the cost that commands can change."""
    return ca.fabs(search.cost - search.floor) + _LEAST_SCALE


def _precision(limits: Limits, search: Search) -> ca.SX:
    return limits.precision / ca.if_else(search.constrained, _FINER_IF_CONSTRAINED, 1)


def _is_finite(value: ca.SX) -> ca.SX:
    return ca.fabs(value) < math.inf
