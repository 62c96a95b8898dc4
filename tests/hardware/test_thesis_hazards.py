"""Each way in which the original firmware can hurt its host."""

import math
import os
import struct
from collections import Counter

import numpy as np
import pytest

from mip_hw_bridge.thesis.driver import ThesisDriver
from mip_hw_bridge.thesis.frames import encode
from mip_hw_bridge.thesis.odometry import ContinuousPose
from mip_robot.control.arming import Reason
from mip_robot.description.file import load_robot
from mip_robot.state import Pose, RobotState

STATE = struct.pack("<7f", 0, 0, 0, 0.125, 0, 0, 0)


def test_the_conversation_byte_by_byte():
    driver = ThesisDriver(load_robot("mip"))
    assert driver.repeat(0.0, None) == b"\x00"
    assert driver.receive(0.01, STATE)[0].state.tilt == 0.125
    assert driver.answer(0.011, (0.5, -2.0)) == b"\x08" + struct.pack("<2f", 0.5, -1.0)
    assert driver.answer(0.012, (0.5, 0.5)) == b"", "a second answer would add a tick of delay"
    assert driver.receive(0.02, STATE + b"surplus") == []
    assert driver.repeat(0.026, (0.5, 0.5)) == b"\x00"
    assert len(driver.receive(0.03, STATE)) == 1


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_nan_never_reaches_the_wire(bad):
    assert encode((0.5, bad)) == b"\x08" + bytes(8)


def test_the_board_applies_an_answer_two_ticks_after_its_state(make_rig):
    rig = make_rig("thesis")
    rig.controller = lambda state: (0.0, 0.0)
    rig.start().controller = lambda state: (0.5, 0.5)
    assert rig.time_until(lambda: any(rig.teensy.duties), 1) == pytest.approx(0.02)
    assert rig.bridge.driver.delays[-1] == pytest.approx(0.02)


@pytest.mark.parametrize("silence", ["hung bridge", "loose wire"])
def test_odometry_carries_on_when_the_firmware_zeroes_its_pose(make_rig, monkeypatch, silence):
    rig = make_rig("thesis").start()
    rig.goal = Pose(0.6, 0.3, 1.0)
    rig.run(6)
    rig.arming.disarm(Reason.STOPPED)
    rig.run(0.05)
    rig.teensy.body.held_at = 0.0
    rig.run(1)
    before = rig.state
    with monkeypatch.context() as patch:
        if silence == "hung bridge":
            patch.setattr(rig, "bridge_runs", False)
        else:
            patch.setattr(rig.bridge.port, "write", lambda data: None)
        rig.run(0.7)
    rig.run(0.3)
    assert rig.bridge.driver.counts["pose jumps"] > 0
    assert rig.state[:3] == pytest.approx(before[:3], abs=0.005)

    assert rig.arm() is None
    rig.goal = Pose()
    rig.run(8)
    assert rig.state[:3] == pytest.approx(rig.teensy.body.state[:3], abs=0.03)


def test_a_zeroing_close_to_the_origin_is_noticed_too():
    pose = ContinuousPose(Counter())
    pose.update(RobotState(x=0.02, yaw=0.05), 0.01)
    assert pose.update(RobotState(), 0.01)[:3] == (0.02, 0.0, 0.05)


def test_one_corrupt_position_leaves_no_trace():
    pose = ContinuousPose(Counter())
    path = [pose.update(RobotState(x=x), 0.01).x for x in (1.0, 1.0, 512.0, 1.0, 1.0)]
    assert path == [1.0] * 5


@pytest.mark.parametrize("length", range(1, 9))
def test_a_command_that_was_cut_off_is_completed(make_rig, tmp_path, length):
    rig = make_rig("thesis")
    rig.teensy.set_faults(["lifted"])
    earlier_host = os.open(tmp_path / "port", os.O_WRONLY | os.O_NOCTTY)
    os.write(earlier_host, encode((0.5, 0.5)) + encode((0.5, 0.5))[:length])
    rig.teensy.advance(1_000_000)
    os.close(earlier_host)
    assert np.min(rig.teensy.duties) > 0.4, "the firmware is stuck, with its PWM held"
    rig.run(0.1)
    assert rig.teensy.duties == (0, 0)
    assert rig.states
