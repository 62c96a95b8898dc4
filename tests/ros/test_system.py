import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import mip

from doi_control.cli import main
from doi_control.system import ARGUMENTS, describe
from doi_core.errors import InputError

ROOT = Path(__file__).parents[2]


def parameters(**arguments):
    return {process.name: process.parameters for process in describe(arguments).processes}


def test_each_backend_starts_its_own_nodes():
    assert set(parameters()) == {"doi_controller", "doi_sim", "doi_viewer"}
    real = parameters(backend="teensy", port="/dev/mine", viewer="False", rviz="true")
    assert set(real) == {"doi_controller", "mip_hw_bridge", "rviz"}
    assert real["mip_hw_bridge"] == {"port": "/dev/mine"}
    virtual = parameters(backend="virtual", protocol="thesis")
    assert virtual["virtual_teensy"] == virtual["mip_hw_bridge"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"lamda": "0"}, "did you mean lambda"),
        ({"lambda": "0,3"}, "in [-1, 1], not '0,3'"),
        ({"seed": "1.5"}, "whole number"),
        ({"backend": "gazebo"}, "sim, teensy, virtual"),
        ({"port": "/dev/mine"}, "port needs backend:=teensy"),
        ({"backend": "teensy", "lockstep": "true"}, "lockstep needs backend:=sim"),
        ({"backend": "teensy", "plant.delay": "0"}, "plant.delay needs backend:=sim"),
        ({"namespace": "my robot"}, "letters, digits"),
        ({"params_file": "nowhere.yaml"}, "no file"),
        ({"record": str(ROOT)}, "never overwritten"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_starts(arguments, words):
    with pytest.raises(InputError, match=re.escape(words)):
        describe(arguments)


@pytest.mark.parametrize(
    ("node", "name", "words"),
    [
        ("/**/doi_controler", "lambda", "did you mean doi_controller"),
        ("doi_controller", "lambda", "is in the namespace one"),
    ],
)
def test_a_slip_in_a_parameter_file_is_refused(tmp_path, node, name, words):
    file = tmp_path / "parameters.yaml"
    file.write_text(yaml.dump({node: {"ros__parameters": {name: 0.2}}}))
    with pytest.raises(InputError, match=words):
        describe({"params_file": str(file), "namespace": "one"})


def test_the_launch_file_needs_nothing_but_ros_and_the_standard_library():
    """An installed `ros2` runs under the system's Python, which sees no virtual environment."""
    code = (
        "import sys; before = set(sys.modules); import doi_control.system, doi_ros.claims;"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before};"
        "print(*sorted(new - set(sys.stdlib_module_names)))"
    )
    needed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in needed if not name.startswith(("doi_", "mip_"))] == [
        "ament_index_python"
    ]


def test_an_argument_without_its_colon(capsys):
    assert main(["up", "lambda=0.3"]) == 2
    assert "NAME:=VALUE" in capsys.readouterr().err


def test_the_example_parameter_file_holds_the_defaults():
    nodes = yaml.safe_load((ROOT / "src/doi_control/config/parameters.yaml").read_text())
    pairs = [pair for node in nodes.values() for pair in node["ros__parameters"].items()]
    assert pairs and all(ARGUMENTS[name].default == value for name, value in pairs)


def test_the_manual_names_every_argument():
    manual = (ROOT / "docs/ros.md").read_text()
    assert [name for name in ARGUMENTS if f"`{name}`" not in manual] == []


def test_a_command_with_no_robot_says_so():
    done = mip("goal", 1, 0, "-n", "nobody", "--patience", 0.1)
    assert done.returncode == 1 and "Is `mip up` running" in done.stderr


def test_run_names_a_missing_prerequisite(tmp_path):
    for tool in ("bash", "cat", "cksum", "dirname", "flock", "mkdir", "realpath", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    environment = {"PATH": str(tmp_path), "DOI_WORKSPACE": str(tmp_path / "workspace")}
    done = subprocess.run([ROOT / "run", "true"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "python3 is missing" in done.stderr
