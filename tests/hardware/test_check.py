"""`mip check`, with a scripted person handling the virtual robot."""

import math

import numpy as np
import pytest
import yaml
from lockstep_rig import robot_file

from doi_sim.virtual_teensy.teensy import VirtualTeensy
from mip_hw_bridge.check.command import main, run_check
from mip_robot.state import Pose


class Person:
    """Takes two seconds over each instruction."""

    def __init__(self, teensy, faults, consent="y"):
        self.teensy, self.faults, self.consent = teensy, list(faults), consent
        self.text = ""
        self.top_duty = self.duty_before_asking = 0.0
        self.request, self._done_us = "", 0
        teensy.set_faults([*faults, "lifted"])

    def now(self):
        return self.teensy.now_us * 1e-6

    def wait(self, port):
        self.teensy.advance(1000)
        self.top_duty = max(self.top_duty, *map(abs, self.teensy.duties))
        for side, name in enumerate(("LEFT", "RIGHT")):
            if name in self.request and self.teensy.now_us < self._done_us - 500_000:
                self.teensy.body.wheel_angles[side] += math.tau / 150
        self.teensy.advance(10_000 - self.teensy.now_us % 10_000)

    def say(self, text):
        self.text += text + "\n"

    def ask(self, text):
        self.request, self._done_us = text, self.teensy.now_us + 2_000_000
        self.teensy.body.held_at = 0.7 if "Lean it forward" in text else 0.0
        if "on the floor" in text:
            self.teensy.set_faults(self.faults)
        if "[y/N]" in text:
            self.duty_before_asking = self.top_duty

    def reply(self):
        if self.teensy.now_us < self._done_us:
            return None
        return self.consent if "[y/N]" in self.request else ""


@pytest.fixture
def check(tmp_path):
    def run(faults=(), robot="mip", built_as=None, protocol="framed", speaks=None, **options):
        consent, prepare = options.pop("consent", "y"), options.pop("prepare", lambda teensy: None)
        teensy = VirtualTeensy(built_as or robot, tmp_path / "port", speaks or protocol, **options)
        prepare(teensy)
        person = Person(teensy, faults, consent)
        try:
            bench = run_check(robot, str(tmp_path / "port"), protocol, person)
        finally:
            teensy.close()
        assert person.duty_before_asking == 0
        assert person.top_duty <= 0.4
        return bench, person

    return run


@pytest.mark.parametrize("protocol", ["framed", "thesis"])
def test_a_sound_robot_passes(check, protocol):
    bench, person = check(protocol=protocol)
    assert (bench.changes, bench.faults) == ({}, [])
    assert person.text.endswith("All checks passed.\n")


@pytest.mark.parametrize(
    ("fault", "words", "changes"),
    [
        ("swapped_motors", "motors are swapped", {"swap_motors": True}),
        ("swapped_encoders", "encoders are swapped", {"swap_encoders": True}),
        ("reversed_left_motor", "left motor is reversed", {"reverse_left_motor": True}),
        ("reversed_right_motor", "right motor is reversed", {"reverse_right_motor": True}),
        ("reversed_left_encoder", "left encoder is reversed", {"reverse_left_encoder": True}),
        ("reversed_right_encoder", "right encoder is reversed", {"reverse_right_encoder": True}),
        ("turned_imu", "-y axis points forward", {"imu_forward": "-y"}),
        ("flipped_imu", "-z axis points up", {"imu_up": "-z"}),
    ],
)
def test_a_wiring_fault_is_named_with_its_change_to_the_file(check, fault, words, changes):
    bench, person = check([fault])
    assert words in person.text
    advice = person.text.split("of your own:")[1].split("Then run")[0]
    assert yaml.safe_load(advice) == {"hardware": changes}
    assert bench.faults == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("dead_left_motor", "the left motor does not turn"),
        ("dead_right_motor", "the right motor does not turn"),
        ("dead_left_encoder", "the left encoder does not count"),
        ("dead_right_encoder", "the right encoder does not count"),
        ("frozen_imu", "IMU is frozen"),
        ("missing_imu", "SDA and SCL"),
        ("low_battery", "it reads 10.0 V"),
        ("lossy", "lost frames"),
        ("unplugged", "plugged"),
    ],
)
def test_a_fault_that_no_file_can_mend_is_named(check, fault, words):
    bench, _ = check([fault])
    assert len(bench.faults) == 1
    assert words in bench.faults[0]
    assert bench.changes == {}


@pytest.mark.parametrize(("protocol", "speaks"), [("framed", "thesis"), ("thesis", "framed")])
def test_the_wrong_protocol_is_named_and_moves_nothing(check, protocol, speaks):
    bench, person = check(protocol=protocol, speaks=speaks)
    assert "sends no valid data" in bench.faults[0]
    assert person.top_duty == 0


@pytest.mark.parametrize("consent", ["", "n", "yikes"])
def test_no_motor_moves_without_a_yes(check, consent):
    bench, person = check(consent=consent)
    assert person.top_duty == 0
    assert bench.faults == ["the motors were not checked"]


def test_the_motors_stop_if_the_robot_stands_on_its_wheels_after_all(check, monkeypatch):
    def put_down_and_agree(person):
        if "[y/N]" in person.request:
            person.teensy.set_faults([])
        return reply(person)

    reply = Person.reply
    monkeypatch.setattr(Person, "reply", put_down_and_agree)
    bench, _ = check()
    assert "Keep the wheels off the ground" in bench.faults[0]


def test_wrong_numbers_in_the_file_are_measured(check, tmp_path):
    wrong = {"sensors": {"encoder_counts": 300}, "hardware": {"gyro_scale": 16.4}}
    wrong["hardware"]["accel_scale"] = 16384
    robot = robot_file(tmp_path / "wrong.yaml", **wrong)
    bench, _ = check(robot=robot, built_as="mip", values={"dead_band": 0.12})
    assert bench.changes == pytest.approx(
        {
            "sensors.encoder_counts": 64 * 18.8,
            "hardware.gyro_scale": 32.8,
            "hardware.accel_scale": 8192,
            "motors.dead_band": 0.12,
        },
        rel=0.03,
    )


def test_a_robot_with_everything_wrong_balances_once_the_advice_is_taken(check, make_rig, tmp_path):
    def age(teensy):
        teensy.electronics.accel_offset[:] = (0.49, -0.49, 0.49)  # 50 mg, the chip's tolerance
        teensy.electronics.gyro_bias[:] = np.radians(20)

    faults = ["swapped_motors", "swapped_encoders", "reversed_left_motor", "turned_imu"]
    faults += ["flipped_imu", "reversed_right_encoder"]
    mounting = {"values": {"tilt_offset": 0.12}}
    bench, _ = check(faults, prepare=age, **mounting)
    advice = {key.removeprefix("hardware."): value for key, value in bench.changes.items()}
    mended = robot_file(tmp_path / "mended.yaml", hardware=advice)

    bench, _ = check(faults, mended, built_as="mip", prepare=age, **mounting)
    assert (bench.changes, bench.faults) == ({}, [])
    rig = make_rig(robot=mended, built_as="mip", **mounting)
    age(rig.teensy)
    rig.teensy.set_faults(faults)
    rig.start().goal = Pose(0.5, 0.3, 0.0)
    rig.run(8)
    assert rig.arming.armed
    assert rig.teensy.body.state[:2] == pytest.approx([0.5, 0.3], abs=0.15)
    tilt_errors = np.array(rig.states)[150:, 3] - np.array(rig.truths)[150:, 3]
    assert math.degrees(np.sqrt(np.mean(tilt_errors**2))) < 1


def test_bad_arguments_give_a_message_and_no_traceback(tmp_path, capsys):
    assert main([f"robot:={tmp_path}/none.yaml"]) == 2
    assert main(["--protocol", "morse"]) == 2
    assert "framed or thesis" in capsys.readouterr().err
    assert main([f"port:={tmp_path}/none"]) == 1
    said = capsys.readouterr().out
    assert "no such device. Is the board plugged in?\nThe check stops here.\n" in said
    assert said.count("stops here") == 1
