"""A short-lived node that asks the running system for one thing."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from doi_ros import topics

if TYPE_CHECKING:
    from doi_msgs.msg import Status

_POLL = 0.005  # [s]


class Failure(Exception):
    """The robot did not do what was asked."""


class Remote(Node):
    """It waits `patience` seconds for each thing that it needs to find."""

    def __init__(self, namespace: str, patience: float) -> None:
        super().__init__(
            f"_mip_{os.getpid()}",
            namespace=namespace,
            enable_rosout=False,
            start_parameter_services=False,
        )
        from doi_msgs.msg import Status

        self._patience = patience
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._statuses: list[Status] = []
        self.create_subscription(Status, topics.STATUS, self._keep, topics.LATCHED)

    @property
    def status(self) -> "Status":
        self.expect(lambda: self._statuses, topics.STATUS)
        return self._statuses[0]

    def wait(self, condition: Callable[[], Any], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._spinner.spin_once(_POLL)
        return True

    def expect(self, condition: Callable[[], Any], name: str) -> None:
        if not self.wait(condition, self._patience):
            raise Failure(
                f"no answer on {self.resolve_topic_name(name)} in {self._patience:g} s. Is `mip up`"
                " running, with this namespace and ROS_DOMAIN_ID?"
            )

    def call(self, name: str, kind: Any, request: Any) -> Any:
        client = self.create_client(kind, name)
        self.expect(client.service_is_ready, name)
        answer = client.call_async(request)
        self.expect(answer.done, name)
        return answer.result()

    def act(
        self,
        name: str,
        kind: Any,
        goal: Any,
        on_feedback: Callable[[Any], None],
        leave: Callable[[], bool] = lambda: False,
    ) -> Any:
        """Run an action to its end and return the response, or None as soon as `leave` is true.

        If this command ends in any other way meanwhile, it cancels the action.
        """
        from rclpy.action import ActionClient

        client = ActionClient(self, kind, name)
        self.expect(client.server_is_ready, name)
        sent = client.send_goal_async(goal, lambda message: on_feedback(message.feedback))
        try:
            self.expect(lambda: sent.done() or leave(), name)
            ended = sent.result().get_result_async() if sent.done() else Future()
            while not self.wait(lambda: ended.done() or leave(), 0.5):
                if not client.server_is_ready():
                    raise Failure("the controller has gone")
        except (KeyboardInterrupt, OSError, Failure):  # a closed terminal gives an OSError
            if not client.server_is_ready():
                raise
            self.expect(sent.done, name)
            self.expect(sent.result().cancel_goal_async().done, name)
            raise
        return ended.result()

    def _keep(self, status: "Status") -> None:
        self._statuses[:] = [status]
