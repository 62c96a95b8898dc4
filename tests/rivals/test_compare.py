import base64
import re
import shutil
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from doi_core import Parameter, load_plant
from doi_core.cases import Cases
from doi_core.report import as_html
from doi_train.cli import main
from doi_train.comparison.contest import Contest
from doi_train.comparison.entrants import Entrant
from doi_train.comparison.sections import sections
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

    table = text.partition("\nCost\n")[2].partition("\nbrackets")[0].splitlines()[1:]
    costs = {line.split()[0]: list(map(float, re.findall(r"-?\d+\.\d+", line))) for line in table}
    assert list(costs) == ["Optimum", "Oracle", "DOI", "DART", "ES", "LQR", "MPC", "<b>.onnx"]
    assert costs["ES"] == costs["<b>.onnx"]
    assert "resting at the goal costs 30.0" in text
    assert costs["LQR"][3] == pytest.approx(0, abs=0.5)  # it is optimal, but for the mass
    over = (costs["ES"][0] - 30) / (costs["Optimum"][0] - 30) - 1
    assert costs["ES"][3] == pytest.approx(100 * over, abs=2)
    for title in ("In the end", "Time", "8, augmented"):
        assert f"\n{title}" in text

    page = Path("runs/slider-comparison-quick/report.html").read_text(encoding="utf-8")
    assert "<td>&lt;b&gt;.onnx</td>" in page and "<b>" not in page
    sources = re.findall(r'(?:src|href)="([^,"]*),?([^"]*)"', page)
    assert [kind for kind, _ in sources] == ["data:image/svg+xml;base64"] * 6
    assert all(b"<svg" in base64.b64decode(data) for _, data in sources)


class Linear:
    def __init__(self, *gain):
        self.gain = np.array(gain)[:, None]

    def initial_memory(self, count=1):
        return np.zeros((count, 0))

    def step(self, states, memory, lam=0.0):
        return -states @ self.gain, memory


def test_the_report_leads_with_what_differs_and_every_plot_has_ticks():
    slider = load_plant("slider.py")
    idle = Parameter.around("paint_colour", "", 1.0, 0.5)
    plant = replace(
        slider,
        parameters=(Parameter.around("m", "kg m^2", 1.0, 0.6), idle),
        dynamics=lambda x, u, p: [x.speed, u.force / p.m],
        cost=lambda x, u, k: x.position**2 + x.speed**2 + u.force**2 + ca.log(9 - u.force**2) / 1e9,
        labels={"m": "moving mass"},
        pose=("position",),
    )
    contest = Contest.on(
        plant, Cases.validation(plant, np.random.default_rng(0), 80), None, 0, None
    )
    laws = {"good": Linear(0.85, 1.5), "twin": Linear(0.85, 1.5), "_wobbly": Linear(1, 0.5)}
    laws |= {"broken": Linear(np.nan, 0), "wild": Linear(-9, -9)}  # whose cost is not finite
    report = sections(contest, [contest.run(Entrant(*law)) for law in laws.items()])

    first = " ".join(report[0].sentences)
    assert "broken in 80 and wild in" in first
    assert "good costs least" in first and "cannot tell twin from good" in first
    assert "Dearer than good, in percent of its cost: _wobbly by" in first
    assert "depends on: moving mass (" in first and "paint" not in first
    ends = next(section for section in report if section.title == "In the end")
    distances = [row[ends.header.index("mean distance left [m]")] for row in ends.rows]
    assert float(distances[0]) < 0.02 < float(distances[2])  # good, and wobbly
    words = re.sub(r'src="[^"]*"', "", as_html("", report))
    assert not re.search(r"\b(nan|inf)\b", words)
    assert all(term in words for term in ("<dt>worst:", "<dt>at the goal:", "moving mass [kg·m²]"))
    for figure in (f for section in report for f in getattr(section, "figures", [])):
        for axis in (figure.axes[0].xaxis, figure.axes[0].yaxis):
            low, high = sorted(axis.get_view_interval())
            assert sum(low <= tick <= high for tick in axis.get_ticklocs()) >= 3


def test_the_files_best_costs_are_the_optimum(capsys):
    Path("cases.csv").write_text("position,speed,best_cost\n1,0,32\n1,0,34\n")
    assert main(["compare", "slider.py", "--methods", "lqr", "--cases", "cases.csv"]) == 0
    assert re.search(r"Optimum +33.0 \(32.0 to 34.0\)", capsys.readouterr().out)


def test_a_wrong_policy_is_refused_before_any_training(capsys):
    assert main(["compare", "slider.py", "--policy", "crane"]) == 2
    assert "is for 'crane'" in capsys.readouterr().err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("slider.py --alpha 2", "are for double-pendulum"),
        ("double-pendulum --beta 2 --methods lqr", "without --methods"),
        ("double-pendulum --trajectories 5", "need --methods"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(capsys, arguments, message):
    assert main(["compare", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("arguments", ["--methods ppo", "--methods", "--count 1"])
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
