"""Refusing to be the second robot in a namespace, when the first is on another machine."""

from rclpy.node import Node

from doi_msgs.msg import State
from doi_ros import claims, topics
from doi_ros.running import wall_timer

_OWNERS = "doi_sim", "mip_hw_bridge"
_WATCH_TIME = 3.0  # [s] from the start, which discovery needs at most


class NewcomerCheck:
    """Ends the node if another owner of motors is publishing states, and has been for longer.

    The graph alone would not do: it lists a node that was killed for many seconds more.
    """

    def __init__(self, node: Node, own: State) -> None:
        self._node, self._own = node, own
        self._states = node.create_subscription(
            State, topics.STATE, self._on_state, topics.LOOP_SUBSCRIBER
        )
        self._timer = wall_timer(node, _WATCH_TIME, self._stop_watching)

    def _on_state(self, state: State) -> None:
        if state.sequence <= self._own.sequence:
            return
        publishers = self._node.get_publishers_info_by_topic(self._states.topic_name)
        if sum(publisher.node_name in _OWNERS for publisher in publishers) > 1:
            raise claims.taken(self._node.get_namespace(), claims.ROBOT)

    def _stop_watching(self) -> None:
        self._node.destroy_subscription(self._states)
        self._timer.cancel()
