"""Policy, arming, bridge, a real pty and the virtual Teensy on one simulated clock."""

import numpy as np
import yaml

from doi_sim.virtual_teensy.teensy import VirtualTeensy
from mip_hw_bridge.bridge import Bridge, make_link
from mip_robot.control.arming import Arming
from mip_robot.control.controllers import load_controller
from mip_robot.description.file import EXAMPLE, load_robot
from mip_robot.state import Pose, to_goal_frame


def robot_file(path, **sections):
    """Write the example robot with some keys changed, and return the path as text."""
    robot = yaml.safe_load(EXAMPLE.read_text())
    for name, values in sections.items():
        robot[name] = {**(robot.get(name) or {}), **values}
    path.write_text(yaml.safe_dump(robot))
    return str(path)


class Rig:
    """A tick is 10 ms: the command leaves 2 ms after the sample, and all is polled again at 7."""

    def __init__(self, folder, protocol="framed", robot="mip", built_as=None, **options):
        self.teensy = VirtualTeensy(built_as or robot, folder / "port", protocol, **options)
        described = load_robot(robot)
        self.arming = Arming(described)
        port, driver = make_link(described, str(folder / "port"), protocol)
        self.bridge = Bridge(port, driver, self.arming, self._observe)
        self.bridge_runs = True
        self.controller = self.policy_command  # from a state to duties; None is silent
        self.goal = Pose()
        self.states, self.truths = [], []
        self._policy = load_controller()
        self._memory = self._policy.initial_memory(1)
        self._unanswered = []

    @property
    def now(self):
        return self.teensy.now_us * 1e-6

    @property
    def state(self):
        return self.states[-1]

    def run(self, seconds):
        for _ in range(round(seconds / 0.01)):
            for microseconds in (2000, 5000, 3000):
                self.teensy.advance(microseconds)
                if self.bridge_runs and microseconds != 3000:
                    self._serve()
                    self.teensy.advance(0)

    def arm(self):
        """As the service does. Returns None, or the refusal."""
        refusal = self.bridge.problem(self.now) or self.arming.arm(self.now)
        if refusal is None:
            self.goal = Pose(*self.state[:3])
            self._memory = self._policy.initial_memory(1)
        return refusal

    def start(self):
        """Calibrate, arm, and balance for a moment."""
        self.run(1.5)
        assert self.arm() is None
        self.run(0.5)
        assert self.arming.armed, self.arming.summary
        return self

    def time_until(self, condition, limit):
        start = self.now
        while not condition():
            assert self.now - start < limit, f"not within {limit} s; {self.arming.summary}"
            self.run(0.01)
        return self.now - start

    def policy_command(self, state):
        seen = to_goal_frame([state], self.goal)
        commands, self._memory = self._policy.step(seen, self._memory)
        return commands[0]

    def close(self):
        self.bridge.close()
        self.teensy.close()

    def _observe(self, reading):
        self._unanswered.append((self.arming.observe(self.now, reading.state), reading.state))
        self.states.append(reading.state)
        self.truths.append(np.array(self.teensy.body.state))

    def _serve(self):
        self.bridge.poll(self.now)
        unanswered, self._unanswered = self._unanswered, []
        for sequence, state in unanswered if self.controller else ():
            self.arming.receive(self.now, sequence, self.controller(state), sender=1)
            self.bridge.forward(self.now)
