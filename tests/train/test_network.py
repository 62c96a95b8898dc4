"""Compiled gradients against finite differences and torch, and the ONNX file against training."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from doi_core.compiled import to_lanes
from doi_core.plants import load_plant
from doi_core.simulation.simulator import Simulator
from doi_train.network.export import export
from doi_train.network.loops import Prices, huber, replay
from doi_train.network.model import Architecture, Network, rates_of_positions
from doi_train.network.unroll import Unroll
from doi_train.training.episodes import Episodes


def test_replay_gradient_matches_torch(thesis):
    shape, rng = Architecture(thesis, (37, 20), cells=5, history=2), np.random.default_rng(0)
    network = Network.random(shape, rng)
    given, constant = rng.uniform(0, 1, (32, 12, 12)), rng.uniform(0, 1, (32, 4))
    memory = rng.uniform(-1, 1, (32, shape.memory_size))
    unroll = Unroll(replay(shape), network.weights, 12)
    losses, _, gradient, _ = unroll.gradient(memory, to_lanes(given, np.float32), constant)

    weights = [torch.tensor(w, dtype=torch.float64, requires_grad=True) for w in network.weights]
    memory, total = torch.tensor(memory), 0
    for step in given.swapaxes(0, 1):
        features = shape.features(step[:, :7].T, constant[:, 3:].T, constant[:, :3].T).full().T
        _, applied, label, weight = torch.tensor(step).split([7, 2, 2, 1], dim=1)
        value = torch.cat([torch.tensor(features), memory], dim=1)
        for k in (0, 2, 4):
            value = (value.tanh() if k else value) @ weights[k].T + weights[k + 1]
        total = total + weight[:, 0] * huber((value[:, :2] - label).square().sum(dim=1))
        cells = memory[:, :5] + torch.tensor(shape.rates) * (value[:, 2:].tanh() - memory[:, :5])
        memory = torch.cat([cells, applied, memory[:, 5:7]], dim=1)
    np.testing.assert_allclose(losses, total.detach(), rtol=1e-4)
    for ours, theirs in zip(gradient, torch.autograd.grad(total.mean(), weights), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * float(theirs.abs().max()))


@pytest.mark.parametrize("name", ["mip-thesis", "mip"])
def test_closed_loop_gradient_matches_finite_differences(name):
    plant, rng = replace(load_plant(name), steps=15), np.random.default_rng(0)
    network = Network.random(Architecture.student(plant), rng)
    episodes = Episodes(network, 64, rng)
    if plant.imperfections:  # rounding is left out of the gradient on purpose
        smooth = dict.fromkeys(["pwm_step", "encoder_step", "gyro_step", "dead_band"], 0)
        episodes.parameters = plant.with_values(episodes.parameters, smooth)
    arguments = episodes.arguments(Prices(parking=1, roughness=1))
    for weight, slope in zip(network.weights, episodes.unroll.gradient(*arguments)[2], strict=True):
        step, losses = np.float32(3e-3) * slope / np.linalg.norm(slope), []
        for change in (step, -2 * step, step):
            weight += change
            losses.append(episodes.unroll.run(*arguments)[0].mean())
        assert (losses[0] - losses[1]) / 2 == pytest.approx((slope * step).sum(), rel=0.01)


def test_the_onnx_file_repeats_the_training_loop_over_a_sequence():
    plant, rng = load_plant("mip"), np.random.default_rng(0)
    network = Network.random(Architecture.student(plant), rng)
    episodes = Episodes(network, 16, rng)
    carries = episodes.unroll.run(*episodes.arguments(Prices()), keep_all=True)[1]
    policy, first = export(network), plant.world.size1_in(0)
    memory = policy.initial_memory(16)
    for carry in carries.swapaxes(0, 1)[1:]:
        expected_memory, measured, expected = np.hsplit(carry[:, first:], [-9, -2])
        commands, memory = policy.step(measured, memory, episodes.knobs[:, 0])
        np.testing.assert_allclose(commands, expected, atol=1e-4)
        np.testing.assert_allclose(memory, expected_memory, atol=1e-4)


def test_a_network_on_differences_sees_the_rates_that_the_positions_show():
    plant, rng = load_plant("acrobot"), np.random.default_rng(0)
    plain = Network.random(Architecture(plant, (16,), cells=3, history=2), rng)
    shape = replace(plain.architecture, differences=rates_of_positions(plant))
    policies = export(plain), export(replace(plain, architecture=shape))
    state, memories = np.array([[0.3, -0.2, 2, -3]]), [p.initial_memory(1) for p in policies]
    for step in range(4):
        misread = state + np.array([2 * np.pi * step, 0, 50 * step, -9 * step])
        expected, memories[0] = policies[0].step(state, memories[0])
        commands, memories[1] = policies[1].step(misread, memories[1])
        np.testing.assert_allclose(commands, expected, atol=1e-3)
        state[:, :2] += plant.dt * state[:, 2:]


def test_a_student_that_inherits_acts_as_the_oracle_does_on_the_nominal_plant():
    plant, rng = load_plant("acrobot").hardened, np.random.default_rng(0)
    oracle = Network.random(Architecture.oracle(plant), rng)
    student = export(oracle.as_student(Architecture.student(plant), rng))
    states, memory = (
        plant.sample_starts(rng, 8),
        rng.uniform(-1, 1, student.initial_memory(8).shape),
    )
    told = np.empty(0), np.empty((8, 0)), plant.nominal_parameters(8)
    expected = export(oracle).run(states, *told)[0]
    np.testing.assert_allclose(student.step(states, memory.astype("f4"))[0], expected, atol=1e-5)


def test_training_and_the_simulator_step_alike(thesis):
    rng = np.random.default_rng(0)
    episodes = Episodes(Network.random(Architecture.oracle(thesis), rng), 16, rng)
    carries = episodes.unroll.run(*episodes.arguments(Prices()), keep_all=True)[1]
    simulator = Simulator(thesis, carries[:, 0, :7], episodes.parameters)
    for t in range(1, 10):
        simulator.step(carries[:, t, -2:])
    np.testing.assert_allclose(simulator.state, carries[:, 9, :7], atol=1e-4)
