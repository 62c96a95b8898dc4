"""Read recorded runs from rosbag2 files, without ROS.

storage ─▶ mcap_file, sqlite_file ─▶ decoding ─▶ robot_messages ─▶ matching, events ─▶ run
"""

from doi_core.bags.events import Event
from doi_core.bags.run import Run, read_run

__all__ = ["Event", "Run", "read_run"]
