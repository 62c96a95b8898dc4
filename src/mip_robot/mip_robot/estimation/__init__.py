"""From IMU and encoders to the state of the robot."""
