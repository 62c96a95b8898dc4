"""The firmware's own C++, driven through its pins."""

import math
import random
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from doi_sim.virtual_teensy.host_firmware import HostFirmware, Pins
from mip_hw_bridge.framed.frames import CommandFrame, Fault, ReportParser, encode

DUTY = (12000, -9000)


class Chip:
    """Upright with a full battery, a second before its clock wraps."""

    def __init__(self, imu_address=0x68):
        self.pins = Pins(micros=2**32 - 10**6, battery=3800, imu_address=imu_address, send_room=64)
        self.pins.duty[:] = (1, 1)
        self.tilt = self.tilt_rate = 0.0
        self.imu_runs = True
        self.report = None
        self._firmware, self._parser = HostFirmware(self.pins), ReportParser(Counter())
        self._rng, self._sent = random.Random(0), 0

    @property
    def duty(self):
        return tuple(self.pins.duty)

    def command(self, enable=True, **fields):
        self._sent += 1
        command = CommandFrame(self._sent, self.pins.micros, enable, DUTY, (0, 0, 127), 3200)
        self.feed(encode(command._replace(**fields)))

    def feed(self, data):
        for self.report in self._parser.feed(self._firmware.run(data)):  # noqa: B020
            pass

    def wait(self, milliseconds, enable=None):
        """Let time pass, with a command every 10 ms unless `enable` is None."""
        for step in range(milliseconds):
            self.pins.micros += 1000
            self.tilt += self.tilt_rate / 1000
            if self.imu_runs:
                accel = [-8192 * math.sin(self.tilt), 0, 8192 * math.cos(self.tilt)]
                gyro = [0, 32.8 * math.degrees(self.tilt_rate), 0]
                words = [round(self._rng.gauss(value, 3)) for value in (*accel, 0, *gyro)]
                self.pins.imu_registers[0x3B:0x49] = struct.pack(">7h", *words)
            self.feed(b"")
            if enable is not None and step % 10 == 9:
                self.command(enable)

    def drive(self):
        self.wait(300, enable=False)
        self.wait(20, enable=True)
        assert self.duty == DUTY
        return self


def test_it_boots_with_the_motors_off_and_ignores_a_host_that_is_already_driving():
    chip = Chip()
    assert chip.duty == (0, 0)
    chip.wait(500, enable=True)
    assert chip.duty == (0, 0)
    assert chip.report.faults & Fault.BOOTED


@pytest.mark.parametrize("address", [0x68, 0x69])
def test_it_sets_up_the_imu_at_either_address(address):
    registers = Chip(address).drive().pins.imu_registers
    assert [registers[number] for number in (0x6B, 0x1A, 0x1B, 0x1C)] == [1, 3, 0x10, 0x08]


def test_it_drives_on_when_its_clock_wraps():
    chip = Chip().drive()
    chip.wait(1500, enable=True)
    assert chip.pins.micros < 10**6
    assert (chip.duty, chip.report.motors_on, chip.report.sequence) == (DUTY, True, 182)


def test_it_stops_after_50_ms_without_a_command_and_does_not_restart():
    chip = Chip().drive()
    chip.wait(49)
    assert chip.duty == DUTY
    chip.wait(1)
    assert chip.duty == (0, 0)
    chip.wait(100, enable=True)
    assert (chip.duty, chip.report.faults) == ((0, 0), Fault.TIMEOUT)
    chip.drive()


@pytest.mark.parametrize("flaw", ["stale", "from the future", "out of range", "corrupt"])
def test_an_invalid_command_does_not_keep_the_motors_running(flaw):
    chip = Chip().drive()
    for _ in range(5):
        chip.wait(10)
        if flaw == "corrupt":
            chip.feed(b"\0" + bytes(range(1, 24)) + b"\0")
        elif flaw == "out of range":
            chip.command(duty=(-32768, 0))
        else:
            chip.command(echo_us=chip.pins.micros + (-150_000 if flaw == "stale" else 5000))
    assert chip.duty == (0, 0)


@pytest.mark.parametrize("tilt_rate", [-6.0, -0.5, 0.5, 6.0])
def test_it_stops_by_the_time_that_the_robot_has_fallen(tilt_rate):
    chip = Chip().drive()
    chip.tilt_rate = tilt_rate
    while chip.duty == DUTY and abs(chip.tilt) < 2:
        chip.wait(10, enable=True)
    assert 1.1 < abs(chip.tilt) <= 1.3
    assert chip.report.faults == Fault.FALLEN


def test_it_rides_out_a_dip_of_the_battery_but_stops_when_it_is_low():
    chip = Chip().drive()
    chip.pins.battery = 2800
    chip.wait(100, enable=True)
    assert chip.duty == DUTY
    chip.wait(500, enable=True)
    assert (chip.duty, chip.report.faults) == ((0, 0), Fault.LOW_BATTERY)


@pytest.mark.parametrize("failure", ["frozen", "silent"])
def test_it_stops_on_a_failed_imu_and_sets_it_up_again(failure):
    chip = Chip().drive()
    chip.imu_runs, chip.pins.imu_address = (False, 0x68) if failure == "frozen" else (True, 0)
    chip.wait(40, enable=True)
    assert (chip.duty, chip.report.faults) == ((0, 0), Fault.IMU)
    chip.wait(1000, enable=False)
    assert chip.report.faults == Fault.IMU
    chip.imu_runs, chip.pins.imu_address, chip.pins.imu_registers[0x6B] = True, 0x68, 0x40
    chip.wait(300)
    chip.drive()


def test_a_host_that_stops_reading_holds_nothing_up():
    chip = Chip().drive()
    chip.pins.send_room = 20
    chip.wait(200, enable=True)
    assert (chip.duty, chip.pins.watchdog_fed_us) == (DUTY, chip.pins.micros)
    chip.pins.send_room = 64
    chip.wait(10)
    assert chip.report.unsent_reports == 20


def test_it_reports_its_inputs_the_delay_and_its_error_counts():
    chip = Chip().drive()
    chip.pins.encoders[:] = (-(2**31), 77)
    chip.feed(b"AT\r\0")
    chip.command(sequence=36, echo_us=chip.pins.micros - 1234)  # 32 were sent so far
    chip.wait(10)
    report = chip.report
    assert (report.encoders, report.battery, report.duty) == ((-(2**31), 77), 3800, DUTY)
    assert (report.delay_us, report.bad_frames, report.lost_commands) == (1234, 1, 3)
    assert report.accel == pytest.approx((0, 0, 8192), abs=15)


def test_the_example_command_of_the_specification_drives_the_motors():
    page = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()
    example = bytes.fromhex(re.search(r"^00( [0-9a-f]{2})+$", page, re.MULTILINE)[0])
    chip = Chip()
    chip.wait(2000, enable=False)
    chip.feed(example)
    assert chip.duty == (16384, -16384)
