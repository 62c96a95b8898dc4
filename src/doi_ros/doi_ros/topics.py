"""Names, relative to the robot's namespace, and qualities of service."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

STATE = "mip/state"
COMMAND = "mip/command"
STATUS = "mip/status"
MOTORS = "mip/motors"
EVENTS = "mip/events"
GOAL = "goal_pose"
VELOCITY = "cmd_vel"

ARM = "mip/arm"
STOP = "mip/stop"
HOLD = "mip/hold"
RESET = "doi_sim/reset"
PUSH = "doi_sim/push"
DRIVE_TO_POSE = "mip/drive_to_pose"
DRIVE_COURSE = "mip/drive_course"

# A recorder can have every message again, while the loop never waits for a lost one.
LOOP_PUBLISHER = QoSProfile(depth=1000)
LOOP_SUBSCRIBER = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
