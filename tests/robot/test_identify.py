import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from doi_core.bags import Run
from doi_core.errors import InputError
from doi_core.plants import load_plant
from doi_core.simulation.mujoco_simulator import MujocoSimulator
from doi_train.commands.identify import main
from doi_train.identify import logs
from doi_train.identify.fit import Estimate
from doi_train.identify.fit import fit as real_fit
from doi_train.identify.logs import read_log
from doi_train.identify.robot_file import identified
from doi_train.identify.unknowns import UNKNOWNS
from mip_robot.control.lqr import RobotLqr
from mip_robot.description.file import load_robot

ROBOT = Path(__file__).parents[2] / "examples/robots/large.yaml"
HEADER = "time,tilt,tilt_rate,speed,yaw_rate,left,right"

# Most of these lie outside the ranges of the file that the fit starts from.
TRUTH = {
    "stall_torque": 3.2,
    "no_load_speed": 28.0,
    "friction": 0.3,
    "com_height": 0.23,
    "delay": 0.046,
    "tilt_offset": -0.04,
    "motor_imbalance": 0.06,
    "gyro_noise": 0.02,
    "drop_rate": 0.03,
    "push_rate": 0.1,
}


@pytest.fixture(scope="module")
def rows():
    """A minute in MuJoCo, so that the fit does not meet its own equations."""
    plant = load_plant(ROBOT)
    robot = plant.with_values(plant.nominal_parameters(), TRUTH)
    world, controller = MujocoSimulator(plant, np.zeros((1, 7)), robot, 11), RobotLqr(plant, 1.0)
    memory, result = controller.initial_memory(), []
    for step in range(6000):
        measured = world.measured
        commands, memory = controller.step(measured, memory)
        world.step(commands)
        result.append([step / 100, *measured[0, 3:], *commands[0]])
    return np.array(result)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROBOT, "robot.yaml")


def save(rows, header=HEADER):
    np.savetxt("log.csv", rows, "%.7f", ",", header=header, comments="")
    return Path("log.csv")


def test_a_minute_of_log_gives_the_robot_back(rows, capsys):
    lossy = rows[np.random.default_rng(0).random(len(rows)) > 0.01]
    assert main(["robot.yaml", str(save(lossy))]) == 0
    found = {p.name: p for p in load_plant("robot-identified.yaml").parameters}
    for name in ("stall_torque", "no_load_speed", "friction", "com_height", "tilt_offset"):
        assert found[name].nominal == pytest.approx(TRUTH[name], rel=0.05)
        assert found[name].low < TRUTH[name] < found[name].high
    assert found["delay"].nominal == pytest.approx(TRUTH["delay"], abs=0.004)
    assert 0.06 < found["motor_imbalance"].high < 0.1

    assert Path("robot.yaml").read_bytes() == ROBOT.read_bytes()
    assert "# 10k over 1k" in Path("robot-identified.yaml").read_text(encoding="utf-8")
    before, after = load_robot(ROBOT), load_robot("robot-identified.yaml")
    assert (after.hardware, after.wheels) == (before.hardware, before.wheels)
    assert Path("robot-identified.png").read_bytes().startswith(b"\x89PNG")
    assert "No log determines" in capsys.readouterr().out


def test_a_log_without_turns_leaves_the_yaw_inertia_alone(capsys):
    plant = load_plant(ROBOT)
    world = MujocoSimulator(plant, np.zeros((1, 7)), plant.nominal_parameters())
    controller, result = RobotLqr(plant, 1.0), []
    memory = controller.initial_memory()
    for step in range(2000):
        measured = world.measured
        commands, memory = controller.step(measured, memory)
        world.step(commands.mean() * np.ones((1, 2)))
        result.append([step / 100, *measured[0, 3:], commands.mean(), commands.mean()])
    assert main(["robot.yaml", str(save(result))]) == 0
    assert "does not determine body.inertia_zz." in capsys.readouterr().out
    assert "inertia_zz" not in Path("robot-identified.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize("spoil", [np.negative, np.flipud, np.zeros_like])
def test_a_log_that_the_model_cannot_explain_gives_no_file(rows, spoil):
    spoilt = np.hstack([rows[:1500, :5], spoil(rows[:1500, 5:])])
    assert main(["robot.yaml", str(save(spoilt))]) == 1
    assert not Path("robot-identified.yaml").exists()


def test_a_fit_that_ends_on_a_bound_gives_no_file(rows, capsys):
    text = Path("robot.yaml").read_text(encoding="utf-8")
    Path("robot.yaml").write_text(re.sub(r"com_height: .*", "com_height: 10 mm", text))
    assert main(["robot.yaml", str(save(rows[:1500]))]) == 1
    assert "a bound of its search: body.com_height" in capsys.readouterr().out
    assert not Path("robot-identified.yaml").exists()


def test_what_is_judged_is_the_file_and_not_the_fit(rows, monkeypatch, capsys):
    """The fit is sound, and one of the values that go into the file is not."""

    def spoilt(*arguments):
        found = real_fit(*arguments)
        torque = replace(found.estimates[0], value=2 * found.estimates[0].value, determined=True)
        return replace(found, estimates=(torque, *found.estimates[1:]))

    monkeypatch.setattr("doi_train.identify.fit.fit", spoilt)
    assert main(["robot.yaml", str(save(rows[:1500]))]) == 1
    assert "worse than the robot file does" in capsys.readouterr().out
    assert not Path("robot-identified.yaml").exists()


def test_a_namespace_is_refused_for_a_csv_file(rows):
    with pytest.raises(InputError, match="--namespace"):
        main(["robot.yaml", str(save(rows[:9])), "--namespace", "one"])


def test_a_robot_that_never_moved_gives_no_file(rows):
    assert main(["robot.yaml", str(save(rows[:1200] * [1, 0, 0, 0, 0, 0, 0]))]) == 1


def test_nothing_is_overwritten_unasked_and_the_result_needs_no_plot(rows, monkeypatch, capsys):
    arguments = ["robot.yaml", str(save(rows[:1500])), "--out", "robot.yaml"]
    with pytest.raises(InputError, match="--overwrite"):
        main(arguments)
    assert Path("robot.yaml").read_bytes() == ROBOT.read_bytes()
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main([*arguments, "--overwrite"]) == 0
    assert "robot.png could not be drawn" in capsys.readouterr().out
    assert load_robot("robot.yaml").body.com_height.value > 0.21


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\N{BYTE ORDER MARK}" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "My robot, Tuesday\n\n# " + text.replace(",", "\t") + "\n\n",
        lambda text: text.replace("time,tilt,tilt_rate", 'Time (s), "Tilt [rad]", Tilt rate'),
        lambda text: text + "12.00,0.01",
    ],
)
def test_a_csv_file_may_be_saved_in_many_ways(rows, respell):
    path = save(rows[:1200])
    path.write_bytes(respell(path.read_text(encoding="utf-8")).encode())
    log, _ = read_log(path)
    assert np.hstack([log.measured, log.commands]) == pytest.approx(rows[:1200, 1:], abs=1e-6)


@pytest.mark.parametrize(
    ("factors", "header", "message"),
    [
        ([1000, 1, 1, 1, 1, 1, 1], HEADER, "time in seconds"),
        ([1, 57.3, 1, 1, 1, 1, 1], HEADER, "in rad and rad/s"),
        ([1, 1, -1, 1, 1, 1, 1], HEADER, "positive forwards"),
        ([1, 57.3, 57.3, 1, 57.3, 1, 1], HEADER, "radians"),
        ([1, 1, 1, 1, 1, 255, 255], HEADER, "from -1 to 1"),
        (1, HEADER.replace("speed", "v"), "no column speed"),
        (1, HEADER.replace("speed", "speed [cm/s]"), "Give it in m/s"),
    ],
)
def test_mistakes_in_a_csv_file_are_named(rows, factors, header, message):
    with pytest.raises(InputError, match=message):
        read_log(save(rows * factors, header))


def test_a_bag_loses_its_disarmed_part_and_bridges_lost_samples(rows, monkeypatch):
    kept = np.delete(np.arange(3000), [500, 501])
    armed, answered = (kept < 1000) | (kept >= 1500), kept != 700
    states = np.hstack([np.zeros((len(kept), 3)), rows[kept, 1:5]])
    commands = rows[kept, 5:] * answered[:, None]
    run = Run(rows[kept, 0], kept, states, armed, answered, commands, None, None, None, ("cut",))
    monkeypatch.setattr(logs, "read_run", lambda path, namespace: run)
    log, warnings = read_log(Path("bag"))
    assert (len(log), warnings) == (2500, ["cut"])
    assert np.flatnonzero(log.fresh).tolist() == [0, 1000]
    assert np.flatnonzero(~log.received).tolist() == [500, 501]
    assert np.array_equal(log.commands[[501, 502, 700, 1000]], rows[[499, 502, 699, 1500], 5:])


def test_an_estimate_goes_into_a_section_whose_lines_are_all_commented_out():
    text = Path("robot.yaml").read_text(encoding="utf-8")
    text, count = re.subn(r"(?m)^sensors:.*\n(?: .*\n)+", "sensors:\n  # delay: 20 ms\n", text)
    assert count == 1
    Path("robot.yaml").write_text(text, encoding="utf-8")
    [delay] = (unknown for unknown in UNKNOWNS if unknown.name == "delay")
    estimate = Estimate(delay, value=0.03, width=0.004, determined=True, stranded=False)
    Path("result.yaml").write_bytes(identified(Path("robot.yaml"), [estimate]))
    assert load_robot("result.yaml").sensors.delay.value == pytest.approx(0.03)
    assert "# delay: 20 ms" in Path("result.yaml").read_text(encoding="utf-8")
