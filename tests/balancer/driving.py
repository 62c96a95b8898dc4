"""A `Balancer` and a simulator in one process, with no ROS."""

import numpy as np

from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from mip_robot import Balancer


class Ride:
    def __init__(self, robot="mip", seed=None, lam=0.0, start=(0, 0, 0), physics=Simulator):
        plant = load_plant(robot)
        parameters = plant.nominal_parameters(1)
        if seed is not None:
            parameters = plant.sample_parameters(np.random.default_rng(seed), 1)
            parameters = plant.with_values(parameters, {"push_rate": 0.0})
        self.simulator = physics(plant, np.array([[*start, 0, 0, 0, 0]], float), parameters)
        self.balancer, self.sequence, self.events = Balancer(robot, lam=lam), 0, []
        self.balancer.on_event = lambda kind, text: self.events.append(kind)
        self.run(0.01)

    def run(self, seconds, before_step=lambda: None):
        """Returns the measured states."""
        states = []
        for _ in range(round(seconds / 0.01)):
            before_step()
            self.sequence += 1
            states.append(self.simulator.measured[0])
            self.simulator.step(np.array([self.balancer.step(states[-1])]))
        assert self.balancer.active, "it fell"
        return np.array(states)
