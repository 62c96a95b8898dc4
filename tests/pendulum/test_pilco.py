"""PILCO's model, particles and loop, against the true plant and against torch."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
import torch

from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_core.simulation.simulator import Simulator
from doi_core.variables import Command, State
from doi_train import pilco
from doi_train.evaluation.runs import run_cases
from doi_train.pilco import search
from doi_train.pilco.export import export
from doi_train.pilco.outline import Outline, Trial, transitions
from doi_train.pilco.particles import Particles
from doi_train.pilco.radial import RadialPolicy
from doi_train.pilco.selection import select
from doi_train.pilco.sparse_model import SparseModel
from doi_train.pilco.stepping import Stepper

PLANT = load_plant("pilco-cart-pole")
OUTLINE = Outline(PLANT)
BRIEF = replace(pilco.Settings.of(PLANT), updates=48)

# No angle, no parameter and two commands, with a cubic spring that no quadratic can express.
SLIDERS = Plant(
    name="sliders",
    dt=0.1,
    steps=30,
    substeps=2,
    states=(State("a", "m"), State("b", "m")),
    commands=(Command("push", "N", -1, 3), Command("pull", "N", -2, 2)),
    parameters=(),
    dynamics=lambda x, u, p: [0.5 * x.a + u.push, x.a - 0.3 * x.b**3 + u.pull],
    cost=lambda x, u, k: x.a**2 + x.b**2,
    starts=lambda rng, n: rng.normal([0.8, -1.0], 0.1, (n, 2)),
    failed=lambda x: ca.fabs(x.a) > 4,
)


def random_trials(count, seed):
    rng = np.random.default_rng(seed)
    simulator = Simulator(PLANT, PLANT.starts(rng, count), PLANT.nominal_parameters(count), seed)
    actions, states = rng.uniform(-1, 1, (count, PLANT.steps, 1)), [simulator.measured]
    for step in range(PLANT.steps):
        simulator.step(10 * actions[:, step])
        states.append(simulator.measured)
    return list(map(Trial, np.stack(states, axis=1), actions))


def final_states(plant, policy, count=100):
    cases = Cases.validation(plant, np.random.default_rng(99), count)
    return run_cases(plant, policy, cases, keep=count).states[:, -round(1 / plant.dt) - 1 :]


@pytest.fixture(scope="module")
def model():
    return SparseModel.fit(OUTLINE, random_trials(4, seed=0))


def test_selection_finds_the_true_columns_and_their_posterior():
    rng = np.random.default_rng(0)
    design = torch.tensor(rng.normal(0, 1, (300, 80)))
    noise = torch.tensor(rng.uniform(0.001, 0.01, 80))
    targets = design[7] - 0.5 * design[120] + noise.sqrt() * torch.tensor(rng.normal(0, 1, 80))
    found = select(design, targets, noise, torch.full((300,), 5.0).double(), [3, 4])
    assert sorted(found.chosen) == [7, 120]
    used = design[found.chosen]
    covariance = torch.linalg.inv(used / noise @ used.T + torch.eye(2))
    np.testing.assert_allclose(found.root @ found.root.T, covariance, atol=1e-12)
    np.testing.assert_allclose(found.mean, covariance @ used @ (targets / noise))


def test_the_model_recovers_the_hidden_equations_and_the_noise(model):
    before, actions, _ = (part.numpy() for part in transitions(random_trials(3, seed=1)))
    true = PLANT.step(before.T, 10 * actions.T, PLANT.nominal_parameters().T).full().T
    errors = Stepper(model)(before, actions[:, None])[:, 1] - true
    assert (errors.std(axis=0) < 0.03 * (true - before).std(axis=0)).all()
    np.testing.assert_allclose(model.sensor_noise[:2], 0.01, rtol=0.25)
    assert not model.process_noise[:2].any()


def test_feedback_on_sensor_noise_does_not_mislead_the_model():
    """A fit that takes the steps as independent credits the command with that noise."""
    plant, rng, trials = replace(PLANT, dt=0.02), np.random.default_rng(0), []
    nominal = plant.nominal_parameters(6)
    gain = np.array([[2.0], [10.0], [1.0], [1.0]])
    for spread, steps in ((1, 60), (0, 250)):  # random commands anywhere, then balancing
        simulator = Simulator(plant, rng.normal(0, spread, (6, 4)), nominal)
        states, actions = [simulator.measured], []
        for _ in range(steps):
            actions.append(rng.uniform(-1, 1, (6, 1)) if spread else np.tanh(states[-1] @ gain))
            simulator.step(10 * actions[-1])
            states.append(simulator.measured)
        trials += map(Trial, np.stack(states, 1), np.stack(actions, 1))
    assert np.abs(states).max() < 1
    near, actions = rng.normal(0, 0.03, (200, 4)), rng.normal(0, 0.1, (200, 1))
    true = plant.step(near.T, 10 * actions.T, nominal[0]).full().T
    errors = Stepper(SparseModel.fit(Outline(plant), trials))(near, actions[:, None])[:, 1] - true
    assert (errors.std(axis=0) < 0.1 * (true - near).std(axis=0)).all()


def test_compiled_steps_equal_those_in_torch(model):
    before, actions, _ = transitions(random_trials(1, seed=2))
    compiled = Stepper(model)(before.numpy(), actions.numpy()[:, None])[:, 1]
    np.testing.assert_allclose(compiled, model.path(before, actions)[-1], atol=1e-9)


def test_particles_give_the_cost_and_gradient_of_a_rollout_in_torch(model):
    outline, rng = Outline(replace(PLANT, steps=6)), np.random.default_rng(0)
    sure = [replace(posterior, root=0 * posterior.root) for posterior in model.posteriors]
    exact = SparseModel(model.basis, sure, np.zeros(4), np.zeros(4))
    starts = rng.normal(0, 0.1, (32, 4))
    policy = RadialPolicy.random(outline, starts, rng)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model.basis, "outline", outline)
        cost = Particles(exact, rng).cost(policy, starts)

    x, expected = torch.tensor(starts), 0
    for _ in range(outline.steps):
        action = policy(outline.features(x)).double()
        reward = (1 - outline.cost(x)) * (1 - 0.3 * action[:, 0] ** 2)
        expected = expected + (1 - reward + 1e-4 * action[:, 0].atanh() ** 2).mean() / outline.steps
        x = exact.path(x, action)[-1]
    assert cost.item() == pytest.approx(expected.item(), rel=1e-4)
    gradients = (torch.autograd.grad(value, policy.tensors) for value in (cost, expected))
    for compiled, reference in zip(*gradients, strict=True):
        assert (compiled - reference).norm() < 1e-3 * reference.norm()


def test_the_saturating_cost_is_the_plants_own():
    for name in ("pilco-cart-pole", "pilco-double-pendulum"):
        plant = load_plant(name)
        states = np.random.default_rng(0).normal(0, 0.3, (50, len(plant.states)))
        own = plant.nominal_cost(states.T, 0, []).full().ravel()
        np.testing.assert_allclose(Outline(plant).cost(torch.tensor(states)), own)


def test_the_file_equals_the_policy_and_reads_no_unobserved_state():
    plant = replace(SLIDERS, states=(State("a", "m", 2.0), State("b", "m", observed=False)))
    outline, rng = Outline(plant), np.random.default_rng(0)
    states = rng.normal(0, 1, (20, 2))
    policy = RadialPolicy.random(outline, states, rng)
    expected = [1, 0] + 2 * policy(outline.features(torch.tensor(states))).detach().numpy()
    exported = export(plant, policy)
    states[:, 1] = np.nan
    commands, _ = exported.step(states, exported.initial_memory(20))
    np.testing.assert_allclose(commands, expected, atol=1e-5)


def test_it_swings_the_cart_pole_up(tmp_path):
    pilco.train(PLANT, tmp_path, trials=3, settings=replace(BRIEF, updates=1200))
    angles = final_states(PLANT, Policy.load(tmp_path / "policy.onnx"))[..., 1]
    assert (np.cos(angles) > np.cos(0.2)).all(axis=1).mean() > 0.7


@pytest.mark.parametrize("variant", search.VARIANTS)
def test_it_learns_another_plant(tmp_path, variant):
    settings = pilco.Settings(bases=8, updates=400)
    policy = pilco.train(SLIDERS, tmp_path, trials=2, variant=variant, settings=settings)
    assert np.abs(final_states(SLIDERS, policy)).mean() < 0.15


def test_a_stopped_run_resumes_to_the_same_policy(tmp_path, capsys):
    whole = pilco.train(PLANT, tmp_path / "whole", trials=2, settings=BRIEF)
    pilco.train(PLANT, tmp_path / "parts", trials=1, settings=BRIEF)
    capsys.readouterr()
    assert pilco.train(PLANT, tmp_path / "parts", trials=2, settings=BRIEF).model == whole.model
    first, second = capsys.readouterr().err.strip().splitlines()[:2]
    assert "already done" in first
    assert "already done" not in second


def test_it_keeps_within_its_experience(tmp_path):
    pilco.train(SLIDERS, tmp_path, settings=pilco.Settings(bases=4, updates=24, experience=7))
    steps = [len(np.load(path)["arr_1"]) for path in tmp_path.glob("stages/*.npz")]
    assert 7 - 3 < 0.1 * sum(steps) <= 7


def test_an_unknown_variant_is_refused(tmp_path):
    with pytest.raises(InputError, match="fast or classic"):
        pilco.train(PLANT, tmp_path, variant="slow")


@pytest.mark.parametrize(
    ("presets", "message"),
    [({"basis": 5}, "'basis'. Use: bases"), ({"distance": ({"angle1": 1},)}, "sin angle1")],
)
def test_a_slip_in_the_presets_is_named(presets, message, tmp_path):
    plant = replace(load_plant("pilco-cart-pole"), presets={"pilco": presets})
    with pytest.raises(InputError, match=message):
        pilco.train(plant, tmp_path)
