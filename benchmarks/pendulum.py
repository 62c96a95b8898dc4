"""The double pendulum: the time to find the swing-up from cold, and the success of both feedback
laws and of the shipped policy. Cold means that no kernel is compiled yet."""

import os
import tempfile
import time

from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_train.swing_up import tracking
from doi_train.swing_up.scoring import nominal_cases, score, with_parameter_error
from doi_train.swing_up.trajectory import swing_up

COUNT, SEED = 2000, 1


def main():
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for label in ("cold", "again"):
            wall, processor = time.perf_counter(), time.process_time()
            plant = load_plant("double-pendulum")
            trajectory = swing_up(plant)
            wall, processor = time.perf_counter() - wall, time.process_time() - processor
            print(f"{label}: {wall:.2f} s, processor {processor:.2f} s, J = {trajectory.cost:.1f}")

        nominal = nominal_cases(plant, COUNT, SEED)
        varied = with_parameter_error(plant, nominal, 0.1, SEED)
        for name, policy in {
            "pointwise Riccati": tracking.pointwise_riccati(plant, trajectory),
            "time-varying LQR": tracking.time_varying_lqr(plant, trajectory),
            "shipped policy": Policy.load("double-pendulum"),
        }.items():
            wins = [score(plant, policy, cases, SEED).won.sum() for cases in (nominal, varied)]
            print(f"{name}: {wins[0]} of {COUNT} at nominal parameters, {wins[1]} within ±10%")


if __name__ == "__main__":
    main()
