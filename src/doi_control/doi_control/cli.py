"""The `mip` command. Each subcommand is imported when it is used."""

import argparse
import math
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from doi_core.errors import InputError, reader_gone

# These parse their own arguments.
_MODULES = {
    "up": ("doi_control.supervisor", "start the robot and its controller"),
    "record": ("doi_control.recording.command", "record a bag"),
    "evaluate": ("doi_control.evaluation.command", "score and compare bags"),
    "check": ("mip_hw_bridge.check.command", "find wiring faults on a real robot"),
}
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


def _interrupt(*_: object) -> NoReturn:
    """However the command is ended, it brakes the robot first, and no second signal stops that."""
    for number in _ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def finite(text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"use a finite number such as 0.5, not {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mip", description="Run and drive the balancing robot.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, text) in _MODULES.items():
        commands.add_parser(name, help=text)

    def add(name: str, text: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        command.add_argument("-n", "--namespace", default="/", help="the robot's namespace")
        command.add_argument(
            "--patience", type=finite, default=10.0, help="seconds to look for the robot (10)"
        )
        return command

    goal = add("goal", "send a goal")
    goal.add_argument("x", type=finite, help="metres")
    goal.add_argument("y", type=finite, help="metres")
    goal.add_argument("yaw", type=finite, nargs="?", default=0.0, help="radians (0)")
    goal.add_argument(
        "--wait", action="store_true", help="return on arrival; ending the command brakes"
    )
    goal.add_argument("--timeout", type=finite, default=0.0, help="give up waiting after seconds")
    goal.add_argument("--tolerance", type=finite, default=0.0, help="metres that count as there")
    goal.add_argument("--yaw-tolerance", type=finite, default=0.0, help="radians likewise")
    course = add("course", "drive the thesis's ten goals, 220 s in all")
    course.add_argument("--seconds", type=finite, default=10.0, help="for each leg (10)")
    for command in (goal, course):
        command.add_argument("--frame", default="odom", help="odom (default), map or base_link")
    add("lambda", "set lambda").add_argument("value", help="from -1, gentle, to 1, brisk")
    add("status", "print what the robot is doing")
    add("arm", "power the motors and balance on the spot")
    add("hold", "brake and keep balancing")
    add("stop", "cut the motors, so that the robot falls")
    add("reset", "stand the simulated robot up at its start")
    add("push", "shove the simulated robot").add_argument(
        "speed", type=finite, nargs="?", default=0.3, help="m/s, forward (0.3)"
    )
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        if argv and argv[0] in _MODULES:
            return import_module(_MODULES[argv[0]][0]).main(argv[1:])
        arguments = _parser().parse_args(argv)
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, _interrupt)
        return import_module("doi_control.remote.command").run(arguments)
    except BrokenPipeError:
        return reader_gone()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def script() -> NoReturn:
    """Fast DDS sleeps for 0.1 s as Python exits. A command to the robot need not wait for that."""
    status = main()
    if "doi_control.remote.node" not in sys.modules:
        sys.exit(status)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
