"""Iterative LQR on a pool of trajectories. One that finishes hands its lane to the next.

A round of the search tries one step, in four compiled parts:

    passes.forward            rolls out the trial, and linearises it
    decisions.after_forward   takes it if it lowers the merit, or else shortens the step
    passes.backward           finds the next step, by the Riccati recursion
    decisions.after_backward  says whether the trajectory has converged
"""

import functools
from typing import NamedTuple

import numpy as np

from doi_core.compiled import (
    Kernel,
    Program,
    compile_function,
    evaluate,
    lane_count,
    lane_zeros,
    to_lanes,
)
from doi_train.solver import decisions, passes
from doi_train.solver.packed import Limits, Model, Search, Trial
from doi_train.solver.problem import Problem
from doi_train.solver.solutions import Solutions

_LANES = lane_count(np.float64)
_POOL = 64  # trajectories at a time. The sooner a slow one begins, the less it runs alone.


class Kernels(NamedTuple):
    forward: Kernel
    after_forward: Kernel
    backward: Kernel
    after_backward: Kernel
    stage_cost: Kernel
    sizes: dict[str, int]  # of the vectors in `passes.BACKWARD_INPUTS`


@functools.lru_cache(16)
def kernels(problem: Problem) -> Kernels:
    parts = passes.forward, decisions.after_forward, passes.backward, decisions.after_backward
    stage = problem.stage()
    forward, after_forward, backward, after_backward = (
        compile_function(part(problem, stage)) for part in parts
    )
    inputs = zip(passes.BACKWARD_INPUTS, backward.shapes, strict=False)
    sizes = {name: size for name, (size, _lanes) in inputs}
    stage_cost = compile_function(problem.plant.stage_cost)
    return Kernels(forward, after_forward, backward, after_backward, stage_cost, sizes)


class Solver:
    """One thread's solver. A trajectory's result does not depend on the others in the pool.

    A trajectory has converged when it never fails, is feasible to `TOLERANCE`, and its
    recent iterations each gained less than `precision` of its cost. `penalty` is the first weight
    of the stage constraints, which grows until they hold. `steps` replaces the plant's horizon.
    """

    def __init__(
        self,
        problem: Problem,
        max_iterations: int = 300,
        precision: float = 1e-4,
        penalty: float = 1.0,
        steps: int | None = None,
    ) -> None:
        self.problem, self._penalty, self._kernels = problem, penalty, kernels(problem)
        self._steps = steps = steps or problem.plant.steps
        size = self._kernels.sizes
        # Each trajectory's own, as (blocks, ..., lanes).
        self._x = lane_zeros(_POOL, steps + 1, size["x"])
        self._u = lane_zeros(_POOL, steps, size["u"])
        self._law = lane_zeros(_POOL, steps, size["law"])
        self._constants = lane_zeros(_POOL, size["constants"])
        self._multipliers = lane_zeros(_POOL, steps, size["multipliers"])
        self._end_multipliers = lane_zeros(_POOL, len(problem.plant.states))
        self._search = lane_zeros(_POOL, Search.size())
        self._state, self._trial = lane_zeros(_POOL, size["x"]), lane_zeros(_POOL, Trial.size())
        self._status = Search(*self._search.swapaxes(0, 1))  # views, each (blocks, lanes)
        # Needed only within a round, so the blocks share them and they stay in the cache.
        self._points = lane_zeros(_LANES, steps, size["point"])
        self._jacobians = lane_zeros(_LANES, steps, size["jacobian"])
        self._value = lane_zeros(_LANES, size["value"])
        self._model = lane_zeros(_LANES, Model.size())
        limits = Limits(steps=steps, max_iterations=max_iterations, precision=precision)
        self._limits = to_lanes(np.array([limits.values()]))
        self._rounds = [self._round(block) for block in range(len(self._x))]

    def solve(self, states: np.ndarray, commands: np.ndarray, constants: np.ndarray) -> Solutions:
        """Improve guesses: states (n, T + 1, nx) and commands (n, T, nu).

        They should be rollouts of the ideal plant, but may have gaps that feedback can close.
        `constants` is (n, parameters + knobs).
        """
        result = Solutions.empty(self.problem, len(states), self._steps)
        states, floors = self.problem.extend(states, commands), self._floors(constants)
        waiting = list(reversed(range(len(states))))
        running: list[int] = []  # the case in each slot of the pool
        while waiting or running:
            while waiting and len(running) < _POOL:
                case = waiting.pop()
                self._load(
                    len(running), states[case], commands[case], constants[case], floors[case]
                )
                running.append(case)
            for programs in self._rounds[: -(-len(running) // _LANES)]:
                for program in programs:
                    program()
            for slot in np.flatnonzero(self._status.finished.ravel()[: len(running)])[::-1]:
                result[running[slot]] = self._solution(slot)
                self._move(len(running) - 1, slot)
                running[slot] = running[-1]
                running.pop()
        return result

    def _round(self, block: int) -> list[Program]:
        """The four parts, bound to one block's arrays."""
        x, u, multipliers, law, end_multipliers, constants, search, state, trial = (
            array[block : block + 1] for array in self._per_lane
        )
        start, end, trajectory = x[:, 0], x[:, -1], [x[:, :-1], u, multipliers, law]
        linearised, verdict = [self._points, self._jacobians], [search, end, end_multipliers]
        rolled, riccati = [state, trial], [self._value, self._model]
        kernel, steps = self._kernels, self._steps

        def bind(
            kernel: Kernel, reads: list[np.ndarray], writes: list[np.ndarray], steps: int = 1
        ) -> Program:
            return Program([(kernel, reads + writes)], blocks=1, steps=steps)

        def reverse(arrays: list[np.ndarray]) -> list[np.ndarray]:
            return [array[:, ::-1] for array in arrays]

        return [
            bind(
                kernel.forward,
                reads=[*rolled, search, constants, *trajectory],
                writes=rolled + linearised,
                steps=steps,
            ),
            bind(
                kernel.after_forward,
                reads=[*verdict, self._limits, *rolled],
                writes=verdict + riccati,
            ),
            bind(
                kernel.backward,
                reads=[*riccati, search, constants, *reverse(linearised + trajectory)],
                writes=riccati + reverse(trajectory),
                steps=steps,
            ),
            bind(
                kernel.after_backward,
                reads=[search, self._limits, self._model, start],
                writes=[search, *rolled],
            ),
        ]

    @property
    def _per_lane(self) -> list[np.ndarray]:
        trajectory = [self._x, self._u, self._multipliers, self._law, self._end_multipliers]
        return [*trajectory, self._constants, self._search, self._state, self._trial]

    def _floors(self, constants: np.ndarray) -> np.ndarray:
        """For each case, the cost of idling at the goal throughout."""
        plant, n = self.problem.plant, len(constants)
        parameters, knobs = np.hsplit(constants, [len(plant.parameters)])
        goal, idle = np.zeros((n, len(plant.states))), np.tile(plant.idle_command, (n, 1))
        [costs] = evaluate(self._kernels.stage_cost, goal, idle, knobs, parameters, idle)
        return self._steps * costs[:, 0]

    def _load(
        self, slot: int, x: np.ndarray, u: np.ndarray, constants: np.ndarray, floor: float
    ) -> None:
        block, lane = divmod(slot, _LANES)
        end_penalty = 2 * (self.problem.end_weight or 0)
        search = Search(floor=floor, penalty=self._penalty, end_penalty=end_penalty)
        self._x[block, ..., lane], self._u[block, ..., lane] = x, u
        self._constants[block, :, lane], self._search[block, :, lane] = constants, search.values()
        self._state[block, :, lane] = x[0]
        for array in (self._multipliers, self._end_multipliers, self._trial):
            array[block, ..., lane] = 0

    def _move(self, source: int, target: int) -> None:
        (block, lane), (from_block, from_lane) = divmod(target, _LANES), divmod(source, _LANES)
        for array in self._per_lane:
            array[block, ..., lane] = array[from_block, ..., from_lane]

    def _solution(self, slot: int) -> Solutions:
        (block, lane), plant = divmod(slot, _LANES), self.problem.plant
        nx, nu = len(plant.states), len(plant.commands)
        feedback = passes.Law.feedback_in(self._law[block, ..., lane], nu)
        gains, on_past = feedback[..., :nx], feedback[..., nx:]
        if self.problem.commands_remembered == 1:  # δu = gains δx + on_past δu
            gains = np.linalg.pinv(np.eye(nu) - np.nan_to_num(on_past, posinf=0, neginf=0)) @ gains
        with np.errstate(over="ignore"):  # those of a hopeless trajectory
            gains = gains.astype(np.float32)
        return Solutions(
            states=self._x[block, :, :nx, lane],
            commands=self._u[block, ..., lane],
            gains=gains,
            costs=self._status.cost[block, lane],
            converged=self._status.converged[block, lane],
            iterations=self._status.iterations[block, lane],
        )
