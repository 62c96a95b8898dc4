"""A subscription that is emptied in batches, for nodes that only watch the loop.

The executor spends far longer on waking up for a message than it takes to fetch one.
"""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _NeverRun(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Inbox:
    """Messages wait in the middleware, up to the depth of `qos`. `raw` leaves them serialised."""

    def __init__(
        self, node: Node, message_type: Any, topic: str, qos: QoSProfile, raw: bool = False
    ) -> None:
        self._group = _NeverRun()
        self._depth = qos.depth
        self._subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=self._group, raw=raw
        )

    def take(self) -> Iterator[tuple[Any, dict[str, int]]]:
        """What is waiting, each with its `source_timestamp` and `received_timestamp` [ns]."""
        subscription = self._subscription
        with subscription.handle:
            for _ in range(self._depth):
                taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
                if taken is None:
                    return
                yield taken
