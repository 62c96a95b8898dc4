"""From raw counts to the state of the robot."""
