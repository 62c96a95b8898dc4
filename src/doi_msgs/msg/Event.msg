# Something that happened to the robot, for the live view and for reports.

string GOAL = "goal"        # a goal, a path or a course's leg began
string DRIVE = "drive"      # a stream of velocities began
string HOLD = "hold"        # it brakes and keeps its place: on request, or for a low battery
string BLOCKED = "blocked"  # it gave up, since something is in its way
string REFUSED = "refused"  # an order was not taken
string PUSHED = "pushed"    # the simulator shoved it

std_msgs/Header header  # that of the newest state
uint64 sequence         # that of the newest state
string kind             # one of the above
uint32 goal_count       # as in Command, after the event. The simulator gives 0.
string text             # what happened and why, in words
