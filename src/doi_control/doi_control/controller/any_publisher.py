"""Hearing reliable and best-effort publishers alike."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

_TWIN_TIME = 0.3  # [s] within which both subscriptions get a message
_REMEMBERED = 16


class AnyPublisher:
    """Calls `callback` once for each serialised message.

    A reliable subscription never hears a best-effort publisher, and a best-effort one can lose a
    goal that is sent only once. So there is one of each, and the second copy is dropped.
    """

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[bytes], None]
    ) -> None:
        self._callback = callback
        self._unpaired: deque[tuple[float, ReliabilityPolicy, bytes]] = deque(maxlen=_REMEMBERED)
        for reliability in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT):
            node.create_subscription(
                kind,
                topic,
                self._receiver(reliability),
                QoSProfile(depth=1, reliability=reliability),
                raw=True,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )

    def _receiver(self, way: ReliabilityPolicy) -> Callable[[bytes], None]:
        def receive(data: bytes) -> None:
            now = time.monotonic()
            for entry in self._unpaired:
                then, its_way, its_data = entry
                if its_way != way and its_data == data and now - then < _TWIN_TIME:
                    self._unpaired.remove(entry)
                    return
            self._unpaired.append((now, way, data))
            self._callback(data)

        return receive
