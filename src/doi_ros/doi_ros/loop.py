"""Serving a control loop ahead of everything else that its node does.

rclpy's executor rebuilds its wait set twice for each message, at a cost for each entity. That
costs more than the policy does, and a flood of goals would multiply it. So the loop sleeps on a
wait set of its own, and the executor does the chores after every other step, or more rarely
while there are none. This takes rclpy's private calls; docs/results.md has what they gain.
"""

import time
from collections.abc import Sequence

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.timer import Timer

_BUSY = 2, 0.015  # wakes and seconds, whichever is first, between chores
_IDLE = 5, 0.045
_IDLE_AFTER = 1.0  # [s] without a message or a request
_CHORES_BUDGET = 0.002  # [s]
_LONGEST_SLEEP = 30_000_000  # [ns]


class LoopFirst:
    def __init__(self, node: Node, loop: Sequence[Subscription | Timer]) -> None:
        self._subscriptions = [entity for entity in loop if isinstance(entity, Subscription)]
        self._timers = [entity for entity in loop if isinstance(entity, Timer)]
        self._wait_set = rclpy_implementation.WaitSet(
            len(self._subscriptions), 0, len(self._timers), 0, 0, 0, node.context.handle
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._wakes = 0
        self._chores_time = self._busy_time = 0.0

    def spin_once(self) -> None:
        self._serve_loop()
        self._wakes += 1
        now = time.monotonic()
        wakes, period = _BUSY if now < self._busy_time + _IDLE_AFTER else _IDLE
        if self._wakes >= wakes or now >= self._chores_time + period:
            self._wakes, self._chores_time = 0, now
            while self._serve_chores() and time.monotonic() < now + _CHORES_BUDGET:
                pass

    def _serve_loop(self) -> None:
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in self._subscriptions:
            wait_set.add_subscription(subscription.handle)
        for timer in self._timers:
            wait_set.add_timer(timer.handle)
        wait_set.wait(_LONGEST_SLEEP)
        for subscription in self._subscriptions:
            if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                subscription.callback(taken[0])
        for timer in self._timers:
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()

    def _serve_chores(self) -> bool:
        """Serve each entity that is ready, once. Returns whether a queue may hold more."""
        served = False
        while True:
            try:
                task, entity, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                return served
            task()
            task.result()  # raises what the callback raised
            if entity not in self._subscriptions and not isinstance(entity, Timer):
                self._busy_time = self._chores_time
            served |= isinstance(entity, Subscription) and entity.qos_profile.depth > 1
