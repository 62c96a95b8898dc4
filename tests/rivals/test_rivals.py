"""On a plant whose optimum is known in closed form, every method must come close to it."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest

import doi_train
from doi_core import Command, InputError, Parameter, Plant, Policy, State, load_plant
from doi_core.cases import Cases
from doi_core.plant import Imperfections
from doi_train.evaluation.runs import run_cases
from doi_train.network.export import export
from doi_train.network.loops import Prices
from doi_train.network.model import Architecture, Network
from doi_train.rivals.epopt import advantages
from doi_train.rivals.mpc import Mpc
from doi_train.rivals.rollouts import Rollouts
from doi_train.training.episodes import Episodes
from doi_train.training.methods import METHODS, TAUGHT

SLIDER = Plant(
    name="slider",
    dt=0.2,
    steps=30,
    substeps=1,
    states=(State("position", "m"), State("speed", "m/s")),
    commands=(Command("force", "N", -4, 4),),
    parameters=(Parameter.around("mass", "kg", 1.0, 0.1),),
    dynamics=lambda x, u, p: [x.speed, u.force / p.mass],
    cost=lambda x, u, k: x.position**2 + x.speed**2 + u.force**2,
    starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)),
)
CASES = Cases.validation(SLIDER, np.random.default_rng(8), 64)


def riccati_costs(cases):
    costs = []
    for start, (mass,) in zip(cases.starts, cases.parameters, strict=True):
        a, b, value = np.array([[1, 0.2], [0, 1]]), np.array([[0.02], [0.2]]) / mass, np.eye(2)
        for _ in range(SLIDER.steps - 1):
            gain = b.T @ value @ a / (1 + b.T @ value @ b)
            value = np.eye(2) + a.T @ value @ (a - b @ gain)
        costs.append(start @ value @ start)
    return np.array(costs)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.mark.parametrize("method", METHODS)
def test_a_method_writes_a_policy_close_to_the_optimum(method, runs):
    folder = runs / ("taught" if method in TAUGHT else method)
    doi_train.train(SLIDER, folder, method=method, quick=True)
    costs = run_cases(SLIDER, Policy.load(folder / "policy.onnx"), CASES).costs
    assert 1 <= costs.sum() / riccati_costs(CASES).sum() < 1.2


@pytest.mark.parametrize("method", ["es", "cma-es", "epopt"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(method, runs, capsys):
    whole = doi_train.train(SLIDER, runs / method, method=method, quick=True)
    [last] = (runs / method).glob("stages/*-2.npz")
    last.unlink()
    capsys.readouterr()
    assert doi_train.train(SLIDER, runs / method, method=method, quick=True).model == whole.model
    assert capsys.readouterr().err.count("already done") == 1


def test_an_unknown_method_is_named(tmp_path):
    with pytest.raises(InputError, match="no method 'cma'.*cma-es"):
        doi_train.train(SLIDER, tmp_path, method="cma")


def test_each_network_of_a_population_costs_what_its_policy_file_does():
    plant, rng = replace(load_plant("crane"), steps=40), np.random.default_rng(0)
    shape = Architecture(plant, (16, 12), cells=4, history=1)
    networks = [Network.random(shape, rng) for _ in range(5)]
    episodes = Episodes(networks[0], 32, rng)
    population = [np.array(arrays) for arrays in zip(*(n.weights for n in networks), strict=True)]
    losses = Rollouts(shape).losses(population, episodes.arguments(Prices()))
    cases = Cases(episodes.carry[:, :4], episodes.parameters, episodes.knobs)
    for network, row in zip(networks, losses, strict=True):
        assert row == pytest.approx(run_cases(plant, export(network), cases).costs, rel=1e-4)
    assert not np.allclose(losses[0], losses[1], rtol=1e-4)


def test_exploration_noise_reaches_the_plant():
    rng, shape = np.random.default_rng(1), Architecture(SLIDER, (8,))
    network, noise = Network.random(shape, rng), rng.normal(0, 0.5, (48, 30, 1))
    episodes = Episodes(network, 48, rng)
    run = Rollouts(shape).record(network.weights, episodes.arguments(Prices()), noise)
    forces = 4 * np.clip(run.outputs + noise, -1, 1)[..., 0]
    gained = np.diff(run.carries[..., 1], axis=1)
    assert gained == pytest.approx(0.2 * forces / episodes.parameters, abs=1e-5)


def test_advantages_follow_their_definition():
    costs, values = np.random.default_rng(2).normal(size=(2, 3, 6))
    following = np.column_stack([values[:, 1:], np.zeros(3)])
    assert advantages(costs, values, 0.9, 0) == pytest.approx(costs + 0.9 * following - values)
    returns = np.column_stack([costs[:, t:] @ 0.9 ** np.arange(6 - t) for t in range(6)])
    assert advantages(costs, values, 0.9, 1) == pytest.approx(returns - values, abs=1e-6)


def test_mpc_is_optimal_where_its_model_is_right():
    cases = CASES.with_values(SLIDER, {"mass": 1.0})
    costs = run_cases(SLIDER, Mpc(SLIDER), cases).costs
    assert costs == pytest.approx(riccati_costs(cases), rel=0.01)


def test_mpc_predicts_over_a_delay():
    def two_steps_late(x, z, u, p, noise, integrate):
        return integrate(z[1]), ca.vertcat(u, z[0])

    late = Imperfections(2, two_steps_late, lambda x, z, p, noise: x, lambda p: 0.4)
    plant, cases = replace(SLIDER, imperfections=late), CASES[:8].with_values(SLIDER, {"mass": 1})
    delayed = run_cases(plant, Mpc(plant), cases, keep=8)
    prompt = run_cases(SLIDER, Mpc(SLIDER), replace(cases, starts=delayed.states[:, 2]), keep=8)
    assert delayed.states[:, 2:] == pytest.approx(prompt.states[:, :-2], abs=1e-6)
