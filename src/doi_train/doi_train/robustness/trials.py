"""Closed-loop runs, reduced to what a sweep asks of them."""

from dataclasses import dataclass

import numpy as np

from doi_core.compiled import evaluate
from doi_core.controllers import Controller
from doi_core.metrics import arrivals, goal_offsets, judge
from doi_core.plant import Plant
from doi_core.simulation.simulator import Simulator
from doi_core.variables import nominal

EPISODES = 2  # the length of a run, in the plant's episodes


@dataclass(frozen=True)
class Outcomes:
    """One entry for each run."""

    costs: np.ndarray
    lost: np.ndarray  # it failed, or ended further from the goal than its states' scale
    arrived: np.ndarray


def takes_pushes(plant: Plant) -> bool:
    return {"push", "push_rate"} <= {parameter.name for parameter in plant.parameters}


def run_trials(
    plant: Plant,
    controller: Controller,
    starts: np.ndarray,
    parameters: np.ndarray,
    pushed: np.ndarray,
    simulator: type[Simulator] = Simulator,
    seed: int = 0,
) -> Outcomes:
    """The runs that are `pushed` get one of the plant's pushes half-way, and the others none."""
    kernel = judge(plant)
    if takes_pushes(plant):
        parameters = plant.with_values(parameters, {"push_rate": 0.0})
    world, memory = (
        simulator(plant, starts, parameters, seed),
        controller.initial_memory(len(starts)),
    )
    knobs, costs = nominal(plant.knobs, len(starts)), np.zeros(len(starts))
    lost = np.zeros(len(starts), bool)

    with np.errstate(all="ignore"):  # lost runs may blow up
        for step in range(EPISODES * plant.steps):
            if pushed.any() and step in (plant.steps, plant.steps + 1):
                rates = pushed * (step == plant.steps) / plant.dt
                world.parameters = plant.with_values(parameters, {"push_rate": rates})
            commands, memory = controller.step(np.where(lost[:, None], 0, world.measured), memory)
            commands = np.where(lost[:, None], 0, np.clip(commands, *plant.command_bounds))
            cost, failures = evaluate(kernel, world.state, commands, knobs)
            lost |= (failures[:, 0] != 0) | ~np.isfinite(cost[:, 0])
            costs += cost[:, 0]
            world.step(np.nan_to_num(commands))
        ends = world.state
        near = np.abs(goal_offsets(plant, ends)) <= plant.state_scales

    place = [state.name in plant.pose and not state.angle for state in plant.states]
    lost |= ~(near[:, place] if any(place) else near).all(axis=1)
    return Outcomes(costs, lost, arrivals(plant, ends) & ~lost)
