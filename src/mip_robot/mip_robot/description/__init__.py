"""What a person knows of their robot: the robot file, its units and wiring, and its URDF."""
