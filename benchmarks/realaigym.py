"""The performance and robustness scores of the RealAIGym leaderboards, version 2.

docs/realaigym.md defines them. A run lasts 10 s from hanging at rest, in steps of 2 ms.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from doi_core import Command, Policy, load_plant
from doi_core.metrics import goal_offsets, of_states
from doi_core.plants.realaigym import DT, HANGING, MAX_TORQUE, UP, tip_height
from doi_core.simulation.simulator import Simulator

STEPS = 5000
DRIVEN_JOINT = {"acrobot": 1, "pendubot": 0}
# Each criterion's value v costs tanh(π v / n) / 5 of the performance score. These are the n.
NORMS = {"time": 20, "energy": 60, "torque cost": 20, "smoothness": 0.1, "velocity cost": 400}
SUCCESS = 0.35, 0.35, 1, 1  # the largest end state of a robustness run that succeeds
LEVELS, REPEATS, PUSHED_RUNS = 21, 10, 50


@dataclass(frozen=True)
class Faults:
    """What disturbs the runs: a number for all, or one for each."""

    parameters: dict | None = None
    rate_noise: np.ndarray | float = 0.0
    torque_noise: np.ndarray | float = 0.0
    response: np.ndarray | float = 1.0
    delay: np.ndarray | float = 0.0
    pushes: np.ndarray | None = None  # (steps, runs), on the driven joint


def run(plant, policy, count, faults, rng):
    """States (steps + 1, count, 4) and the motor's torques (steps, count).

    The faults are applied here as the leaderboard applies them, not by the plant's imperfections.
    """
    unlimited = replace(plant.ideal, commands=(Command("torque", "N m", -1e3, 1e3),))
    parameters = plant.with_values(plant.nominal_parameters(count), faults.parameters or {})
    simulator = Simulator(unlimited, np.tile(HANGING, (count, 1)), parameters)
    states, torques = np.empty((STEPS + 1, count, 4)), np.empty((STEPS, count))
    states[0], torque, memory = simulator.state, np.zeros(count), policy.initial_memory(count)
    late = (np.zeros(count) + faults.delay / DT).astype(int)
    for step in range(STEPS):
        measured = states[np.maximum(step - late, 0), np.arange(count)]
        measured[:, 2:] += (faults.rate_noise * rng.standard_normal((2, count))).T
        commands, memory = policy.step(np.nan_to_num(measured).clip(-1e6, 1e6), memory)
        torque = torque + faults.response * (commands[:, 0] - torque)
        torque = torque + faults.torque_noise * rng.standard_normal(count)
        torques[step] = torque = torque.clip(-MAX_TORQUE, MAX_TORQUE)
        pushed = torque if faults.pushes is None else torque + faults.pushes[step]
        simulator.step(pushed[:, None])
        states[step + 1] = simulator.state
    return states, torques


def performance(plant, states, torques):
    """The score of one run, states (steps + 1, 4) and torques (steps,), and its criteria."""
    last_down = np.flatnonzero(of_states(plant, tip_height, states) <= UP)[-1]
    criteria = {
        "time": (last_down + 1) * DT,
        "energy": np.abs(np.diff(states[:, DRIVEN_JOINT[plant.name]]) * torques).sum(),
        "torque cost": DT * np.square(torques).sum(),
        "smoothness": np.diff(torques).std(),
        "velocity cost": DT * np.square(states[:-1, 2:]).sum(),
    }
    loss = np.mean([np.tanh(np.pi * value / NORMS[name]) for name, value in criteria.items()])
    return (1 - loss) * (last_down < STEPS - 1), criteria


def model_errors(plant):
    """The values that each of ten parameters takes, one parameter at a time."""
    nominal = {parameter.name: parameter.nominal for parameter in plant.parameters}
    scaled = "com1", "inertia1", "mass2", "com2", "inertia2"
    ranges = {name: (0.75 * nominal[name], 1.25 * nominal[name]) for name in scaled}
    ranges["rotor_inertia"] = 0, 1e-4
    for joint in "12":
        ranges |= {f"damping{joint}": (-0.1, 0.1), f"friction{joint}": (-0.2, 0.2)}
    table = {name: np.full((len(ranges), LEVELS), nominal[name]) for name in ranges}
    for row, (name, ends) in enumerate(ranges.items()):
        table[name][row] = np.linspace(*ends, LEVELS)
    return {name: values.ravel() for name, values in table.items()}


def random_pushes(count, rng):
    """(steps, count). Each run has six Gaussian bumps, 1 to 1.5 s apart. Three are on the passive
    joint, where the leaderboard's model ignores them."""
    moments = rng.permuted(rng.uniform(1, 1.5, (count, 6)).cumsum(axis=1), axis=1)[:, :3]
    widths = rng.uniform(0.05, 0.1, (count, 3))
    peaks = rng.uniform(0.5, 5, (count, 3)) * rng.choice([-1, 1], (count, 3))
    times = DT * np.arange(STEPS)[:, None, None]
    return (peaks * np.exp(-(((times - moments) / widths) ** 2) / 2)).sum(axis=-1)


def robustness(plant, policy, rng):
    """For each of the six tests, which of its trials succeed."""

    def succeeds(count, **faults):
        with np.errstate(all="ignore"):
            ends = run(plant, policy, count, Faults(**faults), rng)[0][-1]
            return (np.abs(goal_offsets(plant, ends)) < SUCCESS).all(axis=1)

    def mostly_succeeds(fault, highest):
        levels = np.linspace(0, highest, LEVELS).repeat(REPEATS)
        return succeeds(len(levels), **{fault: levels}).reshape(LEVELS, REPEATS).mean(axis=1) > 0.5

    errors = model_errors(plant)
    return {
        "model": succeeds(len(errors) * LEVELS, parameters=errors),
        "velocity noise": mostly_succeeds("rate_noise", 0.5),
        "torque noise": mostly_succeeds("torque_noise", 1.1),
        "torque response": succeeds(LEVELS, response=np.linspace(0.1, 2, LEVELS)),
        "delay": succeeds(LEVELS, delay=np.linspace(0, 0.04, LEVELS)),
        "pushes": succeeds(PUSHED_RUNS, pushes=random_pushes(PUSHED_RUNS, rng)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plant", choices=DRIVEN_JOINT)
    parser.add_argument("--policy", help="a policy file (default: the shipped one)")
    parser.add_argument("--seeds", type=int, default=5, help="of the robustness tests' noise")
    args = parser.parse_args()
    plant, policy = load_plant(args.plant), Policy.load(args.policy or args.plant)

    states, torques = run(plant, policy, 1, Faults(), np.random.default_rng(0))
    score, criteria = performance(plant, states[:, 0], torques[:, 0])
    print(f"performance {score:.4f}:", ", ".join(f"{k} {v:.4g}" for k, v in criteria.items()))
    for seed in range(args.seeds):
        tests = robustness(plant, policy, np.random.default_rng(seed))
        shares = {name: successes.mean() for name, successes in tests.items()}
        print(
            f"robustness {np.mean(list(shares.values())):.3f}:",
            ", ".join(f"{name} {share:.2f}" for name, share in shares.items()),
        )


if __name__ == "__main__":
    main()
