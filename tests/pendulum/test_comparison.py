"""The shipped policy, and the commands as a user runs them."""

from PIL import Image

from doi_core.plants import load_plant
from doi_core.policy import Policy
from doi_train.cli import main
from doi_train.swing_up.scoring import nominal_cases, score, with_parameter_error


def test_the_shipped_policy_swings_up_over_the_whole_range():
    plant = load_plant("double-pendulum")
    cases = with_parameter_error(plant, nominal_cases(plant, 200, seed=5), 0.1, seed=5)
    assert score(plant, Policy.load("double-pendulum"), cases).success >= 0.95


def test_compare_reports_every_method_and_its_policies_can_be_evaluated(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(["compare", "double-pendulum", "--quick", "--out", str(tmp_path)]) == 0
    summary = capsys.readouterr().out.split("\n\n")[1].splitlines()
    rows = dict(line.split("  ", 1) for line in summary[2:7])
    assert [*rows] == ["open loop", "pointwise Riccati", "time-varying LQR", "PILCO", "DOI"]
    assert rows["open loop"].split()[0] == "0.0%"
    assert rows["time-varying LQR"].split()[0] == "100.0%"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("sensor noise", "parameter error", "delay", "pushes"))
    assert "With rods up to 10% off: time-varying LQR" in page

    policy = ["--policy", str(tmp_path / "time-varying-lqr.onnx")]
    options = ["--count", "4", "--no-optimum", "--out", str(tmp_path)]
    assert main(["evaluate", "double-pendulum", *policy, *options]) == 0
    assert "100.0%" in capsys.readouterr().out
    with Image.open(tmp_path / "animation.gif") as gif:
        assert gif.n_frames > 100
