import base64
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from doi_train.cli import main
from doi_train.comparison.statistics import mean_interval, ratio_interval, share_interval

SLIDER = """
from doi_core import Command, Parameter, Plant, State
plant = Plant(
    name="slider", dt=0.2, steps=30, substeps=1,
    states=[State("position", "m"), State("speed", "m/s")],
    commands=[Command("force", "N", -4, 4)],
    parameters=[Parameter.around("mass", "$kg^", 1.0, 0.1)],
    dynamics=lambda x, u, p: [x.speed, u.force / p.mass],
    cost=lambda x, u, k: 1 + x.position**2 + x.speed**2 + u.force**2,
    starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)),
)
"""


@pytest.fixture(autouse=True)
def slider(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slider.py").write_text(SLIDER)


def test_compare_loads_trains_and_reports(capsys):
    assert main(["train", "slider.py", "--quick", "--method", "es"]) == 0
    policy = Path("runs/slider-es-quick/policy.onnx")
    before = policy.read_bytes()
    shutil.copy(policy, "<b>.onnx")
    capsys.readouterr()
    arguments = "slider.py --quick --methods doi dart es lqr mpc --policy <b>.onnx --count 40"
    assert main(["compare", *arguments.split(), "--trajectories", "8"]) == 0
    text, log = capsys.readouterr()
    assert "es-2: already done" in log
    assert "tune-1: already done" in log.partition("== dart")[2]
    assert policy.read_bytes() == before

    costs = {
        line.split()[0]: [float(number) for number in re.findall(r"-?\d+\.\d+", line)]
        for line in text.partition("\n40 cases")[0].splitlines()[2:]
    }
    assert list(costs) == ["optimum", "oracle", "doi", "dart", "es", "lqr", "mpc", "<b>.onnx"]
    assert costs["es"] == costs["<b>.onnx"]
    assert "The floor, 30.0," in text
    assert costs["lqr"][6] == pytest.approx(1, abs=0.005)  # it is optimal, but for the mass
    above = (costs["es"][0] - 30) / (costs["optimum"][0] - 30)
    assert costs["es"][6] == pytest.approx(above, abs=0.02)
    for title in ("In the end", "Time", "mass 0.9 to 0.95", "Learning", "8, augmented"):
        assert f"\n{title}" in text

    page = Path("runs/slider-comparison-quick/report.html").read_text(encoding="utf-8")
    assert "<td>&lt;b&gt;.onnx</td>" in page and "<b>" not in page
    sources = re.findall(r'(?:src|href)="([^,"]*),?([^"]*)"', page)
    assert [kind for kind, _ in sources] == ["data:image/svg+xml;base64"] * 3
    assert all(b"<svg" in base64.b64decode(data) for _, data in sources)


def test_the_files_best_costs_are_the_optimum(capsys):
    Path("cases.csv").write_text("position,speed,best_cost\n1,0,32\n1,0,34\n")
    assert main(["compare", "slider.py", "--methods", "lqr", "--cases", "cases.csv"]) == 0
    assert re.search(r"optimum +33.0 \(32.0 to 34.0\)", capsys.readouterr().out)


def test_a_wrong_policy_is_refused_before_any_training(capsys):
    assert main(["compare", "slider.py", "--policy", "crane"]) == 2
    assert "is for 'crane'" in capsys.readouterr().err
    assert not Path("runs").exists()


@pytest.mark.parametrize("arguments", ["--methods ppo", "--methods", "--alpha 2", "--count 1"])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["compare", "slider.py", *arguments.split()])


def test_intervals_agree_with_their_formulas():
    rng = np.random.default_rng(0)
    values = rng.normal(5, 2, 400)
    mean = mean_interval(values)
    assert mean.high - mean.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.08)
    assert f"{ratio_interval(2 * values, values):.2f}" == "2.00 (2.00 to 2.00)"
    assert share_interval(np.ones(100, bool)).low == pytest.approx(100 / (100 + 1.96**2), abs=1e-4)
