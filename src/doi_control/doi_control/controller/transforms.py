"""Other frames, through tf2_ros where it is installed."""

from rclpy.node import Node
from rclpy.time import Time

from doi_core.guidance.orders import Lookup
from doi_core.robot.frames import Pose, planar_pose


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
        shift, turn = transform.translation, transform.rotation
        return planar_pose(shift.x, shift.y, (turn.x, turn.y, turn.z, turn.w))

    return lookup
