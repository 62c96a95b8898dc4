"""`mip check`."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

import yaml

from doi_core.errors import InputError
from mip_hw_bridge.check.bench import MAX_DUTY, Bench, Stop
from mip_hw_bridge.check.console import Console
from mip_hw_bridge.check.motors import check_motors
from mip_hw_bridge.check.sensors import check_balance, check_encoders, check_imu, check_link
from mip_robot.description.file import SHIPPED, load_robot

# With these, readings are in the IMU's own axes, and wheels and motors go by channel.
_AS_WIRED = {
    "imu_forward": "+x",
    "imu_up": "+z",
    "balance_tilt": 0.0,
    "swap_motors": False,
    "swap_encoders": False,
    **{f"reverse_{s}_{part}": False for s in ("left", "right") for part in ("motor", "encoder")},
}


def run_check(robot: str, port: str, protocol: str, console: Console) -> Bench:
    """Guide the person through every check, and return the bench with what was found."""
    bench = Bench(load_robot(robot), port, protocol, console)
    try:
        check_link(bench)
        if protocol == "framed":
            _check_wiring(bench)
        else:
            console.say("The thesis firmware has its wiring built in, so that is not checked.")
        check_balance(bench)
    except Stop as stop:
        bench.fault(str(stop))
        console.say("The check stops here.")
    finally:
        bench.close()
    console.say(_verdict(bench, robot))
    return bench


def _check_wiring(bench: Bench) -> None:
    def assume(values: dict[str, Any]) -> None:
        bench.rewire(bench.robot.hardware.model_copy(update=values))

    assume(_AS_WIRED)
    found = check_imu(bench) | check_encoders(bench)
    assume(_AS_WIRED | found)
    check_motors(bench)
    assume(found)


def _verdict(bench: Bench, robot: str) -> str:
    lines = [""]
    if bench.changes:
        sections: dict[str, dict[str, Any]] = {}
        for key, value in bench.changes.items():
            section, name = key.split(".")
            sections.setdefault(section, {})[name] = value
        file = "a robot file of your own" if robot in SHIPPED else robot
        lines += [f"Set these in {file}:", "", yaml.safe_dump(sections, sort_keys=False)]
    if bench.faults:
        lines += ["Still to be put right:", *(f"  {fault}" for fault in bench.faults), ""]
    again = bench.changes or bench.faults
    return "\n".join([*lines, "Then run `mip check` again." if again else "All checks passed."])


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if all is well, 1 if something must be changed, and 2 for bad input."""
    parser = argparse.ArgumentParser(
        prog="mip check",
        description="Check a robot's link, IMU, encoders, motors and balance point, and say what"
        f" to change in its robot file. It asks before it moves a motor, at a duty of {MAX_DUTY}"
        " at most. Options may also be written as for `mip up`, such as port:=/dev/ttyACM0.",
    )
    parser.add_argument("--robot", default="mip", help="the robot file (default: mip)")
    parser.add_argument("--port", default="", help="the serial port (default: found by USB id)")
    parser.add_argument("--protocol", default="framed", help="framed (default) or thesis")
    words = sys.argv[1:] if argv is None else argv
    arguments = parser.parse_args([_as_option(word) for word in words])
    try:
        bench = run_check(arguments.robot, arguments.port, arguments.protocol, Console())
    except InputError as error:
        print(f"\nerror: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted. The motors are off.", file=sys.stderr)
        return 130
    return 1 if bench.changes or bench.faults else 0


def _as_option(word: str) -> str:
    name, assigned, value = word.partition(":=")
    return f"--{name}={value}" if assigned and name.isidentifier() else word
