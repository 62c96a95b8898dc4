"""One subcommand, from finding the robot to the exit code.

Finding the robot takes a quarter of a second. So the node is made first, and the messages are
imported meanwhile.
"""

import sys
from argparse import Namespace

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions

from doi_control.remote.node import Failure, Remote
from doi_core.errors import InputError


def run(arguments: Namespace) -> int:
    """Exits with 1 if the robot is not found, refuses or gives up."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        remote = Remote(arguments.namespace, arguments.patience)
        try:
            from doi_control.remote.requests import answer

            print(answer(remote, arguments))
        finally:
            remote.destroy_node()
        return 0
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from None
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    finally:
        rclpy.shutdown()
