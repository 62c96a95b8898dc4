"""A node's life, from its start to a signal."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from doi_core.errors import InputError
from doi_ros.loop import LoopFirst
from doi_ros.output import keep_colours, never_waiting
from doi_ros.parameters import Parameters, check_overrides
from doi_ros.settings import PRIORITY


def wall_timer(node: Node, period: float, callback: Callable[[], Any]) -> Timer:
    """A timer that runs whatever the simulated time does."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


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
    no_log_file = ["--ros-args", "--disable-external-lib-logs"]  # a slow disk would hold us up
    try:
        rclpy.init(args=[*sys.argv, *no_log_file], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as for a malformed parameter file
        raise InputError(str(error).partition(", at /")[0]) from None


def _prepare_loop(node: Node) -> Callable[[], None]:
    priority = Parameters(node, PRIORITY)["priority"]
    if priority and not node.get_parameter("use_sim_time").value:  # lock step never sleeps
        run_in_real_time(priority=priority)
    return LoopFirst(node, node.loop).spin_once


def _prepare_plain(node: Node) -> Callable[[], None]:
    wall_timer(node, 0.2, lambda: None)  # Python sees a signal only between waits
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    return executor.spin_once


def run_node(make_node: Callable[[], Node]) -> int:
    """Spin a node until SIGINT or SIGTERM, and return the exit code.

    `destroy_node` runs while ROS is still up, so it may publish. A node with a control loop names
    that loop's subscriptions and timers in the attribute `loop`.
    """
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    keep_colours()
    try:
        with never_waiting(sys.stdout), never_waiting(sys.stderr):
            _spin(make_node, stop)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def _spin(make_node: Callable[[], Node], stop: threading.Event) -> None:
    node = None
    try:
        _initialise()
        node = make_node()
        spin_once = _prepare_loop(node) if hasattr(node, "loop") else _prepare_plain(node)
        check_overrides(node)
        gc.freeze()  # or a full collection walks every imported module in the middle of a step
        while not stop.is_set():
            spin_once()
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
