"""`doi train` as a real process, and the rules of its stages."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_train.cli import main
from doi_train.evaluation.runs import run_cases
from doi_train.network.model import Architecture
from doi_train.solver import Problem, solve
from doi_train.training.oracle import Labels
from doi_train.training.pipeline import Candidate, Trainer
from doi_train.training.run_folder import Record, RunFolder, open_run
from doi_train.training.settings import Settings

QUICK = ["train", "mip-thesis", "--quick", "--out"]


def start(folder):
    # A shell's background job inherits "ignore Ctrl-C".
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    code += "import sys; from doi_train.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *QUICK, folder]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert main([*QUICK, str(folder)]) == 0
    return folder


def test_a_quick_run_learns_to_balance(finished, thesis, cases):
    policy = Policy.load(finished / "policy.onnx")
    outcomes = run_cases(thesis, policy, cases)
    assert outcomes.failed.mean() < 0.05
    assert np.median(outcomes.costs / cases.best_costs) < 3
    assert policy.info.command_line == "doi train mip-thesis --method doi --quick"
    assert policy.info.weights <= 20_000
    assert Policy.load(finished / "oracle.onnx").is_oracle


def test_a_run_stopped_and_killed_resumes_to_the_same_policy(finished, tmp_path, capsys):
    for stage, how in (("solve-1", signal.SIGINT), ("tune-1", signal.SIGKILL)):
        with start(tmp_path) as run:
            assert any(stage + ":" in line for line in run.stdout)
            run.send_signal(how)
            rest = run.stdout.read()
        assert "Traceback" not in rest
        assert how != signal.SIGINT or (run.returncode == 130 and "same command" in rest)
    assert not (tmp_path / "policy.onnx").exists()
    assert main([*QUICK, str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert "tune-1: already done" in printed.err
    assert "total" in printed.out
    assert (tmp_path / "policy.onnx").read_bytes() == (finished / "policy.onnx").read_bytes()


def run_stages(folder, inputs="plant", settings=(1, 1)):
    """The names of the stages that were computed."""
    done = []
    with open_run(folder, inputs, 0) as run:
        for name, setting in zip("ab", settings, strict=True):
            run.stage(name, setting, 1, lambda *_, name=name: done.append(name) or [np.ones(2)])
    return "".join(done)


def test_stages_are_recomputed_when_their_inputs_change(tmp_path):
    assert [run_stages(tmp_path), run_stages(tmp_path)] == ["ab", ""]
    assert run_stages(tmp_path, settings=(1, 2)) == "b"
    assert run_stages(tmp_path, settings=(2, 2)) == "ab"
    assert run_stages(tmp_path, "another plant") == "ab"
    (tmp_path / "stages" / "b.npz").write_bytes((tmp_path / "stages" / "b.npz").read_bytes()[:99])
    assert run_stages(tmp_path, "another plant") == "b"


def test_a_run_stored_in_format_1_resumes_and_a_newer_one_is_left_alone(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored" / "run-v1", tmp_path, dirs_exist_ok=True)
    assert run_stages(tmp_path) == ""
    np.savez(tmp_path / "stages" / "a.npz", header=json.dumps({"version": 2}))
    with pytest.raises(InputError, match="version 2"):
        run_stages(tmp_path)


def test_an_earlier_policy_is_not_lost(tmp_path):
    with open_run(tmp_path, "", 0) as run:
        for name in ("mip", "mip-thesis", "mip-thesis"):
            run.save(Policy.load(name))
    assert sorted(Policy.load(p).info.plant for p in tmp_path.glob("*.onnx")) == [
        "mip",
        "mip-thesis",
    ]


def test_two_runs_cannot_share_a_folder(tmp_path):
    with open_run(tmp_path, "", 0), start(tmp_path) as second:
        assert "Another run" in second.stdout.read()
    assert second.returncode == 2


def test_a_stage_that_makes_the_policy_worse_is_not_kept(finished, thesis, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    with open_run(tmp_path, thesis.fingerprint, 0) as run:
        oracle = Trainer(thesis, run, Settings.quick()).oracle()
        reckless = replace(Settings.quick(), refinements=60, refine_rate=30.0)
        assert Trainer(thesis, run, reckless).refined(oracle) is oracle
    assert "not kept" in run.records[-1].note
    assert oracle.network.architecture.sizes == Architecture.oracle(thesis).sizes


def test_extra_rounds_are_only_for_an_oracle_far_from_the_optimum(tmp_path):
    crane, stages = load_plant("crane"), {}
    for name, updates in (("poor", 1), ("good", 400)):
        settings = Settings(((32, 2),), None, updates, 0, validation_episodes=16, extra_rounds=1)
        with open_run(tmp_path / name, "", 0) as run:
            trainer = Trainer(
                replace(crane, starts=small_swings, validation_starts=None), run, settings
            )
            trainer.oracle()
        stages[name] = [record.stage for record in run.records]
    assert stages["good"] == ["solve-1", "fit-1", "check-1"]
    assert stages["poor"] == [*stages["good"], "solve-2", "fit-2"]


@pytest.mark.parametrize(
    ("costs", "stages", "kept"),
    [
        ([20, 12, 11], ["doi", "refine-1", "refine-2"], 11),
        (
            [20, 15, 30, 12, 11],
            ["doi", "refine-1", "doi-try2", "refine-1-try2", "refine-2-try2"],
            11,
        ),
        ([20, 15, 30, 16, 17], ["doi", "refine-1", "doi-try2", "refine-1-try2", "refine-2"], 15),
    ],
)
def test_a_student_far_from_its_oracle_begins_anew(
    thesis, tmp_path, monkeypatch, costs, stages, kept
):
    made = []

    def stage(self, name, amount, train, like, *settings):
        cost = costs[len(made)]
        made.append(Candidate(like.copy(), Record(name, cost=cost, score=cost)))
        return made[-1]

    trainer = Trainer(thesis, RunFolder(tmp_path, "", 0), Settings(refinements=4000, attempts=2))
    teacher = Candidate(trainer.random(Architecture.oracle(thesis)), Record("", cost=10))
    monkeypatch.setattr(Trainer, "oracle", lambda self: teacher)
    monkeypatch.setattr(Trainer, "network_stage", stage)
    assert trainer.doi() is made[costs.index(kept)].network
    assert [candidate.record.stage for candidate in made] == stages


def small_swings(rng, n):
    return rng.uniform(-0.5, 0.5, (n, 4))


def test_failed_solves_never_become_labels(thesis, cases):
    fallen = Cases(
        cases.starts[:2] + [[0] * 7, [0, 0, 0, 2, 0, 0, 0]], cases.parameters[:2], cases.knobs[:2]
    )
    found = solve(Problem(thesis), fallen, Policy.load("mip-thesis"), retries=0)
    assert found.converged.tolist() == [True, False]
    labels = Labels.of(fallen, found, np.random.default_rng(0))
    assert np.unique(labels.parameters, axis=0) == pytest.approx(cases.parameters[:1])
