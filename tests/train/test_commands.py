"""`doi solve` and `doi evaluate`, and through them the shipped policies."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from doi_train.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        assert main(["evaluate", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return evaluate


def test_the_thesis_policy_is_near_optimal(evaluate, cases_file):
    found = evaluate("mip-thesis", "--cases", cases_file)
    assert found["falls"] == 0
    assert 1 < found["cost_ratio"] <= 1.05
    assert found["worst_excess"] <= 60
    assert found["mean_end_error"] <= 0.002
    assert found["worst_end_error"] <= 0.05
    assert found["arrived"] >= 0.95


@pytest.mark.parametrize("lam", [-1, 1])
def test_lambda_stays_near_its_own_optimum(evaluate, lam):
    assert evaluate("mip-thesis", "--count", 30, "--set", f"lambda={lam}")["cost_ratio"] <= 1.15


@pytest.mark.parametrize("plant", ["mip-thesis", "mip"])
def test_the_calmest_setting_still_arrives(evaluate, plant):
    options = "--count 100 --seconds 15 --no-optimum --set lambda=-1"
    assert evaluate(plant, *options.split())["arrived"] >= 0.9


def test_the_real_policy_parks_despite_delay_and_sensors(evaluate, cases_file):
    reality = "inertia_xx=0.0191 wheel_inertia_turn=1.45e-3 delay=0.02 tilt_offset=-0.03:0.03"
    values = [*reality.split(), "motor_imbalance=-0.08:0.08"]
    found = evaluate("mip", "--cases", cases_file, "--seconds", 10, "--set", *values)
    assert found["falls"] == 0
    assert found["cost_ratio"] <= 1.2
    assert found["distance_p95"] <= 0.03
    assert found["yaw_p95_degrees"] <= 3


def test_falls_are_counted(evaluate):
    assert evaluate("mip", "--count", 9, "--no-optimum", "--set", "battery_sag=1")["falls"] == 9


def test_a_large_count_solves_only_its_first_cases_unless_asked(evaluate, monkeypatch):
    monkeypatch.setattr("doi_train.commands.run_evaluate.SOLVED_CASES", 4)
    some, every = (evaluate("crane", "--count", 6, *more) for more in ([], ["--all-optima"]))
    assert (some["cases_with_optimum"], every["cases_with_optimum"]) == (4, 6)
    assert some["mean_cost"] == every["mean_cost"]
    floor, mean = 300 * 4 * np.log(2), every["mean_cost"]
    above = (mean - floor) / (mean / every["cost_ratio"] - floor)
    assert every["cost_ratio_above_floor"] == pytest.approx(above)


def test_a_case_in_degrees_is_refused(capsys, tmp_path):
    (tmp_path / "c.csv").write_text("x,y,yaw,tilt,tilt_rate,speed,yaw_rate\n0,0,0,-11.7,0,0,0\n")
    for command in ("evaluate mip-thesis", "compare mip-thesis"):
        assert main([*command.split(), "--cases", "c.csv"]) == 2
        assert "tilt -11.7 rad" in capsys.readouterr().err


def test_a_reader_that_has_gone_is_no_error_to_report():
    reading, writing = os.pipe()
    os.close(reading)
    code = "import sys; from doi_train.cli import main; sys.exit(main(['export']))"
    done = subprocess.run([sys.executable, "-c", code], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_evaluate_prints_and_draws(capsys, tmp_path):
    assert main(["evaluate", "mip-thesis", "--count", "5"]) == 0
    assert "Worst excess cost" in capsys.readouterr().out
    for name in ("time", "paths"):
        assert imread(tmp_path / f"runs/mip-thesis/evaluation/{name}.png").std() > 0.01


def test_solve_writes_its_arrays(tmp_path):
    rows = "".join(f"0.4,0.1,0,0,0,0,0,{lam}\n" for lam in (-1, 1))
    (tmp_path / "c.csv").write_text("x,y,yaw,tilt,tilt_rate,speed,yaw_rate,lambda\n" + rows)
    assert main(["solve", "mip-thesis", "--cases", "c.csv", "--out", "s.npz"]) == 0
    with np.load("s.npz") as found:
        assert (found["states"].shape, found["commands"].shape) == ((2, 502, 7), (2, 501, 2))
        assert found["converged"].tolist() == [True, True]
        calm, quick = np.abs(found["states"][..., 5]).max(axis=1)
        assert quick > 2 * calm


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate nothing", "mip-thesis"),
        ("evaluate mip --set lambda=3", "from -1 to 1"),
        ("evaluate mip --seconds 1", "at least the plant's 5.01"),
        ("evaluate mip --set wheel_radius=1e-9 friction=1e9", "too stiff"),
        ("evaluate mip --policy missing.onnx", "No such file"),
        ("evaluate double-pendulum --policy mip", "is for 'mip'"),
        ("solve mip --cases missing.csv --out s.npz", "No such file"),
        ("train mip --out /dev/null/run", "Not a directory"),
    ],
)
def test_mistakes_get_a_message(capsys, command, message):
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
