import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest

from doi_core import Policy
from doi_core.errors import InputError

STATES = np.array([[0.5, -0.3, 1.0, 0.1, 0, 0, 0], [0, 0.2, -2, 0, 0.3, 0.1, 0]])


def test_rows_are_independent_and_lambda_matters():
    policy = Policy.load("mip")
    both, memory = policy.step(STATES, policy.initial_memory(2), lam=[0.3, -1])
    alone, _ = pickle.loads(pickle.dumps(policy)).step(STATES[1:], policy.initial_memory(1), lam=-1)
    np.testing.assert_allclose(both[1:], alone, atol=1e-5)
    assert np.abs(both - policy.step(STATES, policy.initial_memory(2))[0]).max() > 1e-3
    assert np.abs(both - policy.step(STATES, memory, lam=[0.3, -1])[0]).max() > 1e-3


def test_commands_stay_in_range_for_wild_states():
    policy, wild = Policy.load("mip"), np.random.default_rng(0).normal(0, 100, (500, 7))
    commands, memory = policy.step(wild, policy.initial_memory(500))
    assert np.abs(commands).max() <= 1
    assert np.abs(memory).max() <= 1 + 1e-6


@pytest.mark.parametrize(
    ("states", "lam", "message"),
    [(STATES[:, :6], 0, "tilt_rate"), (STATES, 1.5, "from -1 to 1"), (STATES, np.nan, "nan")],
)
def test_bad_arguments(states, lam, message):
    policy = Policy.load("mip")
    with pytest.raises(InputError, match=message):
        policy.step(states, policy.initial_memory(2), lam)


def with_metadata(**metadata):
    model = onnx.load_from_string(Policy.load("mip").model)
    onnx.helper.set_model_props(model, metadata)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: Policy.load("mip").model[:20_000], "cut off"),
        (lambda: b"", "not an ONNX file"),
        (lambda: with_metadata(), "not one from `doi train`"),
        (lambda: with_metadata(doi_format="2"), "version 2.*Upgrade"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "p.onnx").write_bytes(content())
    with pytest.raises(InputError, match=message):
        Policy.load(tmp_path / "p.onnx")


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match="mip, mip-thesis"):
        Policy.load("mipp")


def test_a_policy_stored_in_format_1_still_runs():
    stored = Path(__file__).parent / "stored"
    policy = Policy.load(stored / "policy-v1.onnx")
    memory = policy.initial_memory(2)
    for expected in np.load(stored / "policy-v1-commands.npy"):
        commands, memory = policy.step(STATES, memory, lam=0.3)
        np.testing.assert_allclose(commands, expected, atol=1e-5)
