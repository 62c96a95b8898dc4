"""The robot as RViz and Nav2 expect it: URDF, odometry, transforms and joint states."""

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from doi_ros.poses import orient
from doi_ros.topics import LATCHED
from mip_robot.description.file import Robot
from mip_robot.description.urdf import WHEELS, robot_urdf
from mip_robot.state import Pair, RobotState

_STATES_PER_TRANSFORM = 2


class StandardTopics:
    """Messages are built once and filled only while someone listens."""

    def __init__(self, node: Node, robot: Robot, prefix: str, map_is_odom: bool) -> None:
        self._radius, self._half_track = robot.wheels.radius.value, robot.wheels.track.value / 2
        self._count = 0
        self._last: RobotState | None = None
        self._rolled = 0.0  # [m]
        odom, footprint, base = (prefix + name for name in ("odom", "base_footprint", "base_link"))

        self._odometry = Odometry(child_frame_id=base)
        self._odometry.header.frame_id = odom
        self._odometry.pose.pose.position.z = self._radius
        self._odometry.pose.covariance[::7] = (1e-3, 1e-3, 1e-6, 1e-6, 1e-3, 1e-2)
        self._odometry.twist.covariance[::7] = (1e-3, 1e-6, 1e-3, 1e-3, 1e-3, 1e-3)
        self._joints = JointState(name=[f"{prefix}{wheel}_joint" for wheel in WHEELS])
        self._transforms = TFMessage(
            transforms=[
                _transform(odom, footprint),
                _transform(footprint, base, z=self._radius),
                *(_transform(base, prefix + w, y=s * self._half_track) for w, s in WHEELS.items()),
            ]
        )
        self._odometry_out = node.create_publisher(Odometry, "odom", 10)
        self._joints_out = node.create_publisher(JointState, "joint_states", 10)
        self._transforms_out = node.create_publisher(TFMessage, "/tf", 100)

        fixed = [_transform(base, f"{prefix}imu_link", z=robot.hardware.imu_height)]
        if map_is_odom:
            fixed.append(_transform("map", odom))
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=fixed))
        description = String(data=robot_urdf(robot, prefix))
        node.create_publisher(String, "robot_description", LATCHED).publish(description)

    def publish(self, stamp: Time, state: RobotState, angles: Pair | None) -> None:
        """`angles` [rad] are the wheels' against the body. None derives them from the states."""
        last = self._last or state
        self._rolled += (state.x - last.x) * math.cos(state.yaw)
        self._rolled += (state.y - last.y) * math.sin(state.yaw)
        self._last = state
        if self._odometry_out.get_subscription_count():
            self._publish_odometry(stamp, state)
        self._count += 1
        if self._count % _STATES_PER_TRANSFORM:
            return
        if angles is None:
            angles = self._at_wheels(self._rolled, state.yaw, state.tilt)
        if self._joints_out.get_subscription_count():
            self._joints.header.stamp = stamp
            self._joints.position = [float(angle) for angle in angles]
            self._joints.velocity = list(
                self._at_wheels(state.speed, state.yaw_rate, state.tilt_rate)
            )
            self._joints_out.publish(self._joints)
        if self._transforms_out.get_subscription_count():
            footprint, body, *wheels = self._transforms.transforms
            for transform in self._transforms.transforms:
                transform.header.stamp = stamp
            footprint.transform.translation.x, footprint.transform.translation.y = state.x, state.y
            orient(footprint.transform.rotation, state.yaw)
            orient(body.transform.rotation, 0.0, state.tilt)
            for wheel, angle in zip(wheels, angles, strict=True):
                orient(wheel.transform.rotation, 0.0, angle)
            self._transforms_out.publish(self._transforms)

    def _at_wheels(self, forward: float, turn: float, tilt: float) -> Pair:
        """Left and right: (forward ∓ b turn) / R − tilt, for angles and for rates alike."""
        rolling, turning = forward / self._radius - tilt, self._half_track * turn / self._radius
        return rolling - turning, rolling + turning

    def _publish_odometry(self, stamp: Time, state: RobotState) -> None:
        pose, twist = self._odometry.pose.pose, self._odometry.twist.twist
        self._odometry.header.stamp = stamp
        pose.position.x, pose.position.y = state.x, state.y
        orient(pose.orientation, state.yaw, state.tilt)
        cos, sin = math.cos(state.tilt), math.sin(state.tilt)  # the twist is in the leaning frame
        twist.linear.x, twist.linear.z = state.speed * cos, state.speed * sin
        twist.angular.x, twist.angular.z = -state.yaw_rate * sin, state.yaw_rate * cos
        twist.angular.y = state.tilt_rate
        self._odometry_out.publish(self._odometry)


def _transform(parent: str, child: str, y: float = 0.0, z: float = 0.0) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.transform.translation.y, message.transform.translation.z = y, z
    return message
