"""`doi train` as a real process, and the rules of its stages."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

import doi_train
from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.errors import InputError
from doi_train.cli import main
from doi_train.evaluation.runs import run_cases
from doi_train.network.model import Architecture
from doi_train.solver import Problem, solve
from doi_train.training import run_folder
from doi_train.training.oracle import Labels
from doi_train.training.pipeline import Candidate, Trainer
from doi_train.training.run_folder import Record, RunFolder, open_run
from doi_train.training.settings import Settings
from mip_robot.control.fit import check_fit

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


def test_stages_are_recomputed_when_the_code_changes(tmp_path, monkeypatch):
    source = tmp_path / "package" / "training" / "refine.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(run_folder, "_PACKAGES", [tmp_path / "package"])
    monkeypatch.setattr(run_folder, "code_identity", run_folder.code_identity.__wrapped__)
    computed = []
    for text in ("rate = 1", "rate = 1", "rate = 2"):
        source.write_text(text)
        computed.append(run_stages(tmp_path / "run"))
    assert computed == ["ab", "", "ab"]


def test_whatever_training_reads_of_a_plant_is_in_its_fingerprint():
    plant = load_plant("double-pendulum")
    changes = {
        "imperfections": replace(plant.imperfections, latency=lambda p: p.delay + 0.02),
        "arrived": lambda x: x.position < 1,
        "features": lambda x: plant.network_features(ca.vertcat(*vars(x).values())).nonzeros(),
        "starts": lambda rng, n: plant.starts(rng, n) * (np.arange(n) % 20 < 19)[:, None],
        "hardening": {"push": (0, 0.5)},
        "cost": lambda x, u, k, p, last: plant.cost(x, u, k) + last.acceleration**2,
    }
    variants = [plant, *(replace(plant, **{name: new}) for name, new in changes.items())]
    assert len({variant.hardened.fingerprint for variant in variants}) == len(variants)


def test_a_run_of_format_1_is_trained_anew_and_loses_nothing(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored" / "run-v1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "summary.json").write_text('{"version": 1, "inputs": "plant", "stages": []}')
    (tmp_path / "policy.onnx").write_bytes(Policy.load("crane").model)

    def contents():
        return {path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    assert run_folder.trained_on(tmp_path) is None  # so no false notice that the plant has changed
    assert [run_stages(tmp_path), run_stages(tmp_path)] == ["ab", ""]
    RunFolder(tmp_path, "plant", 0).save(Policy.load("mip"))
    assert before < contents()
    assert run_folder.trained_on(tmp_path) == "plant"


def test_a_run_of_a_newer_format_is_left_alone(tmp_path):
    (tmp_path / "stages").mkdir()
    np.savez(tmp_path / "stages" / "a.npz", header=json.dumps({"version": 3}))
    with pytest.raises(InputError, match="version 3"):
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
    ("scores", "kept"),
    [
        ([19, 18, 17, 16, 15, 14], 14),
        ([15, 16, 14.99, 17, 13], 13),  # three parts without a gain, and one to cool down
        ([21, 22, 23, 24], 20),
    ],
)
def test_refinement_stops_when_it_no_longer_gains(thesis, tmp_path, monkeypatch, scores, kept):
    rates = []

    def stage(self, name, amount, train, like, rate):
        rates.append(rate)
        return Candidate(like, Record(name, score=scores[len(rates) - 1]))

    monkeypatch.setattr(Trainer, "network_stage", stage)
    trainer = Trainer(thesis, RunFolder(tmp_path, "", 0), Settings(refinements=6000))
    assert trainer.refined(Candidate(None, Record("doi", score=20))).score == kept
    assert len(rates) == len(scores)
    assert rates[-1][1] == 0 < rates[-2][1]


def test_a_robot_file_trains_to_a_policy_that_fits_it_and_stands(tmp_path, monkeypatch, capsys):
    robot = str(Path(__file__).parents[2] / "examples" / "robots" / "medium.yaml")
    monkeypatch.chdir(tmp_path)
    assert main(["train", robot, "--quick"]) == 0
    assert "Stable at the goal" in capsys.readouterr().out
    policy = Policy.load("runs/medium-quick/policy.onnx")
    check_fit(policy, robot)
    assert doi_train.evaluate(robot, policy, count=64)["falls"] <= 6


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("rounds", bad) for bad in ((), (256, 4), ((0, 4),), ((256, 4, 1),), ((9.5, 2),), 3)),
        *(("validation_episodes", bad) for bad in (0, 100.0, "100", None, 10**9)),
        *(("refine_rate", bad) for bad in (0, -1e-3, float("nan"), float("inf"), "1e-3")),
        *((name, -1) for name in ("smoothness", "fit_updates", "epochs", "refinements")),
        *((name, -1) for name in ("oracle_refinements", "extra_rounds")),
        *((name, -1) for name in ("disturbance", "history", "differences", "inherit")),
    ],
)
def test_a_bad_setting_is_named(field, value):
    with pytest.raises(InputError, match=rf"Settings\.{field} is .* Use "):
        Settings(**{field: value})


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
