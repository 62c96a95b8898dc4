# Whether the motors run and, if not, why. Latched; published on each change and once a second.

string START = "start"              # not armed yet
string STOPPED = "stopped"          # on request
string FALL = "fall"
string OVERSPEED = "overspeed"
string LIFTED = "lifted"
string SATURATED = "saturated"      # a second at the limit
string LINK_LOST = "link_lost"      # no states from the robot
string SILENT = "silent"            # no commands from the controller
string BAD_COMMAND = "bad_command"
string BAD_STATE = "bad_state"
string BATTERY = "battery"          # empty, or switched off
string FAULT = "fault"              # any other that the robot reports

std_msgs/Header header  # that of the newest state
uint64 sequence         # that of the newest state
bool armed
bool battery_low  # while set, the robot keeps balancing and takes no drives
string cause      # one of the above, or empty while armed
string reason     # the cause or the low battery in words, or empty
string advice     # what to do next, or empty
float64 limit     # of a command, in its unit: 1 for a duty
