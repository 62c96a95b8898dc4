"""One node's entry on /diagnostics."""

from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from doi_ros.running import wall_timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

Diagnosis = tuple[bytes, str, Mapping[str, Any]]  # level, message, values


def publish_diagnostics(node: Node, diagnose: Callable[[], Diagnosis]) -> None:
    """Publish what `diagnose` returns, once a second."""
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
    name = node.get_fully_qualified_name().lstrip("/")

    def publish() -> None:
        level, message, values = diagnose()
        status = DiagnosticStatus(level=level, name=name, message=message, hardware_id="mip")
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        array = DiagnosticArray(status=[status])
        array.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(array)

    wall_timer(node, 1.0, publish)
