"""`mip evaluate` says what happened: in made-up runs, simulated ones, and a bag of 0.1.0."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from synthetic import event, messages, motors_off, write_messages

from doi_control import cli
from doi_control.evaluation import plots, tables
from doi_control.evaluation.incidents import find_incidents
from doi_control.evaluation.scores import Scoring, evaluate
from doi_core import Policy, load_plant
from doi_core.bags import Run, read_run
from doi_core.simulation.simulator import Simulator
from mip_robot.state import RobotState, columns, to_goal_frame

STORED = Path(__file__).parent / "stored/bag-0.1.0"
TOLERANCES = {"position_tolerance": 0.05, "yaw_tolerance": 0.15}


class Script:
    """A robot on the x axis that closes 2% of the distance to its goal each step."""

    def __init__(self):
        self.state, self.goal = RobotState(), 0.0
        self.count, self.episode, self.armed = 0, 1, True
        self.rows, self.said = [], []
        self.wait(0.2)

    def wait(self, seconds):
        for _ in range(round(100 * seconds)):
            self.rows.append((self.state, (self.goal, 0, 0), self.count, self.episode, self.armed))
            x = self.state.x + 0.02 * (self.goal - self.state.x) * self.armed
            self.state = self.state._replace(x=x)
        return self

    def go(self, x, seconds):
        self.goal, self.count = x, self.count + 1
        return self.wait(seconds)

    def hold(self, kind=None, text=""):
        if kind:
            self.said.append(event(len(self.rows) - 1, kind, self.count + 1, text))
        return self.go(self.state.x, 1)

    def shove(self, distance):
        self.said.append(event(len(self.rows) - 1, "pushed", 0, "shoved"))
        self.state = self.state._replace(x=self.state.x + distance)
        return self

    def cut(self, reason=None, tilt=1.5):
        if reason:
            self.said.append(motors_off(len(self.rows), reason))
        self.armed = False
        self.wait(0.5).state = self.state._replace(tilt=tilt)
        return self.wait(0.2)

    def reset(self):
        self.state, self.armed, self.episode = RobotState(), True, self.episode + 1
        return self.go(0.0, 1)

    def write(self, folder):
        states, goals, counts, episodes, armed = map(np.array, zip(*self.rows, strict=True))
        details = {"goals": goals, "goal_counts": counts, "episodes": episodes, "armed": armed}
        items = messages(states, np.zeros((len(states), 2)), **details)
        return write_messages(folder / "bag", items + self.said)

    def evaluate(self, folder, **window):
        return evaluate("bag", read_run(self.write(folder)), Scoring(**TOLERANCES, **window))


def seconds_to_arrive(distance):
    return math.ceil(math.log(0.05 / distance, 0.98)) / 100


def endings(evaluation):
    return [(goal["outcome"], goal["reason"]) for goal in evaluation.goals if goal["number"]]


def test_each_outcome_with_its_reason_and_means_of_what_arrived(tmp_path):
    script = Script().go(1, 4).go(9, 0.5).go(-9, 0.3).hold().go(9, 1).hold("blocked", "a wall")
    script.go(9, 0.3).hold("hold", "the battery is low").go(9, 0.3).reset()
    script.go(9, 0.3).cut("lifted", tilt=0.1).reset().go(9, 0.3).cut().reset().go(9, 0.3)
    result = script.evaluate(tmp_path)
    assert endings(result) == [
        ("arrived", ""),
        ("replaced", "by a new goal"),
        ("stopped", "it braked to hold its place"),
        ("blocked", "a wall"),
        ("stopped", "the battery is low"),
        ("stopped", "the robot was reset"),
        ("stopped", "the motors went off: lifted"),
        ("fell", "the motors went off, and the bag does not say why"),
        ("unfinished", "the recording ends"),
    ]
    total = result.total
    assert (total["goals"], total["arrived"], total["stopped"], total["settled"]) == (9, 1, 4, 1)
    assert (total["falls"], total["disarms"]) == (1, 2)
    assert total["first_arrival"] == total["settling_time"] == seconds_to_arrive(1)
    assert total["position_error"] == pytest.approx(0.98**399)


def test_ending_on_the_floor_is_a_fall_even_after_arriving_or_without_a_goal(tmp_path):
    script = Script().go(1, 3).cut("stopped on request").reset().cut("the battery is empty")
    result = script.evaluate(tmp_path)
    assert endings(result) == [("fell", "it had arrived; the motors went off: stopped on request")]
    assert result.goals[1]["first_arrival"] == seconds_to_arrive(1)
    assert (result.goals[2]["kind"], result.goals[2]["outcome"]) == ("hold", "fell")
    assert (result.total["falls"], result.total["settled"]) == (2, 0)
    assert (
        "Goal 1 was reached, after 1.5 s, before its fall." in tables.findings([result]).sentences
    )


def test_a_later_push_changes_neither_the_times_nor_the_mean_error(tmp_path):
    script = Script().go(1, 3).shove(0.5).wait(3).go(2, 3).shove(0.5).wait(0.1)
    result = script.evaluate(tmp_path)
    assert endings(result) == [("arrived", ""), ("arrived", "then a push took it away")]
    assert result.total["settling_time"] == pytest.approx(seconds_to_arrive(1))
    assert result.total["position_error"] < 0.002 and result.total["pushes"] == 2


def test_toppling_under_power_is_a_lost_balance_and_the_floor_gives_no_push(tmp_path):
    script = Script().go(1, 1)
    for tilt in np.linspace(0, 1.25, 60):
        script.state = script.state._replace(tilt=tilt, speed=tilt)
        script.wait(0.01)
    script.state = script.state._replace(tilt=1.5, speed=0.0)
    result = script.cut("the robot fell").evaluate(tmp_path)
    assert [(e["kind"], e["text"]) for e in result.events] == [("fell", "it lost its balance")]


def test_driving_through_a_goal_is_no_arrival(tmp_path):
    assert endings(Script().go(1, 1.7).go(5, 1).evaluate(tmp_path))[0][0] == "replaced"


def test_a_drive_is_no_goal_wherever_the_controller_plans_to_stop(tmp_path):
    script = Script()
    script.said.append(event(len(script.rows) - 1, "drive", 1, "driving by velocity"))
    script.count = 1
    for _ in range(50):
        script.goal = script.state.x + 0.2
        script.wait(0.01)
    _, drive = script.wait(1).evaluate(tmp_path).goals
    assert (drive["kind"], drive["number"], drive["outcome"]) == ("drive", None, "ended")


def test_a_goal_outlasts_a_brief_gap(tmp_path):
    script = Script().go(1, 1).cut("silent", tilt=0)
    script.armed, script.episode = True, 2
    result = script.wait(3).evaluate(tmp_path)
    assert endings(result) == [("arrived", "")]
    assert (result.total["falls"], result.total["disarms"]) == (0, 1)


def test_a_part_keeps_the_goals_numbers_and_times(tmp_path):
    result = Script().go(1, 4).go(2, 4).go(3, 4).cut().evaluate(tmp_path, start=7, duration=2)
    assert [goal["number"] for goal in result.goals] == [2, 3]
    assert endings(result) == [("arrived", ""), ("unfinished", "the time that is scored ends")]
    assert result.total["first_arrival"] == seconds_to_arrive(1) and not result.total["falls"]


def test_the_map_numbers_goals_and_a_reason_stays_text(tmp_path):
    script = Script().go(1, 3).go(0, 3).go(1, 1).hold("hold", "=<b>1").shove(0.1).wait(0.1).cut()
    result = script.evaluate(tmp_path)
    figure = plots.maps([result]).figures[0]
    assert {text.get_text(): text.xy for text in figure.axes[0].texts} == {
        "1, 3": (1, 0),
        "2": (0, 0),
    }
    assert {"push", "fall", "hold"} < {text.get_text() for text in figure.legends[0].get_texts()}
    axes = (figure.axes[0] for figure in plots.timeline(result, folded=False).figures)
    robot_lines = [line for one in axes for line in one.lines if line.get_label() == "robot"]
    assert [np.isfinite(line.get_ydata()).all() for line in robot_lines] == [True] * 3  # when off
    assert cli.main(["evaluate", str(tmp_path / "bag"), "--out", str(tmp_path)]) == 0
    assert ",'=<b>1," in (tmp_path / "goals.csv").read_text()
    assert "=&lt;b&gt;1" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_pushes_are_told_from_hard_driving_on_random_robots():
    """Each robot has a new goal every 3 s, and every other one is pushed once."""
    count, steps, rng = 24, 900, np.random.default_rng(0)
    plant, policy = load_plant("mip"), Policy.load("mip")
    parameters = plant.with_values(plant.sample_parameters(rng, count), {"push_rate": 0.0})
    simulator = Simulator(plant, np.zeros((count, 7)), parameters, 0)
    memory, measured = policy.initial_memory(count), []
    pushed_at = np.where(np.arange(count) % 2, rng.integers(50, steps - 50, count), -1)
    for step in range(steps):
        if step % 300 == 0:
            goals = rng.uniform(-0.7, 0.7, (count, 3))
        measured.append(simulator.measured.copy())
        commands, memory = policy.step(to_goal_frame(measured[-1], goals), memory, 1.0)
        state = simulator.state.copy()
        columns(state).speed[pushed_at == step] += rng.choice([-0.3, 0.3])
        simulator.state = state
        simulator.step(commands)

    rows, ones = np.arange(steps), np.ones(steps, bool)
    for states, step in zip(np.stack(measured, axis=1), pushed_at, strict=True):
        run = Run(rows / 100, rows, states, ones, ones, None, None, None, None, (), episodes=ones)
        found = [incident.row for incident in find_incidents(run)]
        assert found == ([pytest.approx(step, abs=5)] if step >= 0 else [])


def test_a_bag_of_release_0_1_0_keeps_its_figures_and_tells_its_story(tmp_path, capsys):
    """A simulated run: a goal, a push, two goals, a hold, a goal, and `mip stop`.

    The bag has the recorded loop, status, diagnostics and log, less the log's file paths. The JSON
    and CSV beside it are what 0.1.0 made of it.
    """
    assert cli.main(["evaluate", str(STORED), "--json", "--out", str(tmp_path)]) == 0
    (new,) = json.loads(capsys.readouterr().out)["bags"]
    (old,) = json.loads(Path(f"{STORED}.json").read_text())["bags"]
    corrected = {"falls", "holding", "settling_time", "goals", "settled"}
    means = {"position_error", "yaw_error"}
    for was, now in zip([*old["goals"], old["total"]], [*new["goals"], new["total"]], strict=True):
        assert was.keys() <= now.keys()
        for name in was.keys() - corrected - (means if was is old["total"] else set()):
            assert now[name] == pytest.approx(was[name]), name
    old_header = Path(f"{STORED}.csv").read_text().splitlines()[0]
    assert (tmp_path / "goals.csv").read_text().startswith(f"{old_header},")

    assert [(goal["kind"], goal["outcome"]) for goal in new["goals"]] == [
        ("hold", None),
        ("goal", "arrived"),
        ("goal", "replaced"),
        ("goal", "stopped"),
        ("hold", None),
        ("goal", "fell"),
    ]
    assert [(event["kind"], event["text"]) for event in new["events"]] == [
        ("pushed", "its speed jumped by +0.4 m/s"),
        ("fell", "the motors went off: stopped on request"),
    ]
    assert new["total"]["settling_time"] < 2 < old["goals"][1]["settling_time"]
