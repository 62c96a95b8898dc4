"""A node's life, from its start to a signal."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from doi_core.errors import InputError
from doi_ros.parameters import Parameters
from doi_ros.settings import PRIORITY

_CHORES_PERIOD = 0.015  # [s]
_CHORES_BUDGET = 0.002  # [s]


def wall_timer(node: Node, period: float, callback: Callable[[], Any]) -> Timer:
    """A timer that runs whatever the simulated time does."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class LoopFirstExecutor(SingleThreadedExecutor):
    """Sleeps on a control loop's entities alone, and does the chores after every other step.

    rclpy rebuilds its wait set twice for each message, at a cost for each entity. This keeps a
    flood of goals, and the node's many idle services, from taxing the loop.
    """

    def __init__(self, loop: list[Any]) -> None:
        super().__init__()
        self._loop = set(loop)
        self._doing_chores = False
        self._chores_time = 0.0
        self._chores_skipped = False

    def can_execute(self, entity: Any) -> bool:
        return (self._doing_chores or entity in self._loop) and super().can_execute(entity)

    def spin_once(self, timeout_sec: float | None = None) -> None:
        super().spin_once(timeout_sec)
        now = time.monotonic()
        if not self._chores_skipped and now < self._chores_time + _CHORES_PERIOD:
            self._chores_skipped = True
            return
        self._doing_chores, self._chores_skipped, self._chores_time = True, False, now
        while self._serve_ready() and time.monotonic() < now + _CHORES_BUDGET:
            pass
        self._doing_chores = False

    def _serve_ready(self) -> bool:
        """Serve each entity that is ready, once. Returns whether there was any."""
        served = False
        while True:
            try:
                task, entity, _ = self.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                return served
            task()
            task.result()  # raises what the callback raised
            served |= entity is not None


def run_in_real_time(pid: int = 0, priority: int = PRIORITY.default) -> bool:
    """Put a process's threads ahead of ordinary work. Returns whether the system allows that."""
    try:
        for thread in Path(f"/proc/{pid or 'self'}/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        return False
    return True


def _initialise() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as for a malformed parameter file
        raise InputError(str(error).partition(", at /")[0]) from None


def run_node(make_node: Callable[[], Node]) -> int:
    """Spin a node until SIGINT or SIGTERM, and return the exit code.

    `destroy_node` runs while ROS is still up, so it may publish. A node with a control loop names
    that loop's subscriptions and timers in the attribute `loop`.
    """
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    node = None
    try:
        _initialise()
        node = make_node()
        wake = wall_timer(node, 0.2, lambda: None)  # Python sees a signal only between waits
        loop = getattr(node, "loop", None)
        executor = LoopFirstExecutor([*loop, wake]) if loop else SingleThreadedExecutor()
        executor.add_node(node)
        priority = Parameters(node, PRIORITY)["priority"] if loop else 0
        if priority and not node.get_parameter("use_sim_time").value:  # lock step never sleeps
            run_in_real_time(priority=priority)
        gc.freeze()  # or a full collection walks every imported module in the middle of a step
        while not stop.is_set():
            executor.spin_once()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0
