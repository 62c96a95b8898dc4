"""`mip evaluate` against figures worked out from the equations."""

import base64
import csv
import json
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from synthetic import messages, random_arrays, write_bag, write_messages

from doi_control import cli


def main(arguments):
    return cli.main(["evaluate", *arguments])


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scores(tmp_path, capsys):
    def scores(states, *options, commands=None, **details):
        commands = np.zeros((len(states), 2)) if commands is None else commands
        bag = write_bag(
            tmp_path / f"bag{len(list(tmp_path.iterdir()))}", states, commands, **details
        )
        assert main([str(bag), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["bags"][0]

    return scores


def state_cost(state, goal, lam):
    """Thesis (5.5). A distance is the same in every frame."""
    x, y, yaw, tilt, rate, speed, turn = state
    pose = math.dist((x, y), goal[:2]) ** 2 + (1 - math.cos(yaw - goal[2])) / 2 + tilt**2
    motion = tilt * rate + 0.005 * rate**2 + 0.1 * speed**2 + 0.1 * turn**2
    return 10**lam * pose + 2 * 10**-lam * motion


def approach(goal, count=500):
    """From 1 m short of the goal in x, with the distance falling as exp(-t)."""
    states = np.zeros((count, 7))
    states[:, :3] = goal
    states[:, 0] -= np.exp(-0.01 * np.arange(count))
    return states


def test_costs_for_each_goal_in_total_and_at_each_lambda(scores):
    data = random_arrays(450)
    goals = np.repeat([[0.5, 0.3, 2.0], [-1, 0, -3], [0, 0, 0]], 150, axis=0)
    lambdas = np.repeat([0.3, -1.0, 0.3], [200, 50, 200])
    result = scores(data["states"], commands=data["commands"], goals=goals, lambdas=lambdas)
    plain = np.array([state_cost(s, g, 0) for s, g in zip(data["states"], goals, strict=True)])
    own = np.array([state_cost(*row) for row in zip(data["states"], goals, lambdas, strict=True)])
    effort = (data["commands"] ** 2).sum(axis=1)

    parts = [slice(0, 150), slice(150, 300), slice(300, 450), slice(None)]
    for row, rows in zip([*result["goals"], result["total"]], parts, strict=True):
        assert row["state_cost"] == pytest.approx(plain[rows].sum())
        assert row["command_cost"] == pytest.approx(effort[rows].sum())
        assert row["cost"] == pytest.approx((plain + effort)[rows].sum())
        assert row["own_cost"] == pytest.approx((own + effort)[rows].sum())
    assert [(g["lambda_min"], g["lambda_max"]) for g in result["goals"]][:2] == [
        (0.3, 0.3),
        (-1, 0.3),
    ]
    assert [(r["lambda"], r["start"], r["duration"]) for r in result["lambdas"]] == [
        (0.3, 0, 4),
        (-1, 2, 0.5),
    ]
    assert result["lambdas"][1]["own_cost"] == pytest.approx((own + effort)[200:250].sum())
    assert result["total"]["steps"] == 450 and not result["warnings"]


def test_settling_time_and_final_error(scores):
    goal = [0.5, 0.3, 3.1]
    states = approach(goal)
    states[:, 2] += 0.06 - 4 * math.pi  # Yaw is not wrapped.
    (row,) = scores(states, goals=goal)["goals"]
    assert row["settling_time"] == pytest.approx(math.log(20), abs=0.01)
    assert row["position_error"] == pytest.approx(math.exp(-4.99))
    assert row["yaw_error"] == pytest.approx(0.06)

    def settling(*options):
        return scores(states, *options, goals=goal)["goals"][0]["settling_time"]

    assert settling("--position-tolerance", "0.5") == pytest.approx(math.log(2), abs=0.01)
    assert settling("--yaw-tolerance", "0.05") is None
    states[420, 1] += 0.1  # Settled means for good.
    assert settling() == 4.21


def test_holding_repeats_and_moving_goals(scores):
    goals = np.zeros((900, 3))
    goals[50:300, 0] = 1
    goals[300:600, 0] = 2 + np.arange(300) // 10 * 0.01
    goals[600:] = 5
    counts = np.r_[np.zeros(50), np.arange(850) // 100 + 1]
    states = np.zeros((900, 7))
    states[:, :3] = goals + [0, 0.03, 0]
    result = scores(states, goals=goals, goal_counts=counts)
    assert [(g["start"], g["holding"], g["moving"]) for g in result["goals"]] == [
        (0, True, False),
        (0.5, False, False),
        (3, False, True),
        (6, False, False),
    ]
    assert result["goals"][2]["rms_error"] == pytest.approx(0.03)
    assert result["total"]["goals"] == result["total"]["settled"] == 2


def test_only_armed_steps_count_and_a_fall_is_reported(scores):
    states = np.zeros((400, 7))
    states[:100, 0] = 9
    states[200:300, 3] = 1.4
    states[250] = np.nan
    result = scores(states, armed=np.repeat([False, True, False, True], 100))
    total = result["total"]
    assert (total["cost"], total["steps"], total["duration"], total["falls"]) == (0, 200, 2, 1)
    assert "fell 1" in result["warnings"][0]
    assert result["goals"][0]["settling_time"] == 2
    assert scores(states[100:240], armed=np.arange(140) < 100)["total"]["settled"] == 0


def test_a_hold_before_a_stop_rests_and_standing_up_again_is_no_goal(scores):
    states, goals = np.zeros((500, 7)), np.zeros((500, 3))
    states[:, 0], armed = np.linspace(0, 0.01, 500), np.arange(500) // 100 != 2
    goals[:180], goals[180:200] = 1, 0.02
    goals[200:300], goals[300:] = states[200:300, :3], states[300, :3]  # as the pilot sets them
    result = scores(states, goals=goals, armed=armed, goal_counts=np.ones(500))
    kinds = [(goal["holding"], goal["moving"]) for goal in result["goals"]]
    assert kinds == [(False, False), (False, False), (True, False)]
    assert result["total"]["goals"] == 2


def test_a_window(scores):
    states = np.zeros((400, 7))
    states[:, 0] = np.arange(400)
    total = scores(states, "--start", "1", "--duration", "0.5", armed=np.arange(400) >= 30)["total"]
    assert total["state_cost"] == sum(x**2 for x in range(130, 180))


def test_lost_messages_are_counted(tmp_path, capsys):
    items = messages(**random_arrays(50))
    write_messages(tmp_path / "bag", items[:10] + items[16:21] + items[22:])
    assert main(["bag", "--json"]) == 0
    output = capsys.readouterr()
    total = json.loads(output.out)["bags"][0]["total"]
    assert (total["missing_states"], total["missing_commands"]) == (3, 1)
    assert output.err.count("warning: bag:") == 2
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_bags_side_by_side_with_names_that_stay_text(tmp_path, capsys):
    names = ["=1+1 [red]", "<script>$\\x{$ &"]
    for name, duty in zip(names, (0.1, 0.2), strict=True):
        write_bag(tmp_path / name, approach(0, 2000), np.full((2000, 2), duty))
    assert main(names) == 0
    printed = capsys.readouterr().out
    assert re.search(r"Σc_u +40\.00 +160\.00", printed)
    assert re.search(" +".join(map(re.escape, names)), printed)

    page = (tmp_path / "comparison-report/report.html").read_text(encoding="utf-8")
    assert "<td>40.00</td><td>160.00</td>" in page
    assert "<script" not in page and "&lt;script&gt;" in page
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(links) > 3
    for link in links:
        picture = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(picture).tag.endswith("svg")

    with (tmp_path / "comparison-report/goals.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["bag"], row["goal"]) for row in rows] == [
        (name, goal) for name in ("'" + names[0], names[1]) for goal in ("1", "total")
    ]
    assert float(rows[3]["command_cost"]) == pytest.approx(160)


def test_refusals(tmp_path, capsys):
    write_bag(tmp_path / "idle", **random_arrays(5), armed=False)
    write_bag(tmp_path / "one", **random_arrays(1))
    (tmp_path / "file").touch()
    for arguments, text in [
        (["nowhere"], "nowhere does not exist"),
        (["idle"], "never armed"),
        (["one", "--start", "5"], "no armed step"),
        (["one", "--out", "file"], "cannot write file"),
    ]:
        assert main(arguments) == 2
        assert text in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["one", "--duration", "nan"])
