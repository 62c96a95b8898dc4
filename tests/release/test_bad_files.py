"""Damaged, foreign and mistyped files, given to the commands."""

from pathlib import Path

import onnx
import pytest
from onnx import helper

from doi_control.cli import main as mip
from doi_control.system import describe
from doi_core import InputError, Policy, load_plant
from doi_core.cases import read_cases
from doi_train.cli import main as doi
from mip_robot.control.controllers import load_controller

ROOT = Path(__file__).parents[2]
CASES = "x,y,yaw,tilt,tilt_rate,speed,yaw_rate\n0.1,0,0,0,0,0,0\n"
PARAMETERS = (ROOT / "src/doi_control/config/parameters.yaml").read_text()


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edited(*edits):
    model = onnx.load_from_string(Policy.load("mip").model)
    for edit in edits:
        edit(model)
    return model.SerializeToString()


def other_graph(model):
    ports = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 3])] for n in "ab")
    model.graph.CopyFrom(helper.make_graph([helper.make_node("Relu", ["a"], ["b"])], "g", *ports))


def spoilt_weights(model):
    largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = b"\xff" * len(largest.raw_data)


BAD_POLICIES = {
    "NaN weights": (lambda: edited(spoilt_weights), "damaged"),
    "half": (lambda: edited()[:40_000], "cut off"),
    "last bytes lost": (lambda: edited()[:-10], "cut off"),
    "text": (lambda: b"<html>Not found</html>", "not an ONNX file"),
    "foreign": (
        lambda: edited(other_graph, lambda model: helper.set_model_props(model, {})),
        "not one from `doi train`",
    ),
    "graph swapped": (lambda: edited(other_graph), "not one from `doi train`"),
    "newer format": (
        lambda: edited(lambda model: helper.set_model_props(model, {"doi_format": "2"})),
        "Upgrade",
    ),
    "newer ONNX": (lambda: edited(lambda m: setattr(m, "ir_version", 99)), "Upgrade"),
    "newer opset": (lambda: edited(lambda m: setattr(m.opset_import[0], "version", 99)), "Upgrade"),
}


@pytest.mark.parametrize(("content", "message"), BAD_POLICIES.values(), ids=BAD_POLICIES)
def test_each_user_of_a_policy_refuses_a_bad_one_and_writes_nothing(capsys, content, message):
    Path("p.onnx").write_bytes(content())
    Path("c.csv").write_text(CASES)
    for command in ("export", "evaluate", "solve --cases c.csv --out s.npz", "compare --quick"):
        assert doi([*command.split(), "--policy", "p.onnx"]) == 2
        printed = capsys.readouterr().err
        assert "p.onnx" in printed and message in printed
    with pytest.raises(InputError, match=message):
        load_controller("p.onnx")  # as `mip up` does
    assert sorted(path.name for path in Path().iterdir()) == ["c.csv", "p.onnx"]


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "#VALUE!"])
def test_a_spreadsheet_error_is_no_comment(cell):
    Path("c.csv").write_text(f"{CASES}# left out, 1\n#0.2,0,0,0,0,0,0\n{cell},0,0,0,0,0,0\n")
    with pytest.raises(InputError, match="line 5: x is '#"):
        read_cases(load_plant("mip-thesis"), Path("c.csv"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("doi_controller", "doi_control", "did you mean doi_controller"),
        ("/**/doi_controller", "doi_controller", "write /**/doi_controller"),
    ],
)
def test_a_slip_in_a_nodes_name_starts_nothing(capsys, monkeypatch, old, new, message):
    monkeypatch.setattr("doi_control.supervisor.run", lambda _: pytest.fail("it would start"))
    Path("p.yaml").write_text(PARAMETERS.replace(old, new))
    assert mip(["up", "params_file:=p.yaml", "namespace:=one"]) == 2
    assert message in capsys.readouterr().err


def test_a_parameter_file_may_come_from_windows_and_serve_other_nodes():
    others = "amcl:\n  ros__parameters: {max_sped: 1}\n"
    others += "two:\n  doi_sim:\n    ros__parameters: {seed: 1, plant: {com_height: 0.08}}\n"
    Path("p.yaml").write_text(PARAMETERS + others, encoding="utf-8-sig", newline="\r\n")
    assert describe({"params_file": "p.yaml", "namespace": "one"}).parameter_files == ["p.yaml"]
