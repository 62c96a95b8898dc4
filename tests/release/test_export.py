"""The exported C against onnxruntime, and its guards."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from compiled_policy import STRICT, CompiledPolicy

from doi_core import Command, InputError, Policy, State, load_plant
from doi_core.policy import shipped_policies
from doi_core.simulation.simulator import Simulator
from doi_core.variables import sample
from doi_train.c_export.source import c_source
from doi_train.network.export import Graph, export, finish
from doi_train.network.model import Architecture, Network
from doi_train.pilco.export import export as export_pilco
from doi_train.pilco.outline import Outline
from doi_train.pilco.radial import RadialPolicy
from doi_train.swing_up.tracking import time_varying_lqr
from doi_train.swing_up.trajectory import Trajectory

STEPS = 1000
STATE = [0.3, -0.2, 0.5, 0.02, 0, 0, 0]


def differences(policy, plant, folder, own_memory=True):
    """Over a closed loop with new starts and knobs on the way. The C keeps its own memory, or
    starts each step from onnxruntime's."""
    rng, compiled = np.random.default_rng(0), CompiledPolicy(policy, folder)
    simulator = Simulator(plant, plant.sample_starts(rng, 1), plant.sample_parameters(rng, 1))
    memory, expected, found = policy.initial_memory(), [], []
    for step in range(STEPS):
        if step % 250 == 0:
            simulator.state, knobs = plant.sample_starts(rng, 1), sample(plant.knobs, rng, 1)
        if not own_memory:
            compiled.memory[: memory.size] = memory[0]
        commands, memory = policy.run(simulator.measured, memory, knobs)
        good, command = compiled.step(simulator.measured[0], knobs[0])
        assert good
        expected.append([*commands[0], *memory[0]])
        found.append([*command, *compiled.memory[: memory.size]])
        simulator.step(commands)
    assert np.std(expected, axis=0)[0] > 1e-3
    return (np.abs(np.subtract(found, expected)) / np.maximum(1, np.abs(expected).max(0))).max(1)


def policy_of(graph, plant="mip-thesis", **changes):
    plant = replace(load_plant(plant), **changes)
    return finish(graph, plant, {"state": len(plant.states)}, 0, "", 0)


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policies_match_onnx_over_1000_steps(name, tmp_path):
    """Remembered commands can amplify rounding for a while, by an amount that depends on the
    processor."""
    policy, plant = Policy.load(name), load_plant(name)
    assert differences(policy, plant, tmp_path, own_memory=False).max() < 5e-6
    found = differences(policy, plant, tmp_path)
    assert np.median(found) < 2e-6 and found.max() < 1e-3


def test_a_policy_without_memory_matches(tmp_path):
    plant = load_plant("mip-thesis")
    network = Network.random(Architecture.static(plant), np.random.default_rng(0))
    assert differences(export(network), plant, tmp_path).max() < 1e-5


def test_a_pilco_policy_matches(tmp_path):
    plant, rng = load_plant("pilco-cart-pole"), np.random.default_rng(0)
    radial = RadialPolicy.random(Outline(plant), plant.sample_starts(rng, 20), rng)
    assert differences(export_pilco(plant, radial), plant, tmp_path).max() < 1e-5


def test_a_trajectory_tracker_matches(tmp_path):
    plant, rng = load_plant("double-pendulum"), np.random.default_rng(0)
    wander = Trajectory(rng.normal(0, 0.01, (31, 6)), rng.normal(0, 1, (30, 1)), 0.0)
    assert differences(time_varying_lqr(plant, wander), plant, tmp_path).max() < 1e-4


def test_every_operation_of_features_matches(tmp_path):
    graph = Graph()
    a, b = graph.columns("state", 0, 1), graph.columns("state", 1, 2)
    binary = {"add", "sub", "mul", "div", "pow", "constpow", "fmin", "fmax"}
    results = [op(a, b) if name in binary else op(a) for name, op in graph.operations().items()]
    graph.node("Concat", *results, axis=1, name="command")
    commands = tuple(Command(name, "") for name in graph.operations())
    policy = policy_of(graph, commands=commands, knobs=(), mirrors=())
    compiled, refused = CompiledPolicy(policy, tmp_path), 0
    for state in np.random.default_rng(0).uniform(-0.2, 1, (200, 7)):
        [expected], _ = policy.step([state], policy.initial_memory())
        good, found = compiled.step(state)
        assert good == np.isfinite(expected).all()
        np.testing.assert_allclose(found, expected if good else 0, rtol=1e-5, atol=1e-6)
        refused += not good
    assert 0 < refused < 100


@pytest.mark.parametrize("flags", [["-O1"], ["-O2", "-ffast-math"]], ids=" ".join)
def test_nothing_that_is_not_finite_reaches_the_motors(tmp_path, flags):
    compiled = CompiledPolicy(Policy.load("mip"), tmp_path, flags)
    good, command = compiled.step(STATE)
    assert good and command.all()
    before = compiled.memory.copy()
    overflowing = [3e38, -3e38, 0.5, 0, 0, 0, 0, 0]  # finite, but NaN inside the graph
    inputs = [
        np.where(np.arange(8) == k, bad, [*STATE, 0])
        for k in range(8)
        for bad in (np.nan, np.inf, -np.inf)
    ]
    for given in [*inputs, overflowing]:
        good, command = compiled.step(given[:7], given[7:])
        assert (good, command.tolist()) == (False, [0, 0])
        np.testing.assert_array_equal(compiled.memory, before)
    assert compiled.step(STATE)[0]
    compiled.memory[3] = np.inf
    assert not compiled.step(STATE)[0]


def test_knobs_are_nominal_if_absent_and_clamped_if_beyond(tmp_path):
    compiled = CompiledPolicy(Policy.load("mip"), tmp_path)

    def first(knobs):
        compiled.memory[:] = 0
        return compiled.step(np.multiply(STATE, 0.1), knobs)[1].tolist()

    assert first(None) == first([0]) != first([1]) == first([50])


def test_names_from_a_policy_file_stay_text(tmp_path):
    names = ["x", "X", "θ", "ω", "a-b", "int", "q"]
    states = tuple(State(name, "N*/m\\\n#error ??/") for name in names)
    graph = Graph()
    graph.node("Tanh", graph.columns("state", 0, 2), name="command")
    policy = policy_of(graph, name="2 wheels */\n#error", states=states, mirrors=(), pose=None)
    _, code = c_source(policy).write(tmp_path)
    for language in (["cc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]):
        subprocess.run([*language, *STRICT, "-fsyntax-only", code], check=True)


@pytest.mark.parametrize(
    ("operator", "constants", "attributes", "message"),
    [
        ("Softmax", [], {}, "operator Softmax"),
        ("Gemm", [np.eye(2), np.ones(2)], {"transB": 1, "alpha": 2.0}, "operator Gemm"),
        ("Clip", [0], {}, "operator Clip"),
        ("Add", [[0, np.nan]], {}, "constant nan"),
    ],
)
def test_other_graphs_are_refused(operator, constants, attributes, message):
    graph = Graph()
    inputs = graph.columns("state", 0, 2), *map(graph.constant, constants)
    graph.node(operator, *inputs, name="command", **attributes)
    with pytest.raises(InputError, match=message):
        c_source(policy_of(graph))


def test_an_oracle_is_refused():
    oracle = Network.random(Architecture.oracle(load_plant("mip-thesis")), np.random.default_rng(0))
    with pytest.raises(InputError, match="oracle.*policy.onnx"):
        c_source(export(oracle))
