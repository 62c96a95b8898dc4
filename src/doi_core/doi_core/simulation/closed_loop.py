"""A controller in closed loop with simulated plants: the one loop by which all are judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import Kernel, Program, from_lanes, lane_zeros, to_lanes
from doi_core.controller import Controller
from doi_core.metrics import judge
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_core.simulation.simulator import Simulator

Physics = Callable[[Plant, np.ndarray, np.ndarray, int], Simulator]
"""(plant, starts, parameters, seed) -> what moves the plants, such as `Simulator` itself."""

_WINDOW = 50  # steps that are judged in one call, so that memory does not grow with a run


@dataclass(frozen=True)
class Runs:
    """One row for each case. `states` and `commands` hold only the cases that were kept."""

    costs: np.ndarray
    ends: np.ndarray  # (cases, states)
    failed: np.ndarray  # by `plant.failed`, or by a command or a cost that was not finite
    violations: np.ndarray  # the most by which a constraint was passed, as a share of its margin
    states: np.ndarray  # (kept, steps + 1, states)
    commands: np.ndarray  # (kept, steps, commands)


def act(
    controller: Controller, measured: np.ndarray, memory: np.ndarray, cases: Cases
) -> tuple[np.ndarray, np.ndarray]:
    """Commands and the next memory. A policy gets the knobs, and an oracle the parameters too."""
    if isinstance(controller, Policy):
        return controller.run(measured, memory, cases.knobs, cases.parameters)
    return controller.step(measured, memory)


def run_closed_loop(
    plant: Plant,
    controller: Controller,
    cases: Cases,
    *,
    steps: int | None = None,
    charged: slice | None = None,
    keep: int = 0,
    seed: int = 0,
    physics: Physics = Simulator,
    before_step: Callable[[int, Simulator], None] = lambda step, simulator: None,
) -> Runs:
    """Run all cases side by side for `steps`, and keep the first `keep` of them in full.

    A cost is the sum of `plant.stage_cost` over the steps `charged`. By default both are the
    plant's episode. A command that is not finite fails its run, and the plant then idles.
    """
    steps, count = steps or plant.steps, len(cases)
    is_charged = np.zeros(steps, bool)
    is_charged[charged or slice(plant.steps)] = True
    simulator = physics(plant, cases.starts, cases.parameters, seed)
    memory, idle = controller.initial_memory(count), plant.idle_command
    (low, high), last = plant.command_bounds, np.tile(idle, (count, 1))
    costs, violations, failed = np.zeros(count), np.zeros(count), np.zeros(count, bool)
    kernel, kept_states, kept_commands = judge(plant), [], []
    for first in range(0, steps, _WINDOW):
        window, states, commands = range(first, min(first + _WINDOW, steps)), [], [last]
        with np.errstate(all="ignore"):  # failed runs may blow up
            for step in window:
                before_step(step, simulator)
                wanted, memory = act(controller, simulator.measured, memory, cases)
                if not (finite := np.isfinite(wanted)).all():
                    failed, wanted = failed | ~finite.all(axis=1), np.where(finite, wanted, idle)
                states.append(simulator.state)
                commands.append(np.clip(wanted, low, high))
                simulator.step(commands[-1])
            x, u = np.stack(states, axis=1), np.stack(commands, axis=1)
            cost, lost, excess = _judged(kernel, cases, x, u)
            costs += cost[:, is_charged[window]].sum(axis=1)
        failed |= (lost != 0).any(axis=1) | ~np.isfinite(cost).all(axis=1)
        violations, last = np.fmax(violations, excess.max(axis=1)), commands[-1]
        kept_states.append(x[:keep].copy())
        kept_commands.append(u[:keep, 1:].copy())
    kept_states.append(simulator.state[:keep, None])
    kept = np.hstack(kept_states), np.hstack(kept_commands)
    return Runs(costs, simulator.state, failed, violations, *kept)


def _judged(
    kernel: Kernel, cases: Cases, states: np.ndarray, commands: np.ndarray
) -> list[np.ndarray]:
    """The outputs of `judge`, each (cases, steps), for `states` (cases, steps, states).

    `commands` begins one step earlier, with the last command before these steps.
    """
    (count, steps, _), u = states.shape, to_lanes(commands)
    constants = to_lanes(cases.knobs), to_lanes(cases.parameters)
    outputs = [lane_zeros(count, steps, 1) for _ in range(3)]
    arrays = [to_lanes(states), u[:, 1:], *constants, u[:, :-1], *outputs]
    Program([(kernel, arrays)], len(u), steps)()
    return [from_lanes(output, count)[..., 0] for output in outputs]
