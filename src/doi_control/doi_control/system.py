"""The running system as plain data. `mip.launch.py` and `mip up` both start what it describes."""

import difflib
import re
import secrets
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path

from doi_control.controller.settings import EXCITATION, GOAL_TOPICS, LAMBDA, POLICY, TUNING
from doi_control.parameter_file import check_parameter_file
from doi_control.recording.folder import check_new
from doi_core.errors import InputError
from doi_ros.settings import FRAME_PREFIX, MAP_IS_ODOM, PORT, PRIORITY, PROTOCOL, ROBOT, Setting
from doi_sim.settings import LOCKSTEP, PHYSICS, PLANT_PREFIX, SEED, START

BACKEND = Setting(
    "backend",
    "sim",
    "The simulator, a real Teensy, or the bridge with a virtual Teensy.",
    choices=("sim", "teensy", "virtual"),
)
FAULTS = Setting("faults", "", "Faults for the virtual Teensy to show, with commas between them.")
USE_SIM_TIME = Setting("use_sim_time", False, "Take the time from the simulator's /clock.")

_CONTROLLER = (ROBOT, POLICY, LAMBDA, EXCITATION, GOAL_TOPICS, *TUNING, PRIORITY)
_BASE = (ROBOT, FRAME_PREFIX, MAP_IS_ODOM, PRIORITY)
_BY_BACKEND = {
    "sim": (SEED, LOCKSTEP, USE_SIM_TIME, PHYSICS, *START),
    "teensy": (PORT, PROTOCOL),
    "virtual": (SEED, PROTOCOL, FAULTS),
}
_COMMON = (
    BACKEND,
    *_CONTROLLER,
    Setting("record", "", "Record a bag into this new folder."),
    Setting("viewer", True, "Serve the live view on this machine."),
    Setting("viewer_port", 8080, "The live view's port, or the first one to try.", 0, 65535),
    Setting("viewer_network", False, "Open the live view to the local network, behind a secret."),
    Setting("rviz", False, "Start RViz."),
    Setting("namespace", "", "Put every node and topic in it. It is the default frame prefix."),
    *_BASE,
    Setting("params_file", "", "A ROS parameter file. Arguments take precedence over it."),
)
ARGUMENTS = {s.name: s for group in (_COMMON, *_BY_BACKEND.values()) for s in group}


@dataclass(frozen=True)
class Process:
    """One node. When an `essential` one ends, so does the system."""

    package: str
    executable: str
    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    essential: bool = True


@dataclass(frozen=True)
class System:
    processes: list[Process]
    namespace: str
    parameter_files: list[str]


def is_argument(name: str) -> bool:
    return name in ARGUMENTS or name.startswith(PLANT_PREFIX)


def describe(arguments: Mapping[str, str]) -> System:
    """Only the arguments given become parameters, so that a parameter file can set the rest."""
    given = {name: _parse(name, text) for name, text in arguments.items()}
    value = {name: setting.default for name, setting in ARGUMENTS.items()} | given
    backend, namespace = value["backend"], value["namespace"].strip("/")
    _check_backend(backend, given)
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", namespace, re.ASCII):
        raise InputError(f"namespace must be letters, digits, _ and /, not {namespace!r}")
    if namespace and not value["frame_prefix"]:
        given["frame_prefix"] = f"{namespace}/"
    files = [str(Path(value["params_file"]).expanduser())] if value["params_file"] else []
    for file in files:
        check_parameter_file(Path(file), namespace)
    if value["lockstep"]:  # where the world waits, no state grows old
        given |= {"use_sim_time": True, "max_state_age": 0.0}

    def pick(*settings: Setting) -> dict[str, Any]:
        return {s.name: given[s.name] for s in (*settings, USE_SIM_TIME) if s.name in given}

    controller = pick(*_CONTROLLER)
    processes = [Process("doi_control", "controller", "doi_controller", controller)]
    if backend == "sim":
        base = pick(*_BASE, *_BY_BACKEND[backend])
        base |= {name: given[name] for name in given if name.startswith(PLANT_PREFIX)}
        base["wait_for_recorder"] = controller["wait_for_recorder"] = bool(value["record"])
        processes.append(Process("doi_sim", "simulator", "doi_sim", base))
    else:
        base = pick(*_BASE, PORT, PROTOCOL)
        if backend == "virtual":
            link = Path(tempfile.gettempdir()) / f"doi-teensy-{secrets.token_hex(8)}"
            base["port"] = str(link)
            teensy = pick(ROBOT, *_BY_BACKEND[backend]) | {"port": str(link)}
            processes.append(Process("doi_sim", "virtual_teensy", "virtual_teensy", teensy))
        processes.append(Process("mip_hw_bridge", "bridge", "mip_hw_bridge", base))
    if value["record"]:
        folder = {"folder": str(check_new(value["record"]))}
        essential = backend != "teensy"  # a full disk must not topple a real robot
        processes.append(Process("doi_control", "recorder", "doi_recorder", folder, (), essential))
    if value["viewer"]:
        own = {name: f"viewer_{name}" for name in ("port", "network")}
        viewer = pick(ROBOT) | {name: given[own[name]] for name in own if own[name] in given}
        processes.append(Process("doi_control", "viewer", "doi_viewer", viewer, essential=False))
    if value["rviz"]:
        config = ("-d", str(get_package_share_path("doi_control") / "config" / "mip.rviz"))
        processes.append(Process("rviz2", "rviz2", "rviz", pick(), config, essential=False))
    return System(processes, f"/{namespace}", files)


def _parse(name: str, text: str) -> Any:
    if name.startswith(PLANT_PREFIX):  # the simulator checks the name and the range
        return Setting(name, 0.0, "").parse(text)
    if name not in ARGUMENTS:
        near = difflib.get_close_matches(name, ARGUMENTS, 1)
        hint = f"did you mean {near[0]}? " if near else ""
        raise InputError(f"there is no argument {name!r}; {hint}valid: {', '.join(ARGUMENTS)}")
    return ARGUMENTS[name].parse(text)


def _check_backend(backend: str, given: Mapping[str, Any]) -> None:
    """Refuse an argument that would have no effect, such as a port for the simulator."""
    for name, value in given.items():
        setting = ARGUMENTS.get(name, PHYSICS)  # plant.* goes with the simulator too
        users = [other for other, settings in _BY_BACKEND.items() if setting in settings]
        if users and backend not in users and value != setting.default:
            raise InputError(f"{name} needs backend:={' or '.join(users)}, not {backend}")
