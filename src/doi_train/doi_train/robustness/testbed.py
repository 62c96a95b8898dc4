"""Closed-loop runs as a sweep needs them: long, with one push or none, and lost if they stray."""

from dataclasses import dataclass, replace

import numpy as np

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.metrics import goal_offsets
from doi_core.plant import Plant
from doi_core.simulation.closed_loop import Physics, Runs, run_closed_loop
from doi_core.simulation.simulator import Simulator

EPISODES = 2  # the length of a run, in the plant's episodes


@dataclass(frozen=True)
class Testbed:
    plant: Plant
    controller: Controller
    physics: Physics = Simulator
    seed: int = 0

    def run(self, cases: Cases, pushed: np.ndarray | bool = False) -> Runs:
        """The runs that are `pushed` get one of the plant's pushes half-way, and the others none.

        A run has also `failed` if it ends further from the goal than its states' scale.
        """
        plant = self.plant
        if plant.push:
            cases = cases.with_values(plant, {plant.push.rate: 0.0})

        def push(step: int, world: Simulator) -> None:
            if plant.push and np.any(pushed) and step in (plant.steps, plant.steps + 1):
                rates = pushed / plant.dt if step == plant.steps else 0.0
                world.parameters = plant.with_values(cases.parameters, {plant.push.rate: rates})

        runs = run_closed_loop(
            plant,
            self.controller,
            cases,
            steps=EPISODES * plant.steps,
            charged=slice(None),
            seed=self.seed,
            physics=self.physics,
            before_step=push,
        )
        with np.errstate(all="ignore"):  # lost runs may blow up
            near = np.abs(goal_offsets(plant, runs.ends)) <= plant.state_scales
        place = [state.name in plant.pose and not state.angle for state in plant.states]
        astray = ~(near[:, place] if any(place) else near).all(axis=1)
        return replace(runs, failed=runs.failed | astray)
