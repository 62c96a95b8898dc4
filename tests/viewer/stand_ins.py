"""A robot's messages, written by hand."""

import time

from doi_control.viewer.history import History
from doi_control.viewer.situation import Situation
from doi_msgs.msg import Command, Motors, State, Status


def wait_for(condition, patience=30):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def state(sequence=1, episode=1, armed=True, **values):
    """One of a stream of 100 a second."""
    message = State(sequence=sequence, episode=episode, armed=armed, **values)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(sequence * 10**7, 10**9)
    return message


def report(situation, now, status=Status.ARRIVED, goal_count=0, **state_values):
    """Let an armed robot and its controller be heard at `now`."""
    situation.add_state(state(**state_values), now)
    situation.add_command(Command(goal_x=1.0, goal_y=2.0, goal_yaw=3.0), 0)
    situation.add_status(Status(status=status, goal_count=goal_count, distance=0.034), now)
    situation.add_motors(Motors(armed=True), now)


def standing(now=0.0):
    situation = Situation(History(wheel_radius=0.1, track=0.4))
    report(situation, now)
    return situation
