"""Read recorded runs from rosbag2 files, without ROS."""

from doi_core.bags.run import Run, read_run

__all__ = ["Run", "read_run"]
