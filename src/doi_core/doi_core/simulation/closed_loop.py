"""A controller in closed loop with simulated plants: the one loop by which all are judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import evaluate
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
    steps, count, kernel = steps or plant.steps, len(cases), judge(plant)
    is_charged = np.zeros(steps, bool)
    is_charged[charged or slice(plant.steps)] = True
    simulator = physics(plant, cases.starts, cases.parameters, seed)
    memory, idle, bounds = (
        controller.initial_memory(count),
        plant.idle_command,
        plant.command_bounds,
    )
    costs, violations, failed = np.zeros(count), np.zeros(count), np.zeros(count, bool)
    last, kept_states, kept_commands = np.tile(idle, (count, 1)), [], []
    for first in range(0, steps, _WINDOW):
        window = range(first, min(first + _WINDOW, steps))
        states, commands = [], []
        with np.errstate(all="ignore"):  # failed runs may blow up
            for step in window:
                before_step(step, simulator)
                wanted, memory = act(controller, simulator.measured, memory, cases)
                finite = np.isfinite(wanted)
                failed |= ~finite.all(axis=1)
                states.append(simulator.state)
                commands.append(np.where(finite, wanted, idle).clip(*bounds))
                simulator.step(commands[-1])
            constants = [[cases.knobs] * len(window), [cases.parameters] * len(window)]
            rows = map(np.vstack, [states, commands, *constants, [last, *commands[:-1]]])
            cost, lost, excess = (a.reshape(len(window), count) for a in evaluate(kernel, *rows))
            costs += cost[is_charged[window]].sum(axis=0)
        failed |= (lost != 0).any(axis=0) | ~np.isfinite(cost).all(axis=0)
        violations, last = np.fmax(violations, excess.max(axis=0)), commands[-1]
        kept_states += [state[:keep].copy() for state in states]
        kept_commands += [command[:keep].copy() for command in commands]
    kept_states.append(simulator.state[:keep])
    kept = np.stack(kept_states, axis=1), np.stack(kept_commands, axis=1)
    return Runs(costs, simulator.state, failed, violations, *kept)
