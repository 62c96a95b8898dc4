"""The pilot and the simulator in one process, with no ROS."""

import numpy as np

from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from mip_robot.control.balancer import Pilot
from mip_robot.control.controllers import load_controller


class Ride:
    def __init__(self, robot="mip", seed=None, lam=0.0, start=(0, 0, 0)):
        plant = load_plant(robot)
        parameters = plant.nominal_parameters(1)
        if seed is not None:
            parameters = plant.sample_parameters(np.random.default_rng(seed), 1)
            parameters = plant.with_values(parameters, {"push_rate": 0.0})
        self.simulator = Simulator(plant, np.array([[*start, 0, 0, 0, 0]], float), parameters)
        self.pilot, self.lam = Pilot(load_controller("", robot)), lam
        self.sequence = 0
        self.run(0.01)

    def run(self, seconds, before_step=lambda: None):
        """Returns the measured states."""
        states = []
        for _ in range(round(seconds / 0.01)):
            before_step()
            self.sequence += 1
            states.append(self.simulator.measured[0])
            duties = self.pilot.step(states[-1].tolist(), self.sequence, 1, True, self.lam)
            self.simulator.step(np.array([duties]))
        assert self.pilot.active, "it fell"
        return np.array(states)
