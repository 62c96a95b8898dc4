"""The messages that make a run, and the fields that are read from them."""

from dataclasses import dataclass

STATE_NAMES = ("x", "y", "yaw", "tilt", "tilt_rate", "speed", "yaw_rate")
GOAL_NAMES = ("goal_x", "goal_y", "goal_yaw")
_IDENTITY = ("header.stamp.sec", "header.stamp.nanosec", "sequence")  # of a state


@dataclass(frozen=True)
class Message:
    """`definition` is used for bags that store none, as Humble's sqlite3 bags do."""

    topic: str  # below the robot's namespace
    message_type: str
    fields: tuple[str, ...]
    definition: str


def _doubles(*names: str) -> str:
    return "".join(f"float64 {name}\n" for name in names)


_HEAD = "std_msgs/Header header\nuint64 sequence\n"

STATE = Message(
    "/mip/state",
    "doi_msgs/msg/State",
    fields=(*_IDENTITY, "armed", *STATE_NAMES),
    definition=f"{_HEAD}uint32 episode\nbool armed\n{_doubles(*STATE_NAMES)}",
)
COMMAND = Message(
    "/mip/command",
    "doi_msgs/msg/Command",
    fields=(*_IDENTITY, "left", "right", *GOAL_NAMES, "goal_count", "lam"),
    definition=f"{_HEAD}uint64 sender\n{_doubles('left', 'right', *GOAL_NAMES)}"
    "uint32 goal_count\nfloat64 lam\n",
)
