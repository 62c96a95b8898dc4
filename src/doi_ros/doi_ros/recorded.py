"""Waiting for the recorder, so that a simulated run is in its bag from the first step."""

from rclpy.node import Node


def recorder_listens(node: Node, topic: str) -> bool:
    """Each publisher must ask for itself: processes discover the recorder at different times."""
    listeners = node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic))
    return any(listener.node_name == "doi_recorder" for listener in listeners)
