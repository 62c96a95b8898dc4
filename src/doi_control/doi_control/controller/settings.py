"""The controller's parameters."""

from doi_ros.settings import Setting
from mip_robot.control import defaults

POLICY = Setting(
    "policy", "", "A shipped policy's name, a policy file or lqr. Empty takes the robot's own."
)
LAMBDA = Setting("lambda", 0.0, "From -1, gentle, to 1, brisk.", -1.0, 1.0, live=True)
EXCITATION = Setting(
    "excitation",
    0.0,
    "Strength of the test motion of policy:=lqr; 1 suits `doi identify`.",
    0.0,
    1.0,
)
GOAL_TOPICS = Setting(
    "goal_topics", True, "Listen for goals and paths. Turn it off under Nav2, which takes them."
)
TUNING = (
    Setting(
        "position_tolerance",
        defaults.POSITION_TOLERANCE,
        "Arrived within this distance [m].",
        1e-3,
        10.0,
        live=True,
    ),
    Setting(
        "yaw_tolerance",
        defaults.YAW_TOLERANCE,
        "Arrived within this angle [rad].",
        1e-3,
        4.0,
        live=True,
    ),
    Setting("path_speed", defaults.PATH_SPEED, "Speed along a path [m/s].", 0.05, 2.0, live=True),
    Setting(
        "max_speed",
        defaults.MAX_SPEED,
        "Limit for velocities, paths and moving goals [m/s].",
        0.05,
        defaults.MOST_SPEED,
    ),
    Setting(
        "max_yaw_rate",
        defaults.MAX_YAW_RATE,
        "Limit for velocities, paths and moving goals [rad/s].",
        0.1,
        defaults.MOST_YAW_RATE,
    ),
    Setting(
        "max_state_age", 0.1, "An older state gets zero duties [s]. 0 takes any age.", 0.0, 3600.0
    ),
)
