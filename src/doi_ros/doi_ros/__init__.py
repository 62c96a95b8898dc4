"""What the nodes share: parameters, topics and the robot's standard ROS picture."""
