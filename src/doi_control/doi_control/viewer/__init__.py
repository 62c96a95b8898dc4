"""A live view of the robot in the browser."""
