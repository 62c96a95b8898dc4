"""Motors at zero within 100 ms, with real processes in real time."""

import math
import signal
import time

import pytest
from live_rig import LiveRig

from doi_msgs.msg import Command
from doi_ros import topics


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = LiveRig(tmp_path_factory.mktemp("live"), "framed")
    yield rig
    rig.close()


def assert_stays_disarmed(rig):
    sequence, last_driven = rig.state.sequence, rig.last_driven_us
    rig.teensy.body.held_at = 0.0
    rig.until(lambda: not sequence - 5 <= rig.state.sequence <= sequence + 30)
    assert not rig.state.armed
    assert rig.last_driven_us == last_driven


@pytest.mark.parametrize("name", ["controller", "bridge"])
def test_a_frozen_process(rig, name):
    try:
        assert rig.strike(lambda: rig.processes[name].send_signal(signal.SIGSTOP)) <= 0.1
    finally:
        rig.processes[name].send_signal(signal.SIGCONT)
    assert_stays_disarmed(rig)


@pytest.mark.parametrize("name", ["controller", "bridge"])
def test_balancing_goes_on_after_a_process_stalls_briefly(rig, name):
    rig.stand_up()
    episode = rig.arm().episode
    rig.wait(0.3)
    rig.processes[name].send_signal(signal.SIGSTOP)
    time.sleep(0.08)
    rig.processes[name].send_signal(signal.SIGCONT)
    rig.wait(1.0)
    assert (rig.state.armed, rig.state.episode) == (True, episode)
    assert rig.teensy.now_us - rig.last_driven_us < 100_000


@pytest.mark.parametrize("fault", ["unplugged", "reset", "frozen_imu"])
def test_a_failed_cable_or_board_and_arming_within_two_seconds_of_its_return(rig, fault):
    try:
        assert rig.strike(lambda: rig.teensy.set_faults([fault])) <= 0.1
        rig.teensy.body.held_at = 0.0
        rig.wait(0.8)
    finally:
        rig.teensy.set_faults([])
    returned = rig.teensy.now_us
    assert_stays_disarmed(rig)
    rig.arm()
    seconds = (rig.teensy.now_us - returned) * 1e-6
    print(f"armed again after {seconds:.2f} s")
    assert seconds < 2


def test_a_nan_command(rig):
    rig.watch(Command, topics.COMMAND)
    publisher = rig.node.create_publisher(Command, topics.COMMAND, 10)
    rig.start_missing()
    sender = rig.until(lambda: rig.latest.get(topics.COMMAND)).sender
    rig.until(lambda: publisher.get_subscription_count() == 2)

    def send_as_the_controller():
        publisher.publish(Command(sequence=rig.state.sequence, sender=sender, left=math.nan))

    assert rig.strike(send_as_the_controller) <= 0.1
    assert_stays_disarmed(rig)


@pytest.mark.parametrize("name", ["controller", "bridge"])
def test_a_killed_process(rig, name):
    assert rig.strike(lambda: rig.processes[name].kill()) <= 0.1
    rig.processes[name].wait()
    rig.start_missing()
    assert_stays_disarmed(rig)
