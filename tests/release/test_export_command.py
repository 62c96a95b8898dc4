"""`doi export`, with the manual's example on this computer and for the Teensy 3.6."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from compiled_policy import STRICT

from doi_core import load_plant
from doi_core.simulation.simulator import Simulator
from doi_train.cli import main

ROOT = Path(__file__).parents[2]
CORTEX_M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
FLASH, RAM = 1024 * 1024, 256 * 1024  # of the Teensy 3.6's MK66FX1M0


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sources():
    """The manual's C example and the export that it calls."""
    assert main(["export", "mip"]) == 0
    [example] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/export.md").read_text("utf-8"), re.S)
    Path("runs/mip/export/example.c").write_text(example)
    return sorted(Path("runs/mip/export").glob("*.c"))


def test_the_example_drives_the_simulated_robot_to_a_far_goal(sources):
    subprocess.run(["cc", *STRICT, "-shared", "-fPIC", *sources, "-lm", "-o", "e.so"], check=True)
    drive = ctypes.CDLL(str(Path("e.so").resolve())).drive
    drive.restype = ctypes.c_bool
    plant, goal = load_plant("mip"), np.array([2.0, -1.0, 1.0], np.float32)
    simulator = Simulator(plant, np.zeros((1, 7)), plant.nominal_parameters())
    memory, duties = np.zeros(1000, np.float32), np.zeros((1, 2), np.float32)
    for _ in range(1500):
        measured = simulator.measured.astype(np.float32)
        assert drive(memory.ctypes, measured.ctypes, goal.ctypes, duties.ctypes)
        simulator.step(duties)
    np.testing.assert_allclose(simulator.measured[0, :4], [*goal, 0], atol=0.1)


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="arm-none-eabi-gcc is missing")
def test_it_links_for_a_teensy_36_and_fits(sources):
    options = ["-O2", "-fstack-usage", "--specs=nano.specs", "-nostartfiles", "-Wl,-edrive"]
    build = ["arm-none-eabi-gcc", "-std=c99", *STRICT, *CORTEX_M4F, *options, *sources]
    subprocess.run([*build, "-lm", "-o", "e.elf"], check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", "e.elf"], text=True).splitlines()[1]
    text, data, zeroed = map(int, sizes.split()[:3])
    frames = [
        line.split("\t") for su in Path().glob("*.su") for line in su.read_text().splitlines()
    ]
    assert {kind for _, _, kind in frames} == {"static"}
    stack = sum(int(size) for _, size, _ in frames)
    print(f"flash {text + data} B, static RAM {data + zeroed} B, stack {stack} B besides libm's")
    assert text + data < FLASH / 4  # the rest is for the firmware
    assert data + zeroed + stack < RAM / 16
    symbols = subprocess.check_output(["arm-none-eabi-nm", "e.elf"], text=True)
    assert "mip_policy_step" in symbols
    assert "malloc" not in symbols
    assert "__aeabi_d" not in symbols  # double precision, which this processor emulates


def test_a_policy_file_alone_is_enough_and_an_export_is_replaced(capsys):
    stored = ROOT / "tests/core/stored/policy-v1.onnx"
    arguments = ["--name", "law", "--out", "my firmware"]
    assert main(["export", "--policy", str(stored), *arguments]) == 0
    assert re.search(r"Constants: [\d,]+ bytes", capsys.readouterr().out)
    first = Path("my firmware/law.c").read_text()
    assert main(["export", "mip-thesis", *arguments]) == 0
    assert Path("my firmware/law.c").read_text() != first


def test_a_file_of_the_user_is_not_overwritten(capsys):
    Path("main.c").write_text("mine")
    assert main(["export", "--name", "main", "--out", "."]) == 2
    assert "is not from `doi export`" in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mip", "--policy", "mip-thesis"], "does not fit"),
        ([ROOT / "examples/robots/large.yaml", "--policy", "mip"], "does not fit"),
        ([ROOT / "examples/robots/large.yaml"], "Run `doi train` first"),
        (["double-pendulum", "--policy", "mip"], "is for 'mip'"),
        (["--policy", "lqr"], "no policy file"),
        (["--name", "../x"], "no name for C"),
    ],
)
def test_mistakes_get_a_message_and_no_files(capsys, arguments, message):
    assert main(["export", *map(str, arguments)]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())
