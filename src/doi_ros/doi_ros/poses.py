"""Planar poses to and from ROS messages."""

import math

from geometry_msgs import msg
from transforms3d.euler import euler2quat, quat2euler

from doi_core.errors import InputError
from mip_robot.state import Pose, checked_pose


def planar_pose(position: msg.Point | msg.Vector3, turn: msg.Quaternion) -> Pose:
    """The pose that someone sent. The quaternion may have any length; zero means no turn."""
    wxyz = turn.w, turn.x, turn.y, turn.z
    if not all(map(math.isfinite, wxyz)):
        raise InputError(f"the orientation {wxyz} is not finite")
    scale = max(map(abs, wxyz)) or 1.0
    _, _, yaw = quat2euler([part / scale for part in wxyz])
    return checked_pose(position.x, position.y, yaw)


def from_message(pose: msg.Pose) -> Pose:
    return planar_pose(pose.position, pose.orientation)


def to_message(pose: Pose) -> msg.Pose:
    message = msg.Pose()
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    orient(message.orientation, pose.yaw)
    return message


def stamped(pose: Pose, frame: str = "") -> msg.PoseStamped:
    message = msg.PoseStamped(pose=to_message(pose))
    message.header.frame_id = frame
    return message


def orient(quaternion: msg.Quaternion, yaw: float, tilt: float = 0.0) -> None:
    """Set `quaternion` to a turn by `yaw`, and then a lean forward by `tilt`."""
    quaternion.w, quaternion.x, quaternion.y, quaternion.z = euler2quat(0.0, tilt, yaw).tolist()
