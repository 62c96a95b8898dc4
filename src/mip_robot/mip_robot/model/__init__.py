"""How the robot moves: rigid body, motors and sensors, and the same in MuJoCo."""
