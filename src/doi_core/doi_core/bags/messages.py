"""The two messages that make a run, and the fields that are read from them."""

from dataclasses import dataclass

import numpy as np

STATE_NAMES = ("x", "y", "yaw", "tilt", "tilt_rate", "speed", "yaw_rate")
GOAL_NAMES = ("goal_x", "goal_y", "goal_yaw")


@dataclass(frozen=True)
class Message:
    """`definition` is used for bags that store none, as Humble's sqlite3 bags do."""

    topic: str  # below the robot's namespace
    message_type: str
    definition: str
    fields: np.dtype


def _doubles(*names: str) -> str:
    return "".join(f"float64 {name}\n" for name in names)


_HEADER = f"""{"=" * 80}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
{"=" * 80}
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
"""
_IDENTITY = [("header.stamp.sec", "i4"), ("header.stamp.nanosec", "u4"), ("sequence", "i8")]

STATE = Message(
    "/mip/state",
    "doi_msgs/msg/State",
    "std_msgs/Header header\nuint64 sequence\nuint32 episode\nbool armed\n"
    + _doubles(*STATE_NAMES)
    + _HEADER,
    np.dtype([*_IDENTITY, ("armed", "?"), *((name, "f8") for name in STATE_NAMES)]),
)
COMMAND = Message(
    "/mip/command",
    "doi_msgs/msg/Command",
    "std_msgs/Header header\nuint64 sequence\nuint64 sender\n"
    + _doubles("left", "right", *GOAL_NAMES)
    + "uint32 goal_count\nfloat64 lam\n"
    + _HEADER,
    np.dtype(
        [*_IDENTITY, ("goal_count", "u4")]
        + [(name, "f8") for name in ("left", "right", *GOAL_NAMES, "lam")]
    ),
)
