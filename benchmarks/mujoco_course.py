"""The thesis's ten-goal course in MuJoCo and in our own model: the true errors at each goal."""

import argparse

import numpy as np

from doi_core.plants import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from mip_robot.control.controllers import load_controller
from mip_robot.control.course import COURSE, SECONDS_EACH, TARGETS
from mip_robot.state import to_goal_frame


def errors_at_targets(plant, controller, robots, simulator):
    """Centimetres and degrees, each (robots, targets)."""
    world = simulator(plant, np.zeros((len(robots), 7)), robots)
    memory, ends = controller.initial_memory(len(robots)), []
    for goal in COURSE:
        for _ in range(round(SECONDS_EACH / plant.dt)):
            commands, memory = controller.step(to_goal_frame(world.measured, goal), memory)
            world.step(commands)
        if goal in TARGETS:
            ends.append(to_goal_frame(world.state, goal))
    x, y, yaw = np.transpose(ends)[:3]
    return 100 * np.hypot(x, y), np.degrees(np.abs(yaw))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="mip")
    parser.add_argument("--policy", default="")
    parser.add_argument("--drawn", type=int, default=3, help="robots beside the nominal one")
    args = parser.parse_args()
    plant, controller = load_plant(args.robot), load_controller(args.policy, args.robot)
    drawn = plant.sample_parameters(np.random.default_rng(2000), args.drawn)
    robots = np.vstack([plant.nominal_parameters(), drawn])
    for simulator in (MujocoSimulator, Simulator):
        print(simulator.__name__)
        errors = errors_at_targets(plant, controller, robots, simulator)
        for k, (cm, degrees) in enumerate(zip(*errors, strict=True)):
            print(
                f"  {f'drawn {k}' if k else 'nominal'}: {np.sum((cm <= 5) & (degrees <= 5)):2} of"
                f" {len(cm)} within 5 cm and 5°; worst {cm.max():.1f} cm, {degrees.max():.1f}°"
            )


if __name__ == "__main__":
    main()
