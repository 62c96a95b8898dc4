"""Iterative LQR on a pool of trajectories. One that finishes hands its lane to the next."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from doi_core.compiled import Program, compile_function, evaluate, lane_zeros
from doi_core.metrics import goal_offsets
from doi_train.solver.problem import CONTROLS, TALLIES, TRIALS, Problem

TOLERANCE = 1e-3  # on each end state and each stage constraint
_POOL = 32
_SHRINK = 0.4  # from one step length to the next
_STATE = np.dtype(
    [(name, int) for name in ("case", "iterations")]
    + [
        (name, float)
        for name in ("penalty", "end_penalty", "damping", "length", "progress", "floor", "cost")
    ]
)


@dataclass(frozen=True)
class Solutions:
    """Where `converged` is false, a trajectory is the solver's last attempt, and may be infeasible.

    Near trajectory n at step t, the optimal command is about
    commands[n, t] + gains[n, t] @ (x - states[n, t]).
    """

    states: np.ndarray  # (n, T + 1, states)
    commands: np.ndarray  # (n, T, commands)
    gains: np.ndarray  # (n, T, commands, states), single precision
    costs: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray

    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: Any) -> "Solutions":
        return Solutions(**{name: array[rows] for name, array in self.arrays().items()})

    def __setitem__(self, rows: Any, other: "Solutions") -> None:
        for name, array in self.arrays().items():
            array[rows] = getattr(other, name)

    @classmethod
    def empty(cls, problem: Problem, n: int) -> "Solutions":
        plant = problem.plant
        steps, nx, nu = plant.steps, len(plant.states), len(plant.commands)
        return cls(
            *(np.empty((n, steps + 1, nx)), np.empty((n, steps, nu))),
            *(np.empty((n, steps, nu, nx), np.float32), np.full(n, np.inf)),
            *(np.zeros(n, bool), np.zeros(n, int)),
        )


class Solver:
    """One thread's solver. A trajectory's result does not depend on the others in the pool.

    A trajectory has converged when it never fails, is feasible to `TOLERANCE`, and its
    recent iterations each gained less than `precision` of its cost. `penalty` is the first weight
    of the constraints, which grows until they hold.
    """

    def __init__(
        self,
        problem: Problem,
        max_iterations: int = 300,
        precision: float = 1e-4,
        penalty: float = 1.0,
    ) -> None:
        self._penalty = penalty
        self.problem, self._max_iterations, self._precision = problem, max_iterations, precision
        backward, search, advance = problem.kernels()
        value, _, nx, nu, constraints, constants, _, _, _, gains = (s[0] for s in backward.shapes)
        steps, self._nx = problem.plant.steps, len(problem.plant.states)

        def zeros(*shape: int) -> np.ndarray:
            return lane_zeros(_POOL, *shape)

        self._x, self._u, self._gains = zeros(steps + 1, nx), zeros(steps, nu), zeros(steps, gains)
        self._multipliers, self._end_multipliers = zeros(steps, constraints), zeros(self._nx)
        self._constants, self._controls = zeros(constants), zeros(len(CONTROLS))
        self._value, self._tallies, self._rolling = zeros(value), zeros(len(TALLIES)), zeros(nx)
        self._ends, self._merits, self._lengths = zeros(nx * TRIALS), zeros(TRIALS), zeros(TRIALS)
        self._lanes = np.zeros((len(self._x), self._x.shape[-1]), _STATE)
        self._pinned = problem.plant.end_at_goal and problem.end_weight is None
        self._cost = compile_function(problem.plant.nominal_cost)
        self._diagonal = nx + np.cumsum(np.arange(1, self._nx + 1)) - 1

        timed, fixed = (
            [self._x[:, :-1], self._u, self._multipliers],
            [self._constants, self._controls],
        )
        value_and_tallies, trials = [self._value, self._tallies], [self._ends, self._merits]
        reverse = [array[:, ::-1] for array in [*timed, self._gains]]
        calls = [
            (backward, [*value_and_tallies, *reverse[:3], *fixed, *value_and_tallies, reverse[3]]),
            (search, [*trials, self._lengths, self._gains, *timed, *fixed, *trials]),
            (advance, [self._rolling, self._gains, *timed, *fixed, self._rolling, *timed]),
        ]
        self._backward, self._search, self._advance = (
            Program([call], len(self._x), steps) for call in calls
        )

    def solve(self, states: np.ndarray, commands: np.ndarray, constants: np.ndarray) -> Solutions:
        """Improve rollouts of the ideal plant. `constants` is (n, parameters + knobs)."""
        result = Solutions.empty(self.problem, len(states))
        states = self.problem.extend(states, commands)
        plant, width = self.problem.plant, self._lanes.shape[1]
        goal = np.zeros((len(states), self._nx)), np.zeros_like(commands[:, 0])
        [floors] = evaluate(self._cost, *goal, constants[:, len(plant.parameters) :])
        fresh = np.zeros(len(states), _STATE)
        fresh["case"], fresh["floor"] = np.arange(len(states)), floors[:, 0] * plant.steps
        fresh["end_penalty"] = 100 if self._pinned else 2 * (self.problem.end_weight or 0)
        fresh["penalty"], fresh["length"], fresh["progress"] = self._penalty, 1, 1
        waiting, busy = list(range(len(states)))[::-1], 0
        with np.errstate(all="ignore"):  # a diverging trial is simply not taken
            while waiting or busy:
                while waiting and busy < _POOL:
                    case, (block, lane) = waiting.pop(), divmod(busy, width)
                    given = states[case], commands[case], constants[case], 0, 0
                    for array, values in zip(self._per_lane, given, strict=True):
                        array[block, ..., lane] = values
                    self._lanes[block, lane] = fresh[case]
                    busy += 1
                converged, finished = self._iterate(-(-busy // width))
                for slot in np.flatnonzero(finished.ravel()[:busy])[::-1]:
                    block, lane = divmod(slot, width)
                    self._collect(result, block, lane, converged[block, lane])
                    busy -= 1
                    for array in (*self._per_lane, self._lanes):
                        array[block, ..., lane] = array[busy // width, ..., busy % width]
        return result

    @property
    def _per_lane(self) -> tuple[np.ndarray, ...]:
        return self._x, self._u, self._constants, self._multipliers, self._end_multipliers

    def _end_terms(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For end states (blocks, size, lanes): their distance from the goal, and its merit."""
        miss = goal_offsets(self.problem.plant, ends[:, : self._nx].swapaxes(1, 2)).swapaxes(1, 2)
        price = self._end_multipliers + self._lanes["end_penalty"][:, None] / 2 * miss
        return miss, (price * miss).sum(axis=1)

    def _iterate(self, blocks: int) -> tuple[np.ndarray, np.ndarray]:
        """One backward and forward pass. Returns which lanes have converged, and which are done."""
        lanes, stiffness = self._lanes, self._lanes["end_penalty"][:, None]
        penalty, damping, keep, update, step = self._controls.swapaxes(0, 1)
        penalty[...], damping[...] = lanes["penalty"], lanes["damping"]
        miss, end_merit = self._end_terms(self._x[:, -1])
        self._value[...] = self._tallies[...] = 0
        self._value[:, : self._nx] = self._end_multipliers + stiffness * miss
        self._value[:, self._diagonal] = stiffness
        self._backward(blocks)
        slope, curvature, indefinite, cost, merit, failed, violation = self._tallies.swapaxes(0, 1)
        sound = (indefinite == 0) & np.isfinite(slope)
        step[...], gain = self._line_search(blocks, merit + end_merit)
        accepted = sound & (gain > 0)

        # A refused step says nothing about convergence, unless the model promised no gain either.
        lanes["cost"] = cost + (0 if self._pinned else end_merit)
        scale = np.abs(lanes["cost"] - lanes["floor"]) + 1e-2
        recent = np.where(accepted, (lanes["progress"] + gain / scale) / 2, lanes["progress"])
        bound = np.where(sound, 4 * np.maximum(gain, -(slope + curvature)) / scale, 1)
        lanes["progress"] = np.minimum(recent, np.minimum(bound, 1))
        lanes["iterations"] += 1

        ends_well = (np.abs(miss).max(axis=1) < TOLERANCE) | (not self._pinned)
        stays_inside = violation < TOLERANCE
        feasible = ends_well & stays_inside & np.isfinite(cost)
        settled = sound & feasible & (lanes["progress"] < self._precision)
        # Along an active constraint the steps are short, and many small gains add up.
        constrained = (violation > 0) | (lanes["penalty"] > 1)
        precision = self._precision / np.where(constrained, 100, 1)
        hopeless = ~np.isfinite(merit) | (lanes["damping"] > 1e10)
        finished = settled & (lanes["progress"] < precision) | hopeless
        finished |= lanes["iterations"] >= self._max_iterations
        tighten = ~feasible & (lanes["progress"] < 30 * precision)

        keep[...], update[...] = ~accepted | finished, tighten
        self._rolling[...] = self._x[:, 0]
        self._advance(blocks)
        self._x[:, -1] = np.where(keep[:, None], self._x[:, -1], self._rolling)
        self._tighten(tighten, ends_well, stays_inside)
        lanes["length"] = np.clip(np.where(accepted, step / _SHRINK, step * _SHRINK), 0.01, 1)
        eased = lanes["damping"] * np.where(step == 1, 0.2, np.where(step > 0.2, 0.7, 1.5))
        lanes["damping"] = np.where(accepted, eased, np.maximum(5 * lanes["damping"], 0.1))
        return settled & (failed == 0), finished

    def _line_search(self, blocks: int, merit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best of `TRIALS` step lengths for each lane, and by how much it lowers `merit`."""
        longest = self._lanes["length"]
        self._lengths[...] = longest[:, None] * _SHRINK ** np.arange(TRIALS)[:, None]
        self._ends[...], self._merits[...] = np.tile(self._x[:, 0], (1, TRIALS, 1)), 0
        self._search(blocks)
        ends = np.stack(
            [self._end_terms(end)[1] for end in np.split(self._ends, TRIALS, axis=1)], 1
        )
        gains = np.nan_to_num(merit[:, None] - self._merits - ends, nan=-np.inf)
        return longest * _SHRINK ** gains.argmax(axis=1), gains.max(axis=1)

    def _tighten(self, due: np.ndarray, ends_well: np.ndarray, stays_inside: np.ndarray) -> None:
        """The augmented Lagrangian's outer step. `advance` has updated the stage multipliers."""
        lanes = self._lanes
        pull = lanes["end_penalty"][:, None] * self._end_terms(self._x[:, -1])[0]
        self._end_multipliers += np.where(due[:, None] & self._pinned, pull, 0)
        for name, satisfied in (("end_penalty", ends_well), ("penalty", stays_inside)):
            lanes[name] *= np.where(due & ~satisfied & (lanes[name] < 1e8), 4, 1)
        lanes["progress"] = np.where(due, 120 * self._precision, lanes["progress"])

    def _collect(self, result: Solutions, block: int, lane: int, converged: bool) -> None:
        state, nu = self._lanes[block, lane], self._u.shape[2]
        feedback = self._gains[block, :, nu:, lane].reshape(-1, nu, self._x.shape[2])
        result[state["case"]] = Solutions(
            self._x[block, :, : self._nx, lane],
            self._u[block, ..., lane],
            feedback[..., : self._nx],
            state["cost"],
            np.asarray(converged),
            state["iterations"],
        )
