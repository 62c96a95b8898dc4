"""The lists in setup/requirements and the package.xml files agree with what the source imports."""

import ast
import os
import runpy
import subprocess
import sys
import venv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
CHECK = runpy.run_path(str(ROOT / "setup/check_libraries.py"))
requirements, lower_bound = CHECK["requirements"], CHECK["lower_bound"]

PACKAGES = sorted(path.parent.name for path in ROOT.glob("src/*/setup.py"))
# The modules whose package has another name, at pip or in ROS.
PROVIDERS = {
    "PIL": "pillow",
    "ruamel": "ruamel.yaml",
    "serial": "pyserial",
    "tf2_ros": "tf2_ros_py",
    "urdf_parser_py": "urdfdom-py",
    "yaml": "pyyaml",
}
ON_REQUEST = {"gymnasium", "mujoco", "urdfdom-py", "xacro", "xacrodoc"}  # left out by --robot
BUILD_TOOLS = {"colcon-common-extensions", "packaging", "setuptools"}
# Ubuntu 22.04's releases, the oldest that rosdep installs for any ROS 2 that we support.
ROSDEP = {"python3-jinja2": ("jinja2", "3.0.3"), "python3-serial": ("pyserial", "3.5")}


def listed(*lists):
    return {canonicalize_name(r.name): r for r in requirements(*lists)}


def declared(package):
    manifest = ElementTree.parse(ROOT / "src" / package / "package.xml")
    return {element.text for element in manifest.iter("exec_depend")}


def imported_by(package):
    modules = set()
    for file in (ROOT / "src" / package / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {package, *sys.stdlib_module_names}
    return {canonicalize_name(PROVIDERS.get(module, module)) for module in modules}


@pytest.fixture(scope="module")
def imported():
    return {package: imported_by(package) for package in PACKAGES}


def test_every_requirement_has_a_lower_bound():
    lists = [path.stem for path in ROOT.glob("setup/requirements/*.txt")]
    assert "core" in lists
    assert [r.name for r in requirements(*lists) if lower_bound(r) is None] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_every_import_is_installed_with_its_package(package, imported):
    lists = {"doi_core": [], "mip_robot": [], "doi_train": ["train"]}.get(package, ["robot"])
    from_ros = set(map(canonicalize_name, declared(package)))
    assert imported[package] - set(listed("core", *lists)) - from_ros <= ON_REQUEST


def test_every_requirement_is_imported(imported):
    used = set().union(*imported.values())
    assert set(listed("core", "robot", "train")) - used == BUILD_TOOLS
    assert set(listed("train")) >= ON_REQUEST


def test_rosdep_installs_no_library_that_is_too_old_or_from_pip():
    keys = {key for package in PACKAGES for key in declared(package)}
    assert {k for k in keys if k.startswith("python") or k.endswith("-pip")} == set(ROSDEP)
    libraries = listed("core", "robot")
    assert all(release in libraries[name].specifier for name, release in ROSDEP.values())


def test_a_library_that_is_too_old_stops_the_build_and_is_named(tmp_path):
    (tmp_path / "pydantic-1.10.4.egg-info").write_text("Name: pydantic\nVersion: 1.10.4\n")
    done = subprocess.run(
        [sys.executable, "setup.py", "install", "--help"],
        cwd=ROOT / "src/doi_core",
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "pydantic is 1.10.4, but 2" in done.stderr and "numpy" not in done.stderr


def test_a_library_of_the_environment_wins_over_one_that_the_system_claims(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    [libraries] = tmp_path.glob("venv/lib/python*/site-packages")
    for folder, age in ((libraries, "new"), (tmp_path, "old")):
        (folder / "mpl_toolkits").mkdir()
        (folder / "mpl_toolkits/mplot3d.py").write_text(f"print({age!r})")
    # What Debian's matplotlib-3.6.3-nspkg.pth does. Python reads it after the environment's files.
    (libraries / "system.pth").write_text(
        "import sys, types; m = sys.modules.setdefault('mpl_toolkits', types.ModuleType('_'));"
        f"vars(m).setdefault('__path__', []).append({str(tmp_path / 'mpl_toolkits')!r})"
    )
    command = [python, "-I", "-c", "import mpl_toolkits.mplot3d"]
    assert subprocess.check_output(command) == b"old\n"
    subprocess.run([python, ROOT / "setup/prefer_venv.py"], check=True)
    assert subprocess.check_output(command) == b"new\n"
