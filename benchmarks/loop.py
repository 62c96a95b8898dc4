"""The control loop in real time, as separate processes. Run it on a quiet machine.

    ./run python benchmarks/loop.py                          # 60 s
    ./run python benchmarks/loop.py --busy --seconds 1800    # viewer, recorder, goals at 1 kHz

Latency runs from the simulator's writing a state to its command's arrival in another process, by
the middleware's own stamps. A step is missed if its command takes longer than the step, never
comes, or if the simulator makes fewer steps than the wall clock asks for.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile
from tqdm import trange

from doi_msgs.msg import Command, State
from doi_ros import topics
from doi_ros.inbox import Inbox
from doi_ros.poses import stamped
from doi_ros.running import run_in_real_time
from mip_robot.control.course import TARGETS
from mip_robot.state import Pose

sys.path.extend(str(Path(__file__).parents[1] / "tests" / name) for name in ("ros", "balancer"))
from figures import follow
from harness import Child, probe

NAMESPACE = f"benchmark_{os.getpid()}"
DT = 0.01
WARM_UP = 3  # [s]
CIRCLE = follow("circle of radius 1 m", 0.3)


def send_goals(namespace, start, count, rate):
    """A goal that circles, at `rate` a second; at under one a second, the course's goals."""
    with probe(namespace) as node:
        publisher = node.talker(PoseStamped, topics.GOAL)
        start.value = time.time()
        while True:
            moving = CIRCLE(time.time() - start.value)
            publisher.publish(stamped(moving if rate > 1 else TARGETS[count.value % len(TARGETS)]))
            count.value += 1
            time.sleep(max(0.0, start.value + count.value / rate - time.time()))


def measure(seconds, busy, priority, folder, stack):
    arguments = {"namespace": NAMESPACE, "record": folder / "bag" if busy else "", "viewer_port": 0}
    node = stack.enter_context(probe(NAMESPACE))
    states = Inbox(node, State, topics.STATE, QoSProfile(depth=5000))
    commands = Inbox(node, Command, topics.COMMAND, QoSProfile(depth=5000))
    processes = {}

    def start(name):
        child = Child.node(name, folder / name, priority=priority, **arguments)
        stack.callback(child.stop)
        processes[name] = psutil.Process(child.process.pid)
        return child

    start("doi_sim")
    node.until(lambda: list(states.take()))
    started = time.time()
    start("doi_controller")
    ready = node.until(lambda: list(commands.take()))[0][1]["source_timestamp"] / 1e9 - started
    if busy:
        viewer = start("doi_viewer")
        start("doi_recorder")
        node.until(lambda: "http" in viewer.output)
    spawn = multiprocessing.get_context("spawn")
    origin, goals = spawn.Value("d"), spawn.Value("q")
    sender = spawn.Process(
        target=send_goals, args=(NAMESPACE, origin, goals, 1000 if busy else 0.2)
    )
    sender.start()
    stack.callback(sender.kill)
    node.until(lambda: goals.value)
    time.sleep(WARM_UP)

    if priority:
        run_in_real_time(priority=priority)  # or this observer's own delays would count
    list(states.take())
    sent, answered, errors, memory = {}, {}, [], []
    first_goal, began = goals.value, time.time()
    for process in processes.values():
        process.cpu_percent()
    for second in trange(seconds, unit="s", leave=False, disable=None):
        time.sleep(max(0.0, began + second + 1 - time.time()))
        for state, info in states.take():
            assert state.armed, "the robot fell"
            moment = sent.setdefault(state.sequence, info["source_timestamp"] / 1e9)
            errors.append(Pose(state.x, state.y).distance_to(CIRCLE(moment - origin.value)))
        for command, info in commands.take():
            answered.setdefault(command.sequence, info["received_timestamp"] / 1e9)
        memory.append([process.memory_info().rss / 1e6 for process in processes.values()])
    loads = [process.cpu_percent() for process in processes.values()]
    goal_rate = (goals.value - first_goal) / (time.time() - began)

    steps = sorted(sent)[:-5]  # the last answers may still be under way
    latency = np.array([answered.get(step, np.inf) - sent[step] for step in steps])
    skipped = round((sent[steps[-1]] - sent[steps[0]]) / DT) - (len(steps) - 1)
    median, p99, worst = 1e3 * np.quantile(latency, [0.5, 0.99, 1], method="higher")
    print(f"{len(steps)} steps, {goal_rate:.1f} goals a second, load {os.getloadavg()[0]:.1f}")
    print(f"state to command: median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms")
    print(f"missed: {np.sum(latency > DT)} late or lost commands, {skipped} skipped steps")
    print(
        f"real-time priority: {os.sched_getparam(processes['doi_controller'].pid).sched_priority}"
    )
    print(f"controller's first command {ready:.2f} s after its start")
    if busy:
        rms = np.sqrt(np.mean(np.square(errors)))
        print(f"distance from the circling goal: {100 * rms:.1f} cm RMS")
    print(f"{'':16}{'% of a core':>12}{'MB at 10%':>11}{'at 50%':>8}{'at the end':>12}")
    for name, load, rss in zip(processes, loads, np.transpose(memory), strict=True):
        early, middle, late = rss[seconds // 10], rss[seconds // 2], rss[-1]
        print(f"{name:16}{load:12.1f}{early:11.1f}{middle:8.1f}{late:12.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--busy", action="store_true", help="viewer, recorder and goals at 1 kHz")
    parser.add_argument("--priority", type=int, default=0, help="as for mip up, but 0 by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        measure(options.seconds, options.busy, options.priority, Path(folder), stack)
