"""Other frames, through tf2_ros where it is installed."""

from rclpy.node import Node
from rclpy.time import Time

from doi_ros.poses import planar_pose
from mip_robot.control.frames import Lookup
from mip_robot.state import Pose


def tf_lookup(node: Node) -> Lookup | None:
    try:
        from tf2_ros import Buffer, TransformException, TransformListener
    except ImportError:
        return None
    listener = TransformListener(Buffer(), node)

    def lookup(parent: str, child: str) -> Pose | None:
        try:  # the newest transform, since a goal's stamp can be anything
            transform = listener.buffer.lookup_transform(parent, child, Time()).transform
        except TransformException:
            return None
        return planar_pose(transform.translation, transform.rotation)

    return lookup
