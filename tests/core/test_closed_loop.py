"""The simulator's guards, and the closed loop against sums worked out by hand."""

import numpy as np
import pytest

from doi_core import Command, InputError, Parameter, Plant, State, load_plant
from doi_core.cases import Cases
from doi_core.gym import PlantEnv
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator

TANK = Plant(
    name="tank",
    dt=1.0,
    steps=120,
    substeps=1,
    states=(State("level", "m"),),
    commands=(Command("flow", "m/s"),),
    parameters=(Parameter("price", "", 1.0, 1.0, 3.0),),
    dynamics=lambda x, u, p: [u.flow],
    cost=lambda x, u, k, p, last: x.level**2 + u.flow**2 + p.price * (u.flow - last.flow) ** 2,
    starts=lambda rng, n: np.zeros((n, 1)),
    constraints=lambda x, u, p: [x.level - 0.5],
)
CASES = Cases(np.zeros((2, 1)), np.array([[1.0], [3.0]]), np.zeros((2, 0)))


class Flapping:
    """Commands `sizes`, then minus `sizes`, and so on."""

    def __init__(self, *sizes):
        self.sizes = np.array(sizes)[:, None]

    def initial_memory(self, count=1):
        return self.sizes

    def step(self, states, memory, lam=0.0):
        return memory, -memory


def test_a_cost_sees_each_cases_parameters_and_its_last_command():
    runs = run_closed_loop(TANK, Flapping(1.0, 5.0), CASES, steps=130, keep=1)  # 5 is clamped
    assert runs.costs == pytest.approx(60 + 120 + np.array([1, 3]) * (1 + 119 * 4))
    assert runs.violations == pytest.approx([1, 1])
    assert (runs.states.shape, runs.commands.shape) == ((1, 131, 1), (1, 130, 1))
    late = run_closed_loop(TANK, Flapping(1.0, 1.0), CASES, charged=slice(100, None))
    assert late.costs == pytest.approx(10 + 20 + np.array([1, 3]) * 20 * 4)


def test_gymnasiums_reward_is_the_same_cost_in_each_episode():
    env = PlantEnv(TANK, {"price": 3.0})
    for _ in range(2):
        env.reset()
        assert [env.step([flow])[1] for flow in (1, -1)] == pytest.approx([-1 - 3, -2 - 3 * 4])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_command_that_is_no_number_fails_its_own_run_only(bad):
    runs = run_closed_loop(TANK, Flapping(bad, 1.0), CASES, keep=1)
    assert runs.failed.tolist() == [True, False]
    assert not runs.states.any()


@pytest.mark.parametrize("physics", [Simulator, MujocoSimulator])
@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ([[0, 0], [0, np.nan]], "right is nan in row 1"),
        ([[-np.inf, 0], [0, 0]], "left is -inf in row 0"),
        ([0.5, 0.5], r"Give \(2, 2\).*left, right"),
        ([[0.5], [0.5]], r"shape \(2, 1\)"),
        ([[0.5, 0.5]], r"shape \(1, 2\)"),
    ],
)
def test_a_bad_command_is_refused_and_moves_nothing(physics, commands, message):
    plant = load_plant("mip-thesis")
    world = physics(plant, np.zeros((2, 7)), plant.nominal_parameters(2))
    with pytest.raises(InputError, match=message):
        world.step(commands)
    assert not world.state.any()


def test_starts_and_parameters_of_the_wrong_shape_are_refused():
    with pytest.raises(InputError, match="parameters have shape"):
        Simulator(TANK, CASES.starts, CASES.parameters[:1])
    with pytest.raises(InputError, match="states have shape"):
        Simulator(TANK, np.zeros((2, 3)), CASES.parameters)
