"""The verdict, on laws whose behaviour is known, and the check of a plant's goal."""

from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from doi_core import Parameter, State, load_plant
from doi_core.checks import checked
from doi_core.errors import InputError
from doi_core.goal import holding_command
from doi_train.cli import main
from doi_train.network.export import export
from doi_train.network.loops import prices_for
from doi_train.network.model import Architecture, Network
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings
from doi_train.training.verdict import judge_policy

EXAMPLES = Path(__file__).parents[2] / "examples"
GOOD = -4, -4  # both poles at -2/s


def near_the_goal(rng, n):
    return rng.uniform(-0.02, 0.02, (n, 2)) * [1, 0]


def linear_law(plant, gains):
    shape = Architecture(replace(plant, features=lambda x: [x.position, x.speed]), ())
    return export(Network(shape, [np.float32([gains]) / 2, np.zeros(1, np.float32)]))


@pytest.mark.parametrize(
    ("gains", "changes", "records", "words"),
    [
        (GOOD, {}, [], ["100.0%", "yes: 100%", "does its job"]),
        ((-0.6, -1.3), {}, [], ["under 90% arrive", "yes: 100%", "it is slow"]),
        ((-4, 3), {}, [], ["no: 0%", "not stable at the goal"]),
        ((0, 0), {"starts": near_the_goal}, [], ["no better than doing nothing", "typical size"]),
        (GOOD, {"failed": lambda x: x.position > 1.05}, [], ["over 0.5% fail", "yes: "]),
        (
            GOOD,
            {"constraints": lambda x, u, p: [x.speed - 0.5]},
            [],
            ["pass a constraint", "tighten that constraint"],
        ),
        ((1, 0), {}, [Record("solve-1", unsolved=0.96)], ["no trajectory for 96%"]),
        ((1, 0), {}, [Record("solve-1", unsolved=0, arriving=0.2)], ["only 20% of the optimal"]),
        (
            GOOD,
            {"dynamics": lambda x, u, p: [x.speed, u.force - 3]},
            [],
            ["no command in range holds", "speed changes by -1 a second"],
        ),
    ],
)
def test_the_verdict_says_what_is_wrong(slider, gains, changes, records, words):
    plant = replace(slider, **changes)
    verdict = judge_policy(plant, linear_law(plant, gains), records, None)
    assert all(word in " ".join(str(verdict).split()) for word in words), verdict
    assert bool(verdict.shortfalls) == ("does its job" not in words)


def test_a_policy_that_falls_short_is_written_with_exit_code_1(tmp_path, monkeypatch, capsys):
    text = (EXAMPLES / "cart_pole.py").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("hurried.py").write_text(text.replace("steps=250", "steps=10"), encoding="utf-8")
    brief = replace(Settings.quick(), fit_updates=5, oracle_refinements=0, epochs=1, refinements=5)
    monkeypatch.setattr(Settings, "of", lambda plant, quick: brief)
    assert main(["train", "hurried.py", "--quick"]) == 0
    assert main(["train", "hurried.py"]) == 1
    assert "only 0% of the optimal trajectories reach" in " ".join(capsys.readouterr().out.split())
    assert Path("runs/cart-pole/policy.onnx").exists()


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"cost": lambda x, u, k: (x.position - 1.5) ** 2 + u.force**2}, "position = 1.5"),
        ({"cost": lambda x, u, k: x.position**2 + (x.speed + 0.6) ** 2}, "speed = -0.6"),
        (
            {
                "knobs": (Parameter("wanted", "m", 0, -1, 1),),
                "cost": lambda x, u, k: (x.position - k.wanted) ** 2,
            },
            "position = ",
        ),
        (
            {
                "states": (State("position", "rad", angle=True), State("speed", "rad/s")),
                "cost": lambda x, u, k: 1 + ca.cos(x.position),
            },
            "position = -?3.14",
        ),
    ],
)
def test_a_goal_off_the_origin_is_refused(slider, changes, place):
    with pytest.raises(InputError, match=f"not at the origin: cost is lower at {place}.*subtract"):
        checked(replace(slider, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"dynamics": lambda x, u, p: [x.speed, u.force - 1 - x.position]},  # a steady command
        {"cost": lambda x, u, k: x.position**2 - 5},
        {"cost": lambda x, u, k: x.position**2 + 3 * x.position * x.speed},
        {"cost": lambda x, u, k: x.position**2 + ca.exp(5 * (x.position - 1))},  # a soft wall
        {"starts": lambda rng, n: np.zeros((n, 2))},
    ],
)
def test_a_goal_at_the_origin_is_accepted_and_has_positive_prices(slider, changes):
    assert min(vars(prices_for(checked(replace(slider, **changes)))).values()) > 0


def test_prices_are_positive_even_where_the_starts_are_cheaper_than_the_origin(slider):
    plant = replace(slider, cost=lambda x, u, k: -(x.position**2))
    assert min(vars(prices_for(plant)).values()) > 0


def test_the_command_that_holds_a_quadrotor_carries_its_weight():
    plant = load_plant(EXAMPLES / "quadrotor.py")
    command, drift = holding_command(plant, plant.nominal_parameters()[0])
    assert command == pytest.approx([0.6 * 9.81 / 2] * 2)
    assert drift == pytest.approx(0, abs=1e-9)
