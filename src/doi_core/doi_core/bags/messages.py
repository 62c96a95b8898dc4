"""The messages that make a run, and the fields that are read from them."""

from dataclasses import dataclass

STATE_NAMES = ("x", "y", "yaw", "tilt", "tilt_rate", "speed", "yaw_rate")
GOAL_NAMES = ("goal_x", "goal_y", "goal_yaw")
IDENTITY = ("header.stamp.sec", "header.stamp.nanosec", "sequence")  # of a state


@dataclass(frozen=True)
class Message:
    """`definition` is for bags that store none, as Humble's sqlite3 bags. rosbags knows ROS's."""

    topic: str  # the end of its name
    message_type: str
    fields: tuple[str, ...]
    definition: str = ""


def _doubles(*names: str) -> str:
    return "".join(f"float64 {name}\n" for name in names)


_HEAD = "std_msgs/Header header\nuint64 sequence\n"

STATE = Message(
    "/mip/state",
    "doi_msgs/msg/State",
    fields=(*IDENTITY, "episode", "armed", *STATE_NAMES),
    definition=f"{_HEAD}uint32 episode\nbool armed\n{_doubles(*STATE_NAMES)}",
)
COMMAND = Message(
    "/mip/command",
    "doi_msgs/msg/Command",
    fields=(*IDENTITY, "left", "right", *GOAL_NAMES, "goal_count", "lam"),
    definition=f"{_HEAD}uint64 sender\n{_doubles('left', 'right', *GOAL_NAMES)}"
    "uint32 goal_count\nfloat64 lam\n",
)

# A run needs none of the following. They say why things happened.
EVENT = Message(
    "/mip/events",
    "doi_msgs/msg/Event",
    fields=(*IDENTITY, "kind", "goal_count", "text"),
    definition=f"{_HEAD}string kind\nuint32 goal_count\nstring text\n",
)
MOTORS = Message(
    "/mip/motors",
    "doi_msgs/msg/Motors",
    fields=(*IDENTITY, "armed", "reason", "limit"),
    definition=f"{_HEAD}bool armed\nbool battery_low\nstring cause\nstring reason\nstring advice\n"
    "float64 limit\n",
)
STATUS = Message(
    "/mip/status",
    "doi_msgs/msg/Status",
    fields=("status", "goal_count"),
    definition="std_msgs/Header header\nstring status\ngeometry_msgs/Pose goal\nuint32 goal_count\n"
    + _doubles("distance", "yaw_error", "lam"),
)
LOG = Message("/rosout", "rcl_interfaces/msg/Log", fields=("name", "msg"))
DIAGNOSTICS = Message(
    "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", fields=("header", "status")
)
