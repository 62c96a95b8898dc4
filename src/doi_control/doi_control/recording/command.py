"""`mip record`: record a robot that is already running."""

import argparse
from collections.abc import Sequence
from datetime import datetime


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mip record", description="Record the running robot as a rosbag2, until Ctrl-C."
    )
    parser.add_argument(
        "folder",
        nargs="?",
        default=f"mip_{datetime.now():%Y_%m_%d-%H_%M_%S}",
        help="a new or empty folder [mip_DATE-TIME]",
    )
    parser.add_argument("-n", "--namespace", metavar="NAME", help="the robot's namespace")
    arguments = parser.parse_args(argv)

    # Imported here to keep --help quick.
    from doi_control.recording.node import Recorder
    from doi_ros.running import run_node

    return run_node(lambda: Recorder(arguments.folder, arguments.namespace))
