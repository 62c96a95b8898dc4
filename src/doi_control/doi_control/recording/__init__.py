"""Record a running robot as a rosbag2."""
