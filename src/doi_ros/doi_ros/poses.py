"""Planar poses to and from ROS messages."""

from geometry_msgs import msg

from doi_core.robot.frames import Pose, planar_pose, quaternion_xyzw


def from_message(pose: msg.Pose) -> Pose:
    turn = pose.orientation
    return planar_pose(pose.position.x, pose.position.y, (turn.x, turn.y, turn.z, turn.w))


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
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = quaternion_xyzw(yaw, tilt)
