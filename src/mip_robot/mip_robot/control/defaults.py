"""What the `Balancer` and the controller node both start with. The launch file reads these too."""

MAX_SPEED, PATH_SPEED = 0.8, 0.3  # [m/s]
MAX_YAW_RATE = 3.0  # [rad/s]
POSITION_TOLERANCE, YAW_TOLERANCE = 0.05, 0.15  # [m], [rad]

MOST_SPEED, MOST_YAW_RATE = 2.0, 8.0  # [m/s], [rad/s] that a limit may be set to
# Holds in bags without events are recognised by this, so stored bags depend on its value.
BRAKING_TIME = 0.35  # [s] A hold's goal lies this far ahead, at the robot's speed.
