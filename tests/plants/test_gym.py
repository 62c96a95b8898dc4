from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from doi_core import InputError, Policy, load_plant
from doi_core.cases import Cases
from doi_core.gym import PlantEnv, PlantVectorEnv
from doi_core.plants import SHIPPED
from doi_train.evaluation.runs import run_cases

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = [EXAMPLES / "cart_pole.py", EXAMPLES / "quadrotor.py", EXAMPLES / "robots/small.yaml"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plant", [*SHIPPED, *FILES], ids=lambda plant: Path(plant).stem)
def test_gymnasiums_checker_has_nothing_to_say(plant):
    check_env(gymnasium.make("doi/Plant-v0", plant=plant).unwrapped)
    many = gymnasium.make_vec("doi/Plant-v0", 5, plant=plant)
    assert isinstance(many, PlantVectorEnv)
    assert many.reset(seed=1)[0] in many.observation_space
    assert many.step(many.action_space.sample())[0] in many.observation_space


def test_the_return_is_minus_the_cost_that_evaluation_reports():
    plant, policy = load_plant("crane"), Policy.load("crane")
    many = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec("doi/crane-v0", 9))
    observations, first = many.reset(seed=3)
    memory = policy.initial_memory(9)
    for step in range(1, 301):
        actions, memory = policy.step(observations, memory)
        observations, _, terminated, truncated, info = many.step(actions)
        assert not terminated.any()
        assert (truncated == (step == 300)).all()
    cases = Cases(first["state"], first["parameters"], np.empty((9, 0)))
    assert -info["episode"]["r"] == pytest.approx(run_cases(plant, policy, cases).costs)


def test_one_copy_steps_as_gymnasiums_own_vector_of_one_does():
    path = EXAMPLES / "quadrotor.py"
    ours, theirs = PlantVectorEnv(path), gymnasium.vector.SyncVectorEnv([lambda: PlantEnv(path)])
    assert ours.reset(seed=5)[0] == pytest.approx(theirs.reset(seed=5)[0])
    assert ours.observation_space.shape == (1, 6)  # without the gust
    for _ in range(250):
        mine, reference = ours.step([[-1, -1]]), theirs.step(np.array([[-1, -1]]))
        assert all(np.array_equal(a, b) for a, b in zip(mine[:4], reference[:4], strict=True))
        if mine[2]:
            break
    assert mine[2] and mine[1] < -100 * 2.5**2  # it pays for lying on the ground
    after = ours.step([[0, 0]])
    assert (after[1], after[2], after[3]) == (0, False, False)
    assert after[4]["state"][0, 1] >= -1.5


def test_a_restart_forgets_the_commands_on_their_way_and_spares_other_copies():
    fixed = {"delay": 0.03, "push_rate": 0}
    many = PlantVectorEnv("double-pendulum", 2, fixed)
    many.reset(seed=0)
    before = many.step([[1], [1]])[4]["state"]
    start = many.reset(options={"reset_mask": np.array([True, False])})[1]["state"]
    assert np.array_equal(start[1], before[1])
    gained = many.step([[0], [0]])[4]["state"][:, 3] - start[:, 3]
    assert gained == pytest.approx([0, 20 * 0.01])


def test_bad_input_is_named():
    with pytest.raises(InputError, match="cable_length"):
        PlantEnv("crane", {"length": 1})
    env = PlantEnv("crane", {"cable_length": 2.0})
    assert env.reset()[1]["parameters"][0] == 2.0
    for action in ([np.nan], [0, 0]):
        with pytest.raises(InputError, match="voltage"):
            env.step(action)
