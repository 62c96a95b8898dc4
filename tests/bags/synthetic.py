"""Bags made from arrays by the rosbags library, from the .msg files of doi_msgs."""

from functools import cache
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

MESSAGES = Path(__file__).parents[2] / "src/doi_msgs/msg"
STATE, COMMAND = "doi_msgs/msg/State", "doi_msgs/msg/Command"
EVENT, MOTORS, STATUS = (f"doi_msgs/msg/{name}" for name in ("Event", "Motors", "Status"))
EPOCH = 1_800_000_000 * 10**9


@cache
def typestore():
    store = get_typestore(Stores.ROS2_JAZZY)
    for name in (STATE, COMMAND, EVENT, MOTORS, STATUS):
        text = (MESSAGES / f"{name.split('/')[-1]}.msg").read_text(encoding="utf-8")
        store.register(get_types_from_msg(text, name))
    return store


def random_arrays(count, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "states": rng.uniform(-1, 1, (count, 7)),
        "commands": rng.uniform(-1, 1, (count, 2)),
        "goals": rng.uniform(-1, 1, (count, 3)),
        "lambdas": rng.uniform(-1, 1, count),
    }


def messages(
    states,
    commands,
    goals=0.0,
    lambdas=0.0,
    armed=True,
    goal_counts=1,
    episodes=1,
    dt=0.01,
    epoch=EPOCH,
    namespace="",
    frame="odom",
    little_endian=True,
):
    """A list of (topic, type, log time, bytes): each state, then its command."""
    store, count = typestore(), len(states)
    types = store.types
    goals = np.broadcast_to(goals, (count, 3))
    lambdas, armed, goal_counts, episodes = (
        np.broadcast_to(value, count) for value in (lambdas, armed, goal_counts, episodes)
    )
    result = []
    for i in range(count):
        time = epoch + round(i * dt * 1e9)
        stamp = types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
        header = types["std_msgs/msg/Header"](stamp, frame)
        state = types[STATE](header, i + 1, int(episodes[i]), bool(armed[i]), *states[i])
        command = types[COMMAND](
            header, i + 1, 7, *commands[i], *goals[i], int(goal_counts[i]), lambdas[i]
        )
        for topic, kind, delay, message in (
            ("/mip/state", STATE, 100_000, state),
            ("/mip/command", COMMAND, 600_000, command),
        ):
            data = store.serialize_cdr(message, kind, little_endian=little_endian)
            result.append((namespace + topic, kind, time + delay, bytes(data)))
    return result


def said(row, topic, kind, make):
    """The item for `make(types, header)`, published just after the state in `row`."""
    types, time = typestore().types, EPOCH + row * 10**7
    stamp = types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
    message = make(types, types["std_msgs/msg/Header"](stamp, "odom"))
    return topic, kind, time + 700_000, bytes(typestore().serialize_cdr(message, kind))


def event(row, kind, goal_count, text, numbered=True):
    values = row + 1 if numbered else 0, kind, goal_count, text
    return said(row, "/mip/events", EVENT, lambda t, head: t[EVENT](head, *values))


def motors_off(row, reason):
    values = row + 1, False, False, "fault", reason, ""
    return said(row, "/mip/motors", MOTORS, lambda t, head: t[MOTORS](head, *values, 1.0))


def log_line(row, logger, text):
    kind = "rcl_interfaces/msg/Log"
    values = 30, logger, text, "", "", 1
    return said(row, "/rosout", kind, lambda t, head: t[kind](head.stamp, *values))


def write_messages(folder, items, storage="mcap", compression="none"):
    writer = Writer(folder, version=9, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, time, data in items:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            writer.write(connections[topic], time, data)
    return folder


def write_bag(folder, states, commands, **details):
    """An MCAP bag of (n, 7) states and (n, 2) commands; see `messages` for the details."""
    return write_messages(folder, messages(states, commands, **details))
