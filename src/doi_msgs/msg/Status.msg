# What the robot is doing. Latched; published on each change and ten times a second.

string DISARMED = "disarmed"
string DRIVING = "driving"
string ARRIVED = "arrived"
string FALLEN = "fallen"
string CANCELLED = "cancelled"  # balancing, after the goal was given up on request
string BLOCKED = "blocked"      # balancing, after something was in the way

std_msgs/Header header
string status            # one of the above
geometry_msgs/Pose goal  # in the header's frame
uint32 goal_count        # as in Command
float64 distance         # [m] to the goal
float64 yaw_error        # [rad] in [-pi, pi]
float64 lam              # lambda
