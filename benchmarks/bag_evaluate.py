"""Time and memory of `mip evaluate`, with its page and CSV, on an hour's bag.

    ./run python benchmarks/bag_evaluate.py [--minutes 60]

The bags are made up: noisy approaches to a new goal every 10 s, on the topics that the recorder
takes from a real-time run. The target is 15 s and 500 MB.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing import Process
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from tqdm import trange

from doi_control.recording.channels import describe
from doi_control.recording.writer import BagWriter, Channel
from doi_msgs.msg import Command, Motors, State, Status
from mip_robot.state import RobotState

STEP = 10**7  # [ns]


def steps(count: int) -> Iterator[tuple[int, list[tuple[Channel, bytes]]]]:
    rng = np.random.default_rng(0)
    states = describe("/mip/state", "doi_msgs/msg/State")
    commands = describe("/mip/command", "doi_msgs/msg/Command")
    diagnostics = DiagnosticArray(status=[DiagnosticStatus(values=[KeyValue()] * 6)])
    others = [
        (period, describe(topic, kind), serialize_message(message))
        for period, topic, kind, message in (  # [steps]
            (1, "/odom", "nav_msgs/msg/Odometry", Odometry()),
            (1, "/tf", "tf2_msgs/msg/TFMessage", TFMessage(transforms=[TransformStamped()] * 3)),
            (1, "/joint_states", "sensor_msgs/msg/JointState", JointState(position=[0.0, 0.0])),
            (10, "/mip/status", "doi_msgs/msg/Status", Status()),
            (50, "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", diagnostics),
            (100, "/mip/motors", "doi_msgs/msg/Motors", Motors(armed=True)),
        )
    ]
    state, command, pose, goal = State(armed=True), Command(), np.zeros(7), np.zeros(7)
    state.header.frame_id = "odom"
    command.header = state.header
    for step in trange(count, desc="writing", leave=False, disable=None):
        if step % 1000 == 0:
            goal[:3] = command.goal_x, command.goal_y, command.goal_yaw = rng.uniform(-1, 1, 3)
            command.goal_count += 1
            command.lam = step // 60_000 * 0.1 % 1
        pose += 0.01 * (goal - pose)
        for name, value in zip(RobotState._fields, pose + rng.normal(0, 0.003, 7), strict=True):
            setattr(state, name, value)
        command.left, command.right = rng.normal(0, 0.1, 2)
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(step * STEP, 10**9)
        state.sequence = command.sequence = step + 1
        loop = [(states, serialize_message(state)), (commands, serialize_message(command))]
        due = [(channel, data) for period, channel, data in others if step % period == 0]
        yield step * STEP, loop + due


def write_bags(folder: Path, count: int) -> None:
    with ExitStack() as stack:
        mcap = BagWriter(folder / "mcap")
        stack.callback(mcap.close)
        sqlite = stack.enter_context(Writer(folder / "sqlite3", version=8))
        connections = {}
        for stamp, messages in steps(count):
            for channel, data in messages:
                if channel not in connections:
                    connections[channel] = sqlite.add_connection(
                        channel.topic,
                        channel.message_type,
                        msgdef=channel.definition,
                        rihs01=channel.type_hash,
                    )
                sqlite.write(connections[channel], stamp, data)
                mcap.write(channel, stamp, stamp, data)
            if stamp % (40 * STEP) == 0:
                mcap.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=60)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, because a child's peak memory starts at its parent's.
        writing = Process(target=write_bags, args=(folder, round(minutes * 6000)))
        writing.start()
        writing.join()
        for bag in (folder / "mcap", folder / "sqlite3"):
            size = sum(file.stat().st_size for file in bag.iterdir())
            start = time.perf_counter()
            child = subprocess.Popen(
                ["mip", "evaluate", bag], cwd=folder, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                raise SystemExit("mip evaluate failed")
            print(
                f"{bag.name}, {minutes:g} min, {size / 1e6:.0f} MB on disk: "
                f"{time.perf_counter() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of "
                f"processor), peak {usage.ru_maxrss * 1024 / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
