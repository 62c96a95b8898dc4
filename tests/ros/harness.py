"""Real processes, and a node that talks to them."""

import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from doi_control.supervisor import command_line
from doi_control.system import describe
from doi_ros.inbox import Inbox

PATIENCE = 60.0  # [s]; generous, for a busy machine


class Child:
    """A process whose output goes to a file."""

    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)

    @classmethod
    def node(cls, name, log, **arguments):
        """One node of the system, by itself."""
        system = describe({key: str(value) for key, value in arguments.items()})
        (process,) = (process for process in system.processes if process.name == name)
        return cls(command_line(system, process), log)

    @classmethod
    def up(cls, log, *arguments):
        return cls(["mip", "up", "viewer:=false", *arguments], log)

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.output)
        assert "Traceback" not in self.output


def mip(*words):
    command = ["mip", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=10 * PATIENCE)


def values(state):
    names = ("x", "y", "yaw", "tilt", "tilt_rate", "speed", "yaw_rate")
    return np.array([getattr(state, name) for name in names])


class Probe(Node):
    def __init__(self, context, namespace):
        super().__init__("probe", context=context, namespace=namespace)
        self.spinner = SingleThreadedExecutor(context=context)
        self.spinner.add_node(self)

    def until(self, condition, poll=0.01):
        """Spin until `condition` returns something true, and return that."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            self.spinner.spin_once(poll)
        return result

    def listen(self, kind, topic, qos=100):
        """A list that fills with messages while the probe spins."""
        messages = []
        self.create_subscription(kind, topic, messages.append, qos)
        return messages

    def watch(self, kind, topic, depth=1):
        """A function that returns the messages that came since its last call."""
        inbox = Inbox(self, kind, topic, rclpy.qos.QoSProfile(depth=depth))
        return lambda: [message for message, _ in inbox.take()]

    def talker(self, kind, topic):
        publisher = self.create_publisher(kind, topic, 10)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, name, kind=Trigger, **fields):
        client = self.create_client(kind, name)
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0]


@contextmanager
def probe(namespace="/"):
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    node = Probe(context, namespace)
    try:
        yield node
    finally:
        node.spinner.shutdown()
        node.destroy_node()
        rclpy.shutdown(context=context)
