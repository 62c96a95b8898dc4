"""What imitation and refinement learn from: labels, losses, gradients and the critic."""

from dataclasses import replace
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

import doi_train
from doi_core import Parameter, State
from doi_core.cases import Cases
from doi_core.plant import Imperfections
from doi_train import jobs
from doi_train.evaluation.runs import run_cases
from doi_train.network.critic import random_critic
from doi_train.network.export import export
from doi_train.network.loops import Prices, prices_for
from doi_train.network.model import Architecture, Network
from doi_train.network.optimiser import Optimiser
from doi_train.network.unroll import batch_size
from doi_train.training.episodes import Episodes
from doi_train.training.imitation import label


def random_network(shape):
    return Network.random(shape, np.random.default_rng(0))


def gradient_of(plant, prices=None, shape=Architecture.static):
    """One flat vector."""
    episodes = Episodes(random_network(shape(plant)), 16, np.random.default_rng(0))
    parts = episodes.unroll.gradient(*episodes.arguments(prices or Prices())).network
    return np.concatenate([part.ravel() for part in parts])


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_under_delay_a_label_is_for_the_state_that_the_command_will_meet(slider):
    def advance(x, z, u, p, noise, integrate):
        queue = ca.vertcat(u, z)
        return integrate(
            sum((ca.fabs(p.delay - 0.1 * k) < 0.05) * queue[k] for k in range(4))
        ), queue[:3]

    plant = replace(
        slider,
        parameters=(Parameter("delay", "s", 0.1, 0.0, 0.3),),
        imperfections=Imperfections(3, advance, lambda x, z, p, noise: x, lambda p: p.delay),
    )
    oracle, shape = export(random_network(Architecture.oracle(plant))), Architecture.student(plant)
    episodes = Episodes(random_network(shape), 16, np.random.default_rng(0))
    episodes.parameters[:, 0] = 0.1 * (delays := np.arange(16) % 4)
    carries = episodes.unroll.run(*episodes.arguments(Prices()), keep_all=True)[1]
    labelled = label(episodes, carries, shape.memory_size, oracle)[1]
    for states, row, delay in zip(carries[:, :, :2], labelled, delays, strict=True):
        measured, _, applied, wanted, _ = row[:30].T
        met = states[delay : delay + 31]
        np.testing.assert_allclose(measured, states[:30, 0])
        np.testing.assert_allclose(np.diff(met[:, 1]), 0.1 * 2 * applied, atol=1e-6)  # acts there
        asked = oracle.run(met[:30], np.empty(0), np.empty((30, 0)), np.zeros((30, 1)))[0]
        np.testing.assert_allclose(2 * wanted, asked[:, 0], atol=1e-6)


def test_the_loss_is_the_stage_cost_with_parameters_and_last_command(slider):
    plant = replace(
        slider,
        commands=(replace(slider.commands[0], low=-1, high=3),),
        parameters=(Parameter("price", "", 2, 1, 3),),
        cost=lambda x, u, k, p, last: x.position**2 + p.price * (u.force - last.force) ** 2,
    )
    network = random_network(Architecture.student(plant))
    episodes = Episodes(network, 16, np.random.default_rng(0))
    cases = Cases(episodes.carry[:, :2], episodes.parameters, episodes.knobs)
    losses = episodes.unroll.run(*episodes.arguments(Prices()))[0]
    np.testing.assert_allclose(losses, run_cases(plant, export(network), cases).costs, rtol=1e-4)


def test_rounding_and_wrapping_leave_the_gradient_as_it_is(slider):
    def rounded(value):
        return ca.floor(1000 * value + 0.5) / 1000

    def measure(x, z, p, noise):
        wrapped = x.speed - 100 * ca.floor(x.speed / 100 + 0.5)
        return SimpleNamespace(position=rounded(x.position), speed=wrapped)

    def advance(x, z, u, p, noise, integrate):
        return integrate(rounded(u)), z

    coarse = replace(slider, imperfections=Imperfections(0, advance, measure, lambda p: 0))
    exact = gradient_of(slider)
    np.testing.assert_allclose(gradient_of(coarse), exact, atol=0.01 * np.abs(exact).max())


def test_a_tiny_hidden_state_does_not_shorten_the_gradient(slider):
    def gradient(unit):
        def advance(x, z, u, p, noise, integrate):
            return integrate(z / unit), u * unit

        delayed = Imperfections(1, advance, lambda x, z, p, noise: x, lambda p: 0.1)
        return gradient_of(replace(slider, imperfections=delayed), prices_for(slider))

    np.testing.assert_allclose(gradient(1e-4), gradient(1), rtol=1e-3, atol=1e-3)


def test_a_limited_gradient_still_sees_what_comes_late(slider):
    """Effort costs at once and pays off later. A short-sighted gradient would only save it."""
    plant = replace(
        slider,
        commands=(replace(slider.commands[0], low=-0.5, high=1.5),),
        states=(*slider.states, State("time", "s")),
        dynamics=lambda x, u, p: [x.speed, u.force * (x.time < 0.5), 1],
        cost=lambda x, u, k: x.position**2 + 10 * u.force**2 * (x.time < 0.5),
        starts=lambda rng, n: np.tile([-10.0, 0, 0], (n, 1)),
    )
    exact, limited = gradient_of(plant), gradient_of(plant, Prices(steepest=1))
    assert np.linalg.norm(limited) < 0.2 * np.linalg.norm(exact)
    assert cosine(limited, exact) > 0.95


def test_the_critic_sees_a_jump_that_the_exact_gradient_misses(slider):
    plant = replace(
        slider,
        cost=lambda x, u, k: 1.0 * (x.position > 0),
        starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)) * [1, 0.2],
    )
    assert not gradient_of(plant).any()
    network, rng = random_network(Architecture.static(plant)), np.random.default_rng(0)
    critic = random_critic(plant, rng)
    episodes, optimiser = (
        Episodes(network, 64, rng, critic=critic),
        Optimiser(critic, (1e-2, 0), 100),
    )
    for _ in range(100):
        episodes.renew()
        arguments = episodes.arguments(Prices())
        optimiser.step((gradient := episodes.unroll.gradient(*arguments)).critic)
    for weight, slope in zip(network.weights, gradient.network, strict=True):
        weight -= 0.01 * slope / np.linalg.norm(slope)
    assert episodes.unroll.run(*arguments)[0].mean() < 0.9 * gradient.losses.mean()


@pytest.mark.parametrize("workers", [3, 16])
def test_the_gradient_does_not_depend_on_the_number_of_workers(slider, monkeypatch, workers):
    network, gradients = random_network(Architecture.student(slider)), []
    for count in (1, workers):
        monkeypatch.setattr(jobs, "CORES", count)
        rng = np.random.default_rng(0)
        episodes = Episodes(network, 160, rng, critic=random_critic(slider, rng))
        found = episodes.unroll.gradient(*episodes.arguments(prices_for(slider)))
        gradients.append([found.losses, found.carries, *found.network, *found.critic])
    assert batch_size() % (16 * workers) == 0  # so each has the same work
    for alone, shared in zip(*gradients, strict=True):
        np.testing.assert_allclose(shared, alone, atol=1e-5 * np.abs(alone).max())


def test_many_workers_and_odd_amounts_train_a_good_policy(slider, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "CORES", 9)
    settings = replace(
        doi_train.Settings.quick(), rounds=[[np.int64(17), 1]], validation_episodes=100
    )
    policy = doi_train.train(slider, tmp_path, settings=settings)
    assert doi_train.evaluate(slider, policy)["arrived"] > 0.95


def test_a_run_with_the_least_amounts_ends_in_a_verdict(slider, tmp_path, capsys):
    nothing = dict.fromkeys(["fit_updates", "oracle_refinements", "epochs", "refinements"], 0)
    settings = doi_train.Settings(
        rounds=((1, 1),), validation_episodes=1, extra_rounds=0, **nothing
    )
    doi_train.train(slider, tmp_path, settings=settings)
    assert "even the oracle" in " ".join(capsys.readouterr().err.split())
