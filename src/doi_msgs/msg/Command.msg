# The answer to one state, with all that is needed to evaluate it later.

std_msgs/Header header  # that of the state
uint64 sequence         # that of the state
uint64 sender           # drawn by each controller at its start, so that a second one is noticed

float64 left   # by motors.kind, a duty in [-1, 1], N m or rad/s at the wheel; positive drives forward
float64 right

# The goal in force, in the odometry frame
float64 goal_x     # [m]
float64 goal_y     # [m]
float64 goal_yaw   # [rad]
uint32 goal_count  # 0 until the first goal, then one more for each. A moving goal counts once.

float64 lam  # lambda in [-1, 1]; higher is brisker
