"""What a new user's machine sees: an empty home folder, or no training packages."""

import os
import subprocess
import sys


def test_running_a_policy_leaves_no_telemetry_in_the_home_folder(tmp_path):
    code = """
import os, sys, doi_core
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
policy = doi_core.Policy.load("mip")
policy.step([[0] * 7], policy.initial_memory())
"""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_"))}
    subprocess.run([sys.executable, "-c", code], env=inherited | {"HOME": tmp_path}, check=True)
    assert not list(tmp_path.iterdir())


def test_a_missing_training_package_gets_a_message(tmp_path):
    code = """
import sys, doi_train.cli
sys.modules["onnx"] = None
sys.exit(doi_train.cli.main(["export"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "onnx" in done.stderr and "without --robot" in done.stderr
