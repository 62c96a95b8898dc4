import re
from dataclasses import replace
from pathlib import Path

import casadi as ca
import cloudpickle
import numpy as np
import pytest

import doi_train
from doi_core import Command, InputError, Mirror, Parameter, Plant, Policy, State, load_plant
from doi_core.cases import Cases
from doi_core.checks import checked
from doi_core.linear import integrable
from doi_core.plants import SHIPPED
from doi_train.cli import main
from doi_train.evaluation.runs import run_cases
from doi_train.network.export import export
from doi_train.network.model import Architecture, Network
from doi_train.rivals.mpc import Mpc
from doi_train.training.run_folder import open_run

ROOT = Path(__file__).parents[2]
CART_POLE = (ROOT / "examples/cart_pole.py").read_text(encoding="utf-8")
SLIDER = Plant(
    name="slider",
    dt=0.1,
    steps=40,
    substeps=1,
    states=[State("position", "m"), State("speed", "m/s")],
    commands=Command("force", "N", -2, 2),
    parameters=(),
    dynamics=lambda x, u, p: [x.speed, u.force],
    cost=lambda x, u, k: x.position**2 + 0.1 * x.speed**2 + 0.1 * u.force**2,
    starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)),
)


@pytest.mark.parametrize("name", ["cart_pole", "quadrotor"])
def test_an_example_is_short_and_travels_to_a_cluster(name):
    path = ROOT / f"examples/{name}.py"
    assert len(path.read_text(encoding="utf-8").splitlines()) < 60
    plant = load_plant(path)
    assert cloudpickle.loads(cloudpickle.dumps(plant)).fingerprint == load_plant(path).fingerprint


@pytest.mark.parametrize("name", SHIPPED)
def test_the_checks_accept_the_shipped_plants(name):
    assert checked(load_plant(name)).fingerprint == load_plant(name).fingerprint


def test_the_tutorial_typed_in_gives_the_example(tmp_path):
    page = (ROOT / "docs/plant.md").read_text(encoding="utf-8")
    tutorial = page[: page.index("## From Python")]
    blocks = re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)
    (tmp_path / "typed.py").write_text("\n".join(blocks), encoding="utf-8")
    typed, example = load_plant(tmp_path / "typed.py"), load_plant(ROOT / "examples/cart_pole.py")
    assert typed.fingerprint == replace(example, mirrors=()).fingerprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[x.speed, x.rate, ", "[x.speed, ", "returns 3 values.*position, angle, speed, rate"),
        ("    return [x.speed", "    [x.speed", "dynamics.* returns None"),
        ("return away +", "return ca.vertcat(1, 1) * away +", r"cost.*shape \(2, 1\)"),
        ("(n, 4))", "4)", r"starts.*shape \(4,\).*\(7, 4\)"),
        ("rng.uniform", "np.random.uniform", "from its rng alone"),
        ("p.cart_mass +", "p.cart_mas +", "line 13: there is no 'cart_mas'. Use: cart_mass"),
        ("ca.sin(x.angle), ca", "__import__('math').sin(x.angle), ca", "not math.sin"),
        ("u.force +", "(u.force if x.speed > 0 else 0) +", "line 12: .*ca.if_else"),
        ("u.force +", "ca.erfinv(x.speed / 9) + u.force +", "dynamics.*'erfinv' cannot be comp"),
        ("u.force +", "ca.SX.sym('wind') + u.force +", "the symbol wind"),
        ("u.force +", "ca.log(x.position) + u.force +", "derivative of speed.*inf at position=0"),
        ("away = ", "away = ca.sqrt(x.speed**2 + x.rate**2) + ", "cost has no finite slope"),
        ("u.force +", "0 +", "no command has any effect"),
        ("u.force +", "u.force - 300 * x.speed +", "unstable.*Use substeps=3 or more"),
        ("u.force +", "u.force - 1e6 * x.speed +", "unstable.*Shorten dt"),
        ('"rate", "force")', '"rate")', "no symmetry of dynamics"),
        ('"N", -15, 15', '"N", -5, 15', "no symmetry of the commands' ranges"),
        ('"N", -15, 15', '"N", 15, -15', "force ranges from 15 to -15"),
        ('"kg", 1.0, 0.2', '"kg", 1.0, 20', "spread as a fraction"),
        ("nominal=1,", "nominal=9,", "thrift has low, nominal and high"),
        ('State("speed"', 'State("rate"', "two variables are named 'rate'"),
        ('State("speed"', 'State("cart speed"', "cannot follow a dot"),
        ('State("position", "m")', '"position"', "Each must be a State"),
        ("scale=2", "scale=0", "speed has the scale 0"),
        ("steps=250", "steps=5 / 0.02", "steps is 250.0. Use a whole number"),
        ("steps=250", "steps=10**9", "from 2 to 10000"),
        ("dt=0.02", "dt=0", "dt is 0"),
        ('"cart-pole"', '"../up"', "names a folder"),
        ("> 1.5", "< 1.5", "failed.* is true at the goal"),
        ("sketch=sketch", "hardening={'lenght': (0, 1)}", "'lenght'. Use: cart_mass"),
        ("sketch=sketch", "hardening={'length': (0.6, 1)}", "around its own, 0.48 to 0.72"),
        ("sketch=sketch", "chances={'lenght': 0.1}", "'lenght'. Use: cart_mass"),
        ("sketch=sketch", "zoom=0", "zoom is 0"),
        ("sketch=sketch", "chances={'length': 10}", "from 0 to 1"),
        ("sketch=sketch", "hardening={'length': 1}", r"Give \(low, high\)"),
        ("sketch=sketch", "chances={'lenght': 0.1}", "chances names 'lenght'"),
        ("sketch=sketch", "chances={'length': 10}", "from 0 to 1"),
        ("2 * (1 - ca.cos(x.angle))", "2 * (1 + ca.cos(x.angle))", "not at the origin"),
        ("sketch=sketch", "pose=['place']", "pose names 'place'"),
        ("[(x.position, 0), tip]", "[x.position, 0]", "list of pairs"),
        ("    substeps=1,\n", "", "line 32: TypeError.*substeps"),
        ("plant = Plant(", "plant = dict(", "defines no plant"),
        ("def cost(x, u, k):", "def cost(x, u, k)", "line 17: expected ':'"),
        ("def cost(x, u, k):", "def cost(x, u):", r"cost\(x, u, k\) fails.*takes 2"),
        ("import numpy as np", "import numpi as np", "line 4: ModuleNotFoundError"),
    ],
)
def test_a_mistake_is_named_before_training(old, new, message, tmp_path, capsys, monkeypatch):
    assert old in CART_POLE
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CART_POLE.replace(old, new, 1), encoding="utf-8")
    assert main(["train", "mine.py"]) == 2
    assert re.search(message, capsys.readouterr().err)
    assert not Path("runs").exists()


def test_the_advised_substeps_pass():
    stiff = replace(SLIDER, dynamics=lambda x, u, p: [x.speed, u.force - 100 * x.speed])
    with pytest.raises(InputError, match="substeps=4 or more"):  # RK4 is stable to 2.78 / step
        checked(replace(stiff, substeps=3))
    checked(replace(stiff, substeps=4))


def test_a_file_from_windows_may_import_its_neighbour(tmp_path):
    (tmp_path / "my_cart_numbers.py").write_text("STEPS = 77\n")
    text = CART_POLE.replace("steps=250", "steps=STEPS").replace("plant = ", "cart = ")
    text = f"from my_cart_numbers import STEPS\n{text}if __name__ == '__main__':\n    exit(1)\n"
    (tmp_path / "My Cart.PY").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_plant(tmp_path / "My Cart.PY").steps == 77
    with pytest.raises(InputError, match="There is no file"):
        load_plant(tmp_path / "other.py")


def test_features_must_be_observed_and_fit_a_policy_file(tmp_path):
    blind = replace(SLIDER, states=[State("position", "m"), State("speed", "", observed=False)])
    with pytest.raises(InputError, match="reads speed, which is not observed"):
        checked(replace(blind, features=lambda x: [x.position, x.speed]))
    with pytest.raises(InputError, match="fit no policy file.*'erf'"):
        doi_train.train(replace(SLIDER, features=lambda x: [ca.erf(x.position)]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_python_trains_a_plant_with_a_knob_and_a_state_that_is_not_observed(tmp_path):
    plant = replace(
        SLIDER,
        states=[*SLIDER.states, State("wind", "N", observed=False)],
        knobs=[Parameter("thrift", "", 0.1, 0.02, 1.0)],
        dynamics=lambda x, u, p: [x.speed, u.force + x.wind, -2 * x.wind],
        cost=lambda x, u, k: x.position**2 + 0.1 * x.speed**2 + k.thrift * u.force**2,
        starts=lambda rng, n: rng.uniform(-1, 1, (n, 3)),
        mirrors=[Mirror(("position", "speed", "wind", "force"))],
    )
    doi_train.train(plant, tmp_path, quick=True)
    policy = Policy.load(tmp_path / "policy.onnx")
    assert doi_train.evaluate(plant, policy)["arrived"] > 0.9
    states = [[0.5, 0, 0], [0.5, 0, np.nan], [0.5, 0, 0]]
    forces = policy.step(states, policy.initial_memory(3), thrift=[0.05, 0.05, 1.0])[0][:, 0]
    assert forces[0] == forces[1] < forces[2] < 0


def test_only_training_draws_from_the_hardened_ranges(tmp_path):
    plant = replace(
        SLIDER,
        parameters=[Parameter("wind", "N", 0, 0, 0)],
        dynamics=lambda x, u, p: [x.speed, u.force + p.wind],
        hardening={"wind": (-1, 1)},
    )
    calm = Cases.validation(checked(plant), np.random.default_rng(0), 64)
    assert not calm.parameters.any()
    misses = []
    for name, variant in {"hard": plant, "soft": replace(plant, hardening={})}.items():
        policy = doi_train.train(variant, tmp_path / name, quick=True)
        ends = run_cases(checked(plant), policy, replace(calm, parameters=calm.parameters + 1)).ends
        misses.append(np.abs(ends[:, 0]).mean())
        assert policy.info.parameters[0].high == (name == "hard")
    assert misses[0] < misses[1] / 2


def test_pilco_is_a_method_like_the_others(tmp_path):
    policy = doi_train.train(SLIDER, tmp_path, method="pilco", quick=True)
    assert Policy.load(tmp_path / "policy.onnx").model == policy.model
    assert [path.stem for path in (tmp_path / "stages").iterdir()] == ["trial-1"]


def test_a_policy_keeps_a_constraint_and_a_violation_is_reported(tmp_path):
    free = replace(SLIDER, starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)) * [1, 0])
    slow = replace(free, constraints=lambda x, u, p: [x.speed - 0.4, -0.4 - x.speed])
    kept, ignored = (
        doi_train.evaluate(slow, doi_train.train(plant, tmp_path / name, quick=True))
        for name, plant in (("slow", slow), ("free", free))
    )
    assert ignored["violating"] > 0.3 and ignored["worst_violation"] > 0.7
    assert kept["worst_violation"] < 0.15
    assert doi_train.evaluate(slow, Mpc(checked(slow)), 16)["worst_violation"] < 0.1


def test_evaluate_guards_against_a_misfit_of_policy_and_plant(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is for 'crane'"):
        doi_train.evaluate(SLIDER, "crane")
    Path("mine.py").write_text(CART_POLE, encoding="utf-8")
    plant = load_plant("mine.py")
    with open_run(Path("runs/cart-pole"), plant.fingerprint, 0) as run:
        run.save(export(Network.random(Architecture.static(plant), np.random.default_rng(0))))
    command = ["evaluate", "mine.py", "--count", "2", "--no-optimum", "--json"]
    assert main([*command, "--set", "thrift=50"]) == 2
    assert "from 0.5 to 3" in (printed := capsys.readouterr().err) and "changed" not in printed
    Path("mine.py").write_text(CART_POLE.replace("9.81", "1.62"), encoding="utf-8")
    assert main(command) == 0
    assert "the plant has changed" in capsys.readouterr().err


def test_parameters_beyond_their_range_get_the_substeps_that_they_need():
    damped = replace(
        SLIDER,
        parameters=[Parameter.around("drag", "1/s", 1, 0.1)],
        dynamics=lambda x, u, p: [x.speed, u.force - p.drag * x.speed],
    )
    plant, drags = checked(damped), np.array([[1.0], [200.0]])
    assert integrable(plant, drags[:1]) is plant
    speeds = [abs(float(p.step([0, 1], 0, 200)[1])) for p in (plant, integrable(plant, drags))]
    assert speeds[0] > 1 > speeds[1]
