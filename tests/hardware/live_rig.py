"""The real bridge and controller processes in real time, and a node to talk to them."""

import contextlib
import itertools
import os
import subprocess
import threading
import time

import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import Trigger

from doi_control.supervisor import command_line
from doi_control.system import describe
from doi_msgs.msg import State
from doi_ros import topics
from doi_sim.virtual_teensy.teensy import VirtualTeensy

PATIENCE = 90  # [s]
_numbers = itertools.count()


def schedule(policy):
    """With SCHED_FIFO, where that is allowed, other work cannot stall this process."""
    priority = os.sched_param(10 if policy == os.SCHED_FIFO else 0)
    with contextlib.suppress(OSError, psutil.Error):
        for thread in psutil.Process().threads():
            os.sched_setscheduler(thread.id, policy | os.SCHED_RESET_ON_FORK, priority)


class Client:
    """A node in a namespace of its own. `latest` holds each watched topic's newest message."""

    def __init__(self):
        self.namespace = f"hardware{next(_numbers)}"
        self.latest = {}
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("test", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients = {}
        self.watch(State, topics.STATE)

    @property
    def state(self):
        return self.until(lambda: self.latest.get(topics.STATE))

    def watch(self, kind, topic):
        def keep(message):
            self.latest[topic] = message

        self.node.create_subscription(kind, topic, keep, qos_profile_sensor_data)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            self._executor.spin_once(0.01)
        return result

    def call(self, name, kind=Trigger, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def arm(self):
        """Keep asking until it is armed, and return the first state that says so."""
        episode = self.state.episode
        self.until(lambda: self.call(topics.ARM).success or time.sleep(0.03))
        self.until(lambda: self.state.episode > episode or self.state.armed)
        return self.state

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()


class LiveRig(Client):
    """The virtual Teensy runs in a thread here, so that its PWM pins can be watched."""

    def __init__(self, folder, protocol):
        super().__init__()
        self.teensy = VirtualTeensy("mip", folder / "port", protocol)
        self.lock = threading.Lock()
        self.last_driven_us = 0
        arguments = {"backend": "teensy", "port": str(folder / "port"), "protocol": protocol}
        self._system = describe({**arguments, "namespace": self.namespace, "viewer": "false"})
        self.processes = {}
        self._running = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        schedule(os.SCHED_FIFO)

    def start_missing(self):
        for process in self._system.processes:
            known = self.processes.get(process.executable)
            if known is None or known.poll() is not None:
                command = command_line(self._system, process)
                self.processes[process.executable] = subprocess.Popen(command)

    def wait(self, seconds):
        """On the robot's clock."""
        end = self.teensy.now_us + seconds * 1e6
        self.until(lambda: self.teensy.now_us >= end)

    def stand_up(self):
        """Cut the motors, and hold the robot upright."""
        self.start_missing()
        self.call(topics.STOP)
        self.until(lambda: not any(self.teensy.duties))
        self.teensy.body.held_at = 0.0
        self.until(lambda: abs(self.teensy.body.state[3]) < 0.05 and not self.state.armed)

    def strike(self, fault):
        """Call `fault` while the motors run. Returns for how long they ran on [s]."""
        for _ in range(20):  # a busy machine may stall a process, which rightly disarms
            self.stand_up()
            self.arm()
            self.wait(0.2)
            with self.lock:
                start = self.teensy.now_us
                if any(self.teensy.duties) and self.state.armed:
                    fault()
                    break
        else:
            raise AssertionError("the robot never stayed armed")
        self.wait(0.4)
        print(f"the motors ran on for {(self.last_driven_us - start) / 1e3:.0f} ms")
        return (self.last_driven_us - start) * 1e-6

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()
        schedule(os.SCHED_OTHER)
        self._running = False
        self._thread.join()
        self.teensy.close()
        super().close()

    def _run(self):
        while self._running:
            self.teensy.wait()
            with self.lock:
                driven = any(self.teensy.duties)
                self.teensy.follow_wall_clock()
                if driven:
                    self.last_driven_us = self.teensy.now_us
