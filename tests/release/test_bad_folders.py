"""A full disk, a folder that cannot be made, and a folder that another run is using."""

import errno
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from doi_train.cli import main
from doi_train.training.run_folder import open_run

COMMANDS = [
    "export mip --out {}",
    "solve mip-thesis --cases c.csv --out {}/s.npz",
    "evaluate mip-thesis --cases c.csv --out {}",
    "compare mip-thesis --methods lqr --cases c.csv --out {}",
]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (Path(__file__).parents[2] / "examples/cases/mip-thesis.csv").read_text().splitlines()
    Path("c.csv").write_text("\n".join(rows[:3]))


@contextmanager
def little_room():
    """The kernel refuses writes past 8 kB of a file. A full file system would need root."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_named_and_leaves_the_earlier_result(capsys, command):
    arguments = command.format("out").split()
    assert main(arguments) == 0
    for path in contents("out"):
        path.write_bytes(path.read_bytes() + b"earlier")
    before = contents("out")
    with little_room():
        code = main(arguments)
    printed = capsys.readouterr().err
    assert code == 2 and str(errno.EFBIG) in printed and "'out/" in printed
    assert ".partial" not in printed
    assert before and contents("out") == before


@pytest.mark.parametrize("command", [*COMMANDS, "train crane --quick --out {}"])
def test_a_folder_that_cannot_be_made_is_named(capsys, command):
    before = contents(".")
    assert main(command.format("c.csv/out").split()) == 2
    assert "Not a directory: 'c.csv/out" in capsys.readouterr().err
    assert contents(".") == before


@pytest.mark.parametrize("training", ["crane --quick", "pilco-cart-pole --method pilco"])
def test_a_second_run_leaves_the_folder_of_the_first_alone(capsys, training):
    with open_run(Path("out"), "", 0):
        Path("out/stages").mkdir()
        Path("out/stages/.a.npz.partial").write_text("being written")
        before = contents("out")
        assert main(["train", *training.split(), "--out", "out"]) == 2
        assert contents("out") == before
    assert "Another run is using out" in capsys.readouterr().err
