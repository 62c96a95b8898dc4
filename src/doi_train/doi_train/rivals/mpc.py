"""Nonlinear model predictive control on the trajectory solver."""

import math
import threading
from dataclasses import replace

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from doi_core.cases import Cases
from doi_core.compiled import Program, compile_function, from_lanes, function, lane_zeros, to_lanes
from doi_core.plant import Plant
from doi_core.variables import nominal
from doi_train.network.loops import STIFFNESS, prices_for
from doi_train.solver import Problem, Solutions, Solver
from doi_train.solver.guesses import guess

_FIRST_ITERATIONS, _ITERATIONS = 100, 2  # the solver's last iteration only gives the gains
_VARIANTS = 0, 8, 9  # of `guess`: the regulator's own, and two that it is misled into


class Mpc:
    """Plans half an episode ahead on the nominal model, at the nominal knobs.

    The first plan is solved in full. Each later one is the last, shifted and followed from the
    measured state, then improved by one Newton step: the real-time iteration. It predicts over
    the nominal delay, and reads every state, `observed` or not. One step cannot find the
    constraints' multipliers, so they have the price that policies pay.
    """

    reach = math.inf

    def __init__(self, plant: Plant) -> None:
        self.dt = plant.dt
        self._lead = round(plant.latencies(plant.nominal_parameters())[0] / plant.dt)
        horizon = max(plant.steps // 2, self._lead + 2)
        self._model = model = replace(plant.ideal, steps=horizon, end_at_goal=False)
        self._local = threading.local()
        stiffness = STIFFNESS / plant.margins.min(initial=STIFFNESS)
        self._penalty = max(1.0, 2 * prices_for(plant).violation * stiffness**2)
        nx, nu = len(plant.states), len(plant.commands)
        self._memory = np.dtype(
            [
                ("planned", bool),
                ("queue", float, (self._lead, nu)),
                ("states", float, (horizon, nx)),
                ("commands", float, (horizon, nu)),
                ("gains", np.float32, (horizon, nu * nx)),
            ]
        )
        (x, u, p, _), (low, high) = model.symbols(), model.command_bounds
        planned, gain = ca.SX.sym("r", nx), ca.SX.sym("k", nu * nx)
        command = ca.fmin(ca.fmax(u + ca.reshape(gain, nx, nu).T @ (x - planned), low), high)
        outputs = [model.step(x, command, p), command]
        self._follow = compile_function(function([x, planned, u, gain, p], outputs))

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros(count, self._memory)

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        model, n, queue = self._model, len(memory), memory["queue"]
        starts = np.asarray(states, float)
        if self._lead:
            starts = self._open_loop(starts, queue)[0][:, -1]
        cases = Cases(starts, model.nominal_parameters(n), nominal(model.knobs, n))
        plan = self._improved(cases, memory) if memory["planned"].all() else self._first(cases)

        # Near its end a plan stops caring, so it is lengthened in the middle, not at the end.
        commands, following = np.nan_to_num(plan.commands[:, :1]), self.initial_memory(n)
        middle = 3 * model.steps // 4
        shifted = np.r_[1 : middle + 1, middle : model.steps]
        following["planned"], following["queue"] = True, np.hstack([queue, commands])[:, 1:]
        following["states"] = plan.states[:, shifted]
        following["commands"] = np.nan_to_num(plan.commands[:, shifted])
        following["gains"] = np.nan_to_num(plan.gains[:, shifted]).reshape(n, model.steps, -1)
        return commands[:, 0], following

    def _first(self, cases: Cases) -> Solutions:
        """The best of several solves, since later steps stay in this one's local optimum."""
        model, n, rng = self._model, len(cases), np.random.default_rng(0)
        idle = np.tile(model.idle_command, (n, model.steps, 1))
        guesses = [self._open_loop(cases.starts, idle)]
        guesses += [guess(model, cases, None, np.full(n, variant), rng) for variant in _VARIANTS]
        states, commands = map(np.concatenate, zip(*guesses, strict=True))
        constants = np.tile(np.hstack([cases.parameters, cases.knobs]), (len(guesses), 1))
        found = Solver(Problem(model), _FIRST_ITERATIONS).solve(states, commands, constants)
        costs, converged = found.costs.reshape(-1, n), found.converged.reshape(-1, n)
        return found[np.lexsort([costs, ~converged], axis=0)[0] * n + np.arange(n)]

    def _improved(self, cases: Cases, memory: np.ndarray) -> Solutions:
        if not hasattr(self._local, "solver"):
            self._local.solver = Solver(Problem(self._model), _ITERATIONS, penalty=self._penalty)
        guessed = self._rollout(cases.starts, memory["states"], memory["commands"], memory["gains"])
        return self._local.solver.solve(*guessed, np.hstack([cases.parameters, cases.knobs]))

    def _open_loop(self, starts: np.ndarray, commands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (n, steps, nu), nx = commands.shape, starts.shape[1]
        states, gains = np.zeros((n, steps, nx)), np.zeros((n, steps, nu * nx))
        return self._rollout(starts, states, commands, gains)

    def _rollout(
        self, starts: np.ndarray, states: np.ndarray, commands: np.ndarray, gains: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """States and commands of the model under a plan's feedback."""
        n, steps, nx = states.shape
        visited, applied = lane_zeros(n, steps + 1, nx), lane_zeros(n, *commands.shape[1:])
        visited[:, 0] = to_lanes(starts)
        plan = map(to_lanes, (states, commands, gains, self._model.nominal_parameters(n)))
        arrays = [visited[:, :-1], *plan, visited[:, 1:], applied]
        Program([(self._follow, arrays)], len(visited), steps)()
        return from_lanes(visited, n), from_lanes(applied, n)
