"""The `mip` policy under delay and real sensors: cost, falls, endurance and its memory."""

import argparse
from pathlib import Path

import numpy as np

from doi_core import Policy, load_plant
from doi_core.cases import Cases, read_cases
from doi_core.metrics import stage_costs
from doi_core.simulation.simulator import Simulator
from doi_train import train
from doi_train.evaluation.runs import run_cases
from mip_robot.control.course import COURSE, SECONDS_EACH
from mip_robot.state import to_goal_frame

CASES = Path(__file__).parents[1] / "examples" / "cases" / "mip-thesis.csv"
PLANT = load_plant("mip")
NAMES = [parameter.name for parameter in PLANT.parameters]
STEPS = round(SECONDS_EACH / PLANT.dt)


def errors(states):
    """Distance [cm] and heading error [°] of states in the goal's frame."""
    states = to_goal_frame(states, np.zeros(3))
    return 100 * np.hypot(states[..., 0], states[..., 1]), np.degrees(np.abs(states[..., 2]))


class Fleet:
    """Robots that drive from goal to goal, and keep their memory."""

    def __init__(self, policy, parameters):
        self.policy, self.memory = policy, policy.initial_memory(len(parameters))
        self.simulator = Simulator(PLANT, np.zeros((len(parameters), 7)), parameters, seed=11)
        self.fallen = np.zeros(len(parameters), bool)

    def drive(self, goals):
        """Ten seconds. Returns each robot's cost, its end state and its mean memory."""
        states, commands, memories = [], [], []
        for _ in range(STEPS):
            states.append(self.simulator.state)
            command, self.memory = self.policy.step(
                to_goal_frame(self.simulator.measured, goals), self.memory
            )
            self.simulator.step(command)
            commands.append(command)
            memories.append(self.memory)
        states = to_goal_frame(np.array(states), goals)
        self.fallen |= (np.abs(states[..., 3]) >= 1.3).any(axis=0)
        costs = sum(stage_costs(PLANT, states.reshape(-1, 7), np.concatenate(commands)))
        return costs.reshape(STEPS, -1).sum(axis=0), states[-1], np.array(memories)


def random_goals(rng, n):
    """Within half a metre of the origin, so never more than a metre apart."""
    return PLANT.sample_starts(rng, n, validation=True)[:, :3] * [0.5, 0.5, 1]


def accuracy(policy, rng):
    cases = read_cases(PLANT, CASES)
    offsets, gaps = rng.uniform(-1, 1, (2, len(cases))) * [[0.03], [0.08]]
    values = {"inertia_xx": 0.0191, "wheel_inertia_turn": 1.45e-3, "delay": 0.02}
    cases = cases.with_values(PLANT, values | {"tilt_offset": offsets, "motor_imbalance": gaps})
    outcomes = run_cases(PLANT, policy, cases, steps=STEPS)
    distance, yaw = errors(outcomes.ends)
    print(
        f"Stored cases: {outcomes.costs.sum() / cases.best_costs.sum():.3f} × best_cost;", end=" "
    )
    print(f"{np.mean((distance <= 3) & (yaw <= 3)):.1%} within 3 cm and 3° after 10 s")
    outcomes = run_cases(PLANT, policy, Cases.training(PLANT, rng, 10_000), steps=STEPS)
    print(f"Falls in 10,000 runs of 10 s over the whole range: {outcomes.failed.sum()}")


def endurance(policy, rng):
    """Sixteen robots stand and sixteen get a goal every ten seconds, for an hour."""
    fleet, moving = Fleet(policy, PLANT.sample_parameters(rng, 32)), np.arange(32) >= 16
    ends, means = [], []
    for _ in range(360):
        _, end, memories = fleet.drive(random_goals(rng, 32) * moving[:, None])
        ends.append(errors(end)[0])
        means.append(memories.mean(axis=0))
    for name, robots in (("standing", ~moving), ("random goals", moving)):
        sixths = np.array(means)[:, robots].reshape(6, 60, 16, -1).mean(axis=1)
        near, far = (np.sqrt(np.mean((sixths[k] - sixths[0]) ** 2)) for k in (1, 5))
        first, last = (
            np.median(np.array(ends)[part, robots]) for part in (slice(60), slice(-60, None))
        )
        print(f"An hour, {name}: {fleet.fallen[robots].sum()} falls")
        print(f"  median distance: {first:.1f} cm in the first 10 min, {last:.1f} cm in the last")
        print(
            f"  mean memory off the first 10 min's: {near:.3f} in the next, {far:.3f} in the last"
        )


def against_cloning(policy, rng, folder):
    cloned = train(PLANT, folder, method="cloning")
    parameters = np.vstack([PLANT.nominal_parameters(), PLANT.sample_parameters(rng, 100)])
    fleets = [Fleet(controller, parameters) for controller in (policy, cloned)]
    ours, theirs = (sum(fleet.drive(goal)[0] for goal in COURSE) for fleet in fleets)
    up = ~fleets[1].fallen & (np.arange(101) > 0)
    for name, rows in (("nominal robot", [0]), (f"{up.sum()} of 100 that cloning keeps up", up)):
        mine, other = ours[rows].mean(), theirs[rows].mean()
        print(f"Course, {name}: {mine:.0f}, cloning {other:.0f}, {1 - mine / other:.0%} less")
    print(f"Falls on the course: {fleets[0].fallen.sum()}, cloning {fleets[1].fallen.sum()}")


def memory(policy, rng):
    """A linear map from the memory, averaged over one drive, to the parameters."""
    parameters = PLANT.sample_parameters(rng, 1500)
    fleets = [Fleet(policy, part) for part in np.split(parameters, 3)]

    def summary(fleet):
        memories = fleet.drive(random_goals(rng, 500))[2]
        return np.column_stack([memories[100:].mean(axis=0), np.ones(500)])

    seen = np.vstack([summary(fleet) for fleet in fleets])
    weights = np.linalg.lstsq(seen[:1000], parameters[:1000], rcond=None)[0]
    misses = np.mean((seen[1000:] @ weights - parameters[1000:]) ** 2, axis=0)
    fits = {
        n: 1 - m / v
        for n, m, v in zip(NAMES, misses, parameters[1000:].var(axis=0), strict=True)
        if v > 1e-20
    }
    print(
        "R² on unseen robots:",
        ", ".join(f"{n} {r:.2f}" for n, r in sorted(fits.items(), key=lambda f: -f[1])),
    )

    fleet = fleets[-1]
    for payload in (0.0, 0.2, 0.0):
        fleet.simulator.parameters = PLANT.with_values(parameters[1000:], {"payload": payload})
        read = (summary(fleet) @ weights)[:, NAMES.index("payload")]
        distance = np.median(errors(fleet.drive(np.zeros(3))[1])[0])
        print(f"Payload set to {payload}: read as {read.mean():.3f} ± {read.std():.3f},", end=" ")
        print(f"parks at {distance:.1f} cm, {fleet.fallen.sum()} falls")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="mip")
    parser.add_argument("--cloning", type=Path, default=Path("runs/mip-cloning"))
    parser.add_argument("--only", choices=("accuracy", "endurance", "cloning", "memory"))
    args = parser.parse_args()
    parts = {"accuracy": accuracy, "endurance": endurance, "memory": memory}
    parts["cloning"] = lambda *given: against_cloning(*given, args.cloning)
    for name, part in parts.items():
        if args.only in (None, name):
            part(Policy.load(args.policy), np.random.default_rng(4242))


if __name__ == "__main__":
    main()
