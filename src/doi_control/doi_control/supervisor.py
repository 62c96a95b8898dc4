"""`mip up`: runs the system's nodes as child processes, with no need for `ros2 launch`."""

import argparse
import ctypes
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

from doi_control.system import ARGUMENTS, Process, System, describe
from doi_core.errors import InputError
from doi_ros.claims import check_free

_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_WATCHED = {signal.SIGCHLD, *_STOP_SIGNALS}
_GRACE = 15.0  # [s] for a node to finish, such as by closing its bag


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "mip up",
        description="Start the robot and its controller. Ctrl-C stops everything.",
        epilog=_argument_help(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("arguments", nargs="*", metavar="NAME:=VALUE")
    arguments = {}
    for word in parser.parse_args(argv).arguments:
        name, separator, arguments[name] = word.partition(":=")
        if not separator:
            raise InputError(f"write arguments as NAME:=VALUE, such as lambda:=0.3, not {word!r}")
    return run(describe(arguments))


def command_line(system: System, process: Process) -> list[str]:
    try:
        prefix = Path(get_package_prefix(process.package))
    except PackageNotFoundError:
        raise InputError(f"the ROS package {process.package} is not installed") from None
    words = [str(prefix / "lib" / process.package / process.executable), *process.arguments]
    words += ["--ros-args", "-r", f"__ns:={system.namespace}"]
    for file in (*system.parameter_files, _own_parameters(system, process)):
        words += ["--params-file", file]
    return words


def _own_parameters(system: System, process: Process) -> str:
    """A parameter file in this process's memory. `-p` would lose to a file that names the node."""
    node = f"{system.namespace.rstrip('/')}/{process.name}"
    content = {node: {"ros__parameters": process.parameters}} if process.parameters else {}
    descriptor = os.memfd_create(process.name)
    os.write(descriptor, json.dumps(content, ensure_ascii=False).encode())
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def run(system: System) -> int:
    """Wait for a signal or the end of an essential node, and then stop all the others."""
    check_free(system.namespace)
    commands = [(process, command_line(system, process)) for process in system.processes]
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    children = {
        subprocess.Popen(command, start_new_session=True, preexec_fn=_tie_to_parent): process
        for process, command in commands
    }
    try:
        while signal.sigwait(_WATCHED) == signal.SIGCHLD:
            for child in [child for child in children if child.poll() is not None]:
                process = children.pop(child)
                print(f"{process.name} ended with code {child.returncode}", file=sys.stderr)
                if process.essential:
                    return 2 if child.returncode == 2 else 1
        return 0
    finally:
        for child in children:
            child.terminate()
        for child, process in children.items():
            try:
                child.wait(_GRACE)
            except subprocess.TimeoutExpired:
                child.kill()
                print(f"{process.name} did not stop, and was killed", file=sys.stderr)


def _tie_to_parent() -> None:
    """Even if `mip up` is killed outright, no node may go on driving motors."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED)


def _argument_help() -> str:
    lines = ["arguments, with their defaults:"]
    for name, setting in ARGUMENTS.items():
        choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
        head = f"  {name}:={str(setting.default).lower()}".ljust(28)
        text = setting.description + choices
        lines += textwrap.wrap(text, 100, initial_indent=head, subsequent_indent=" " * 28)
    lines.append("  plant.NAME:=VALUE".ljust(28) + "Set one true parameter of the simulated robot.")
    return "\n".join(lines)
