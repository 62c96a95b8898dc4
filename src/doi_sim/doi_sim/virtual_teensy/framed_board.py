"""A Teensy with this project's firmware, and the MPU6050 on its bus."""

import math

import numpy as np

from doi_core.constants import GRAVITY
from doi_sim.virtual_teensy.electronics import Electronics
from doi_sim.virtual_teensy.host_firmware import HostFirmware, Pins
from mip_hw_bridge.mounting import PIN_VOLTS_PER_COUNT

_POWER, _GYRO_RANGE, _ACCEL_RANGE, _DATA = 0x6B, 0x1B, 0x1C, 0x3B
_ASLEEP = 0x40
_GYRO_COUNTS = (131.0, 65.5, 32.8, 16.4)  # for each degree a second
_ACCEL_COUNTS = (16384, 8192, 4096, 2048)  # for each g


class FramedBoard:
    """Boots at `now_us`. Its clock and counters wrap soon after, to keep the host honest."""

    def __init__(self, electronics: Electronics, now_us: int) -> None:
        self._electronics = electronics
        self._clock_offset = 2**32 - 5_000_000 - now_us
        self._encoder_offsets = [2**31 - 100 - count for count in electronics.encoders()]
        self._pins = Pins(micros=now_us + self._clock_offset, send_room=64)
        self._pins.imu_registers[_POWER] = _ASLEEP
        self.sense()
        self._firmware = HostFirmware(self._pins)

    @property
    def duties(self) -> tuple[float, float]:
        return self._pins.duty[0] / 32767, self._pins.duty[1] / 32767

    def sense(self) -> None:
        """Bring the pins up to date with the body."""
        electronics, pins = self._electronics, self._pins
        for channel, count in enumerate(electronics.encoders()):
            pins.encoders[channel] = count + self._encoder_offsets[channel]
        pin_volts = electronics.battery() / electronics.wiring.battery_divider
        pins.battery = min(4095, round(pin_volts / PIN_VOLTS_PER_COUNT))
        pins.imu_address = 0 if "missing_imu" in electronics.faults else 0x68
        registers = pins.imu_registers
        if registers[_POWER] & _ASLEEP or "frozen_imu" in electronics.faults:
            return
        accel, gyro = electronics.imu()
        accel *= _ACCEL_COUNTS[registers[_ACCEL_RANGE] >> 3 & 3] / GRAVITY
        gyro *= math.degrees(_GYRO_COUNTS[registers[_GYRO_RANGE] >> 3 & 3])
        words = np.concatenate([accel, [0], gyro]).round().clip(-32768, 32767)
        registers[_DATA : _DATA + 14] = words.astype(">i2").tobytes()

    def run(self, now_us: int, data: bytes) -> bytes:
        self._pins.micros = now_us + self._clock_offset
        return self._firmware.run(data)
