"""What `pip install` gets: the wheel, built from a copy of the sources and run without them."""

import email
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = "doi_core", "mip_robot", "doi_train"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("setup/requirements", *(f"src/{package}" for package in PACKAGES)):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    [wheel] = source.glob("*.whl")
    shutil.unpack_archive(wheel, site, "zip")
    expected = {
        str(path.relative_to(source / "src" / package))
        for package in PACKAGES
        for path in (source / "src" / package / package).rglob("*")
        if path.is_file()
    }
    shutil.rmtree(source)
    return site, expected


def test_it_holds_every_file_of_the_packages_and_nothing_else(unpacked):
    site, expected = unpacked
    found = {str(p.relative_to(site)) for p in site.rglob("*") if p.is_file()}
    assert {name for name in found if ".dist-info/" not in name} == expected
    assert "doi_core/policies/mip.onnx" in found


def test_it_gives_the_command_and_asks_for_no_ros(unpacked):
    [info] = unpacked[0].glob("*.dist-info")
    assert "doi = doi_train.cli:main" in (info / "entry_points.txt").read_text()
    needed = email.message_from_bytes((info / "METADATA").read_bytes()).get_all("Requires-Dist")
    assert any(name.startswith("onnxruntime") for name in needed)
    assert not [name for name in needed if name.startswith(("ros-", "rclpy", "colcon"))]
    assert (info / "licenses/LICENSE").exists()


def test_it_runs_from_another_folder(unpacked, tmp_path):
    code = f"""
import sys
sys.path.insert(0, {str(unpacked[0])!r})
sys.dont_write_bytecode = True
sys.modules["rclpy"] = None
import doi_core, doi_train.cli
assert all(module.__file__.startswith(sys.path[0]) for module in (doi_core, doi_train))
sys.exit(doi_train.cli.main(["export", "mip"]))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "runs/mip/export/mip_policy.c").exists()
