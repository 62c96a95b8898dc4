"""What `doi evaluate` says besides its figures, and that its figures mean what they say."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import doi_train
from doi_core import State, load_plant
from doi_core.simulation.closed_loop import Runs
from doi_train.cli import main
from doi_train.evaluation.runs import summarise
from mip_robot.description.file import EXAMPLE


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_distance_and_heading_are_found_by_name():
    names = {"speed": "m/s", "bearing": "rad", "north": "m", "east": "m"}
    states = tuple(State(name, unit, angle=unit == "rad") for name, unit in names.items())
    plant = replace(
        load_plant("crane"), states=states, pose=("east", "north", "bearing"), mirrors=()
    )
    plant = replace(plant, cost=lambda x, u, k: x.east**2)
    ends, zeros = np.array([[9, 2 * np.pi - 0.1, 3, 4]]), np.zeros(1)
    found = summarise(plant, Runs(zeros, ends, zeros > 0, zeros, zeros, zeros), None)
    assert found["distance_p95"] == pytest.approx(5)
    assert found["yaw_p95_degrees"] == pytest.approx(np.degrees(0.1))


def test_a_policy_that_does_not_fit_is_said_not_to(capsys):
    text = re.sub(r"payload: \S+", "payload: 50%", EXAMPLE.read_text(encoding="utf-8"))
    Path("laden.yaml").write_text(text, encoding="utf-8")
    options = ["--policy", "mip", "--count", "2"]
    assert main(["evaluate", "laden.yaml", *options, "--no-optimum", "--json"]) == 0
    out, err = capsys.readouterr()
    [line] = json.loads(out)["misfits"]
    assert line.startswith("payload is 0 to 0.5") and line in err and "does not fit" in err
    doi_train.evaluate("laden.yaml", "mip", count=2)
    assert line in capsys.readouterr().err

    assert main(["evaluate", "mip", *options, "--no-optimum", "--json"]) == 0
    assert "fit" not in "".join(capsys.readouterr())
    Path("long.csv").write_text("position,speed,angle,angle_rate,cable_length\n1,0,0,0,2\n")
    assert main(["compare", "crane", "--cases", "long.csv", "--methods", "--policy", "crane"]) == 0
    assert "cable_length is 0.9 to 2 m" in capsys.readouterr().err
    assert "does not fit" in Path("runs/crane-comparison/report.html").read_text(encoding="utf-8")


def test_all_optima_fills_the_gaps_of_a_case_file(capsys):
    Path("c.csv").write_text("position,speed,angle,angle_rate,best_cost\n1,0,0,0,850\n1,0,0,0,\n")
    for options, count in (([], 1), (["--all-optima"], 2)):
        assert main(["evaluate", "crane", "--cases", "c.csv", "--json", *options]) == 0
        assert json.loads(capsys.readouterr().out)["cases_with_optimum"] == count
    with pytest.raises(SystemExit, match="2"):
        main(["evaluate", "crane", "--cases", "c.csv", "--training-starts"])
