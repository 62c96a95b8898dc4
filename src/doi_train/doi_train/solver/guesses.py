"""First guesses: rollouts of a policy or a regulator, mirrored and misled to vary the manoeuvre."""

from collections.abc import Callable

import numpy as np

from doi_core.cases import Cases
from doi_core.compiled import compile_function, evaluate
from doi_core.metrics import goal_offsets
from doi_core.plant import Plant, Variables
from doi_core.policy import Policy
from doi_core.simulation.simulator import Simulator
from doi_train.solver.riccati import tracking_gains

_MISLED_SHARE = 0.25  # of the horizon
_WAVES, _MOST_CYCLES = 4, 10  # of rocking, over the horizon
_ROCKING = 0.025  # a wave's typical amplitude, as a share of the command's range
_FITTED_POINTS, _FITTED_SPREAD = 2000, 0.3  # of the regulator's model, in scales
_COMMAND_WEIGHT = 10  # the regulator's, on a full command, against 1 on a state of its scale


def symmetries(plant: Plant) -> list[tuple[np.ndarray, ...]]:
    """Matrices for states, commands and parameters, for every product of the plant's mirrors.

    The first is the identity. Each is a signed permutation, so its inverse is its transpose.
    """
    groups: tuple[Variables, ...] = plant.states, plant.commands, plant.parameters
    products = [tuple(np.eye(len(group)) for group in groups)]
    for mirror in plant.mirrors:
        products += [
            tuple(
                mirror.matrix(group) @ matrix for group, matrix in zip(groups, known, strict=True)
            )
            for known in products
        ]
    return products


def guess(
    plant: Plant, cases: Cases, guide: Policy | None, variants: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """States (n, T + 1, nx) and commands (n, T, nu) of one rollout on the ideal plant per case.

    Variant 0 is the guide's own. The next ones show it the case through each of the plant's
    symmetries. Those after that also give it a false goal at first, which fades to the true one.
    """
    group = symmetries(plant)
    to_x, to_u, to_p = (
        np.array(matrices)[variants % len(group)] for matrices in zip(*group, strict=True)
    )
    shown = Cases(_apply(to_x, cases.starts), _apply(to_p, cases.parameters), cases.knobs)
    movable = [state.name in plant.pose or not plant.pose for state in plant.states]
    sizes = [np.pi if state.angle else state.scale for state in plant.states]
    false_goals = rng.uniform(-1, 1, shown.starts.shape) * sizes * movable
    false_goals[variants < len(group)] = 0

    act = _regulator(plant) if guide is None else _follower(guide, plant, shown)

    def misled(step: int, states: np.ndarray) -> np.ndarray:
        fading = np.clip(2 - 2 * step / (_MISLED_SHARE * plant.steps), 0, 1)
        return act(states - fading * false_goals)

    states, commands = _roll_out(plant, shown, misled)
    return states @ to_x, commands @ to_u


def rocking(plant: Plant, cases: Cases, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As `guess`, under weak commands that are sums of random waves.

    It gives a plant that hangs at rest some motion for the solver to amplify.
    """
    low, high = plant.command_bounds
    size = len(cases), len(plant.commands), _WAVES
    cycles, phases = rng.uniform(0, _MOST_CYCLES, size), rng.random(size)
    amplitudes = rng.normal(0, _ROCKING, size) * (high - low)[:, None]

    def rock(step: int, states: np.ndarray) -> np.ndarray:
        waves = amplitudes * np.cos(2 * np.pi * (cycles * step / plant.steps + phases))
        return plant.idle_command + waves.sum(axis=-1)

    return _roll_out(plant, cases, rock)


def _roll_out(
    plant: Plant, cases: Cases, control: Callable[[int, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    simulator, bounds = Simulator(plant.ideal, cases.starts, cases.parameters), plant.command_bounds
    states, commands = [simulator.state], []
    with np.errstate(all="ignore"):  # the solver gives up on a rollout that has blown up
        for step in range(plant.steps):
            commands.append(np.clip(np.nan_to_num(control(step, states[-1])), *bounds))
            simulator.step(commands[-1])
            states.append(simulator.state)
    return np.stack(states, axis=1), np.stack(commands, axis=1)


def _apply(matrices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return (matrices @ rows[:, :, None])[:, :, 0]


def _follower(guide: Policy, plant: Plant, cases: Cases) -> Callable[[np.ndarray], np.ndarray]:
    memory = guide.initial_memory(len(cases))

    def act(states: np.ndarray) -> np.ndarray:
        nonlocal memory
        commands, memory = guide.run(states, memory, cases.knobs, cases.parameters)
        return commands

    return act


def _regulator(plant: Plant) -> Callable[[np.ndarray], np.ndarray]:
    """LQR about the goal over the plant's finite horizon, which exists for any plant.

    Its model is fitted over a neighbourhood, since friction makes the tangent at rest misleading.
    """
    low, high = plant.command_bounds
    sizes = np.concatenate([plant.state_scales, (high - low) / 2])
    points = (
        np.random.default_rng(0).normal(0, _FITTED_SPREAD, (_FITTED_POINTS, len(sizes))) * sizes
    )
    inputs = *np.hsplit(points, [len(plant.states)]), plant.nominal_parameters(len(points))
    [ends] = evaluate(compile_function(plant.step), *inputs)
    a, b = np.hsplit(np.linalg.lstsq(points, ends, rcond=None)[0].T, [len(plant.states)])
    q, r = np.diag(plant.state_scales**-2.0), np.diag(_COMMAND_WEIGHT * ((high - low) / 2) ** -2)
    a, b = (np.broadcast_to(matrix, (plant.steps, *matrix.shape)) for matrix in (a, b))
    gain = tracking_gains(a, b, q, r)[0]
    far = np.array([2 * s.scale if s.name in plant.pose else np.inf for s in plant.states])
    return lambda states: -np.clip(goal_offsets(plant, states), -far, far) @ gain.T
