"""How closely the shipped policy follows a goal that moves at 0.3 m/s.

    ./run python benchmarks/loop_following.py

Each run is one robot drawn from the `mip` plant, without random pushes. It starts at rest, and the
goal leaves it at full speed. The error is by odometry, against where the goal is at that moment.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from mip_robot.state import Pose

sys.path.append(str(Path(__file__).parents[1] / "tests" / "balancer"))
from driving import Ride
from figures import FIGURES, follow

FIRST_SEED = 1000  # the gains were chosen on seeds below 100


def errors(figure, seed, options):
    ride, where, distances = Ride(seed=seed, lam=options.lam), follow(figure, options.speed), []
    rng = np.random.default_rng(seed)

    def send():
        goal = where(ride.balancer.now)
        distances.append(ride.balancer.state.pose.distance_to(goal))
        if ride.sequence % round(100 / options.rate) == 0:
            ride.balancer.go_to(*Pose(*rng.normal(goal[:2], options.noise), goal.yaw))

    ride.run(30, send)
    return distances


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robots", type=int, default=20)
    parser.add_argument("--speed", type=float, default=0.3, help="m/s")
    parser.add_argument("--rate", type=float, default=20, help="goals a second, up to 100")
    parser.add_argument("--noise", type=float, default=0.0, help="metres of deviation in each goal")
    parser.add_argument("--lambda", dest="lam", type=float, default=0.0)
    options = parser.parse_args()
    print(f"{'cm RMS, mean and worst robot':30}{'all 30 s':>14}{'after 5 s':>14}")
    for figure in FIGURES:
        seeds = range(FIRST_SEED, FIRST_SEED + options.robots)
        squares = np.square([errors(figure, seed, options) for seed in seeds])
        parts = [100 * np.sqrt(squares[:, first:].mean(axis=1)) for first in (0, 500)]
        print(f"{figure:30}" + "".join(f"{rms.mean():9.1f}{rms.max():5.1f}" for rms in parts))
