# The robot as its sensors report it, once a control step, armed or not.

std_msgs/Header header  # when it was measured, and the odometry frame
uint64 sequence         # counts from 1. A lock-step simulator repeats a state that got no answer.
uint32 episode          # counts armings and resets. On a change the controller starts afresh.
bool armed              # whether commands reach the motors

float64 x          # [m]
float64 y          # [m]
float64 yaw        # [rad] anticlockwise, not wrapped
float64 tilt       # [rad] positive leans forward
float64 tilt_rate  # [rad/s]
float64 speed      # [m/s] forward
float64 yaw_rate   # [rad/s]
