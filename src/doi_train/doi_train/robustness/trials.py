"""Closed-loop runs, reduced to what a sweep asks of them."""

from dataclasses import dataclass

import numpy as np

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.metrics import arrivals, goal_offsets
from doi_core.plant import Plant
from doi_core.simulation.closed_loop import run_closed_loop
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
    if takes_pushes(plant):
        parameters = plant.with_values(parameters, {"push_rate": 0.0})

    def push(step: int, world: Simulator) -> None:
        if pushed.any() and step in (plant.steps, plant.steps + 1):
            rates = pushed * (step == plant.steps) / plant.dt
            world.parameters = plant.with_values(parameters, {"push_rate": rates})

    runs = run_closed_loop(
        plant,
        controller,
        Cases(starts, parameters, nominal(plant.knobs, len(starts))),
        steps=EPISODES * plant.steps,
        charged=slice(None),
        seed=seed,
        physics=simulator,
        before_step=push,
    )
    with np.errstate(all="ignore"):  # lost runs may blow up
        near = np.abs(goal_offsets(plant, runs.ends)) <= plant.state_scales
    place = [state.name in plant.pose and not state.angle for state in plant.states]
    lost = runs.failed | ~(near[:, place] if any(place) else near).all(axis=1)
    return Outcomes(runs.costs, lost, arrivals(plant, runs.ends) & ~lost)
