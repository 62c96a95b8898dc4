"""On a plant whose limits can be worked out by hand: dx/dt = growth x + gain u."""

import json
from functools import partial

import numpy as np
import pytest

from doi_core.cases import Cases
from doi_core.plant import Plant
from doi_core.plants import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_core.simulation.simulator import Simulator
from doi_core.variables import Command, Parameter, State
from doi_train import api
from doi_train.cli import main
from doi_train.robustness import testbed
from doi_train.robustness.report import report_robustness
from mip_robot.control.lqr import RobotLqr

PLANT = Plant(
    name="unstable",
    dt=0.1,
    steps=60,
    substeps=1,
    states=(State("x", "m"),),
    commands=(Command("u", "", -50, 50),),
    parameters=(Parameter.around("growth", "1/s", 1.0, 0.2), Parameter.around("gain", "", 1.0)),
    dynamics=lambda x, u, p: [p.growth * x.x + p.gain * u.u],
    cost=lambda x, u, k: 1 + x.x**2 + 0.2 * u.u**2,
    starts=lambda rng, n: rng.uniform(0.5, 1, (n, 1)),
    failed=lambda x: x.x**2 > 100,
    arrived=lambda x: x.x**2 < 0.01**2,
)


class Proportional:
    def __init__(self, gain):
        self.gain = gain

    def initial_memory(self, count=1):
        return np.zeros((count, 0))

    def step(self, states, memory, lam=0.0):
        return -self.gain * states, memory


def test_the_sweeps_find_the_limits_of_stability(tmp_path, capsys):
    assert report_robustness(PLANT, Proportional(3), tmp_path, {"weak": Proportional(1.1)}, runs=4)
    controllers = json.loads((tmp_path / "robustness.json").read_text())["controllers"]
    sweeps = {(s["parameter"], s["direction"]): s for s in controllers["policy"]["sweeps"]}
    # Stable while growth < 3 gain, and while 3 gain dt < 2.
    for ray, boundary in {("growth", 1): 3, ("gain", -1): 0.37, ("gain", 1): 20 / 3}.items():
        low, high = sorted(sweeps[ray]["values"][-2:])
        assert sweeps[ray]["failed"]
        assert low < boundary < high
    assert not sweeps["growth", -1]["failed"]
    assert not controllers["weak"]["go"]
    assert capsys.readouterr().out.endswith("\nGO.\n")
    assert (tmp_path / "robustness.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("gain", "reason"),
    [(1.1, "within the range of growth"), (1.3, "of the runs arrive"), (np.nan, "loses 200 of")],
)
def test_a_no_go_gives_its_reason(gain, reason, tmp_path, capsys):
    assert not report_robustness(PLANT, Proportional(gain), tmp_path, {}, runs=4)
    verdict = capsys.readouterr().out.splitlines()[-1]
    assert verdict.startswith("NO-GO")
    assert reason in verdict


def test_the_command_honours_its_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("doi_train.commands.run_evaluate.load_plant", lambda source: PLANT)
    monkeypatch.setattr("doi_train.api.train", partial(api.train, quick=True))
    command = ["evaluate", "unstable", "--policy", "lqr", "--robustness", "--out", "o"]
    assert main([*command, "--json", "--seed", "3", "--set", "growth=0.9:9"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found == json.loads((tmp_path / "o/robustness.json").read_text())
    assert (found["seed"], list(found["controllers"])) == (3, ["policy", "LQR", "cloning"])
    assert "range of growth" in found["controllers"]["policy"]["objections"][-1]
    assert main(command) == 0
    assert capsys.readouterr().out.endswith("\nGO.\n")
    assert main([*command, "--physics", "mujoco"]) == 2


@pytest.mark.parametrize(
    "option",
    [
        "--cases c.csv",
        "--count 200",
        "--training-starts",
        "--seconds 9",
        "--all-optima",
        "--scheduler s",
    ],
)
def test_the_command_refuses_the_options_that_it_would_ignore(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "--robustness", *option.split()])
    assert f"takes no {option.split()[0]}" in capsys.readouterr().err


@pytest.mark.parametrize("simulator", [Simulator, MujocoSimulator])
def test_only_the_pushed_robots_feel_the_push(simulator):
    plant, pushed = load_plant("mip"), np.arange(6) < 4
    robots = plant.with_values(plant.nominal_parameters(6), {"push": 30, "push_rate": 5})
    cases = Cases(np.zeros((6, 7)), robots, np.zeros((6, 1)))
    lost = testbed.Testbed(plant, RobotLqr(plant), simulator).run(cases, pushed).failed
    assert lost[pushed].sum() >= 3
    assert not lost[~pushed].any()
