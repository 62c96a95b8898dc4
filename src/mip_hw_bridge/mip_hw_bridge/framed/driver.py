"""The host's side of the `framed` protocol."""

import math
from collections import Counter, deque

from mip_hw_bridge.driver import PATIENCE, Reading
from mip_hw_bridge.framed.frames import (
    FULL_DUTY,
    VERSION,
    CommandFrame,
    Fault,
    Report,
    ReportParser,
    encode,
    wrapped,
)
from mip_hw_bridge.mounting import Mounting
from mip_robot.control.arming import Reason
from mip_robot.description.battery import Battery
from mip_robot.description.file import Robot
from mip_robot.estimation.estimator import Estimator
from mip_robot.estimation.gauge import Gauge
from mip_robot.state import DT, Pair, limited

MAX_GAP = 0.15  # [s] between reports, beyond which the motion in between is unknown
MAX_TIMED_OUT = 20  # reports in a row, after which the commands are not merely late

# The most telling first.
FAULTS = {
    Fault.BOOTED: (Reason.FAULT, "the Teensy has restarted"),
    Fault.IMU: (Reason.FAULT, "the IMU is frozen or does not answer"),
    Fault.LOW_BATTERY: (Reason.BATTERY, Reason.BATTERY.text),
    Fault.FALLEN: (Reason.FALL, "the robot is lying down"),
    Fault.TIMEOUT: (Reason.LINK_LOST, "the Teensy gets no commands"),
}
UNCALIBRATED = "the gyro is not calibrated yet: keep the robot still for two seconds"


class FramedDriver:
    """Scales commands by the battery's voltage, so that 1 is the motors' rated voltage."""

    def __init__(self, robot: Robot, max_duty: float = 1.0) -> None:
        self.patience = PATIENCE
        self._max_duty = max_duty
        self.counts: Counter[str] = Counter({"bad frames": 0, "lost frames": 0, "reboots": 0})
        self.delays: deque[float] = deque(maxlen=100)
        self._mounting = Mounting(robot.hardware)
        self._estimator = Estimator(robot)
        self._radians_per_count = math.tau / robot.sensors.encoder_counts
        self._motor_volts = robot.dc_motors.voltage.value
        self._gauge = Gauge(Battery.of(robot))
        self._sent = self._echo_us = self._timed_out = 0
        self._times_us: deque[int] = deque([0], maxlen=8)
        self.restart()

    def restart(self) -> None:
        self._parser = ReportParser(self.counts)
        self._last: Report | None = None

    def receive(self, now: float, data: bytes) -> list[Reading]:
        return [self._read(report) for report in self._parser.feed(data)]

    def answer(self, now: float, commands: Pair | None, lag: int = 0) -> bytes:
        self._echo_us = self._times_us[-min(1 + lag, len(self._times_us))]
        return self.repeat(now, commands)

    def repeat(self, now: float, commands: Pair | None) -> bytes:
        if self._last is None:
            return b""  # Other firmware could take our bytes for a motor command.
        scale = self._motor_volts / max(self._gauge.volts, self._gauge.battery.empty)
        duty = tuple(
            int(FULL_DUTY * limited(scale * command, self._max_duty))
            for command in self._mounting.channels(commands or (0.0, 0.0))
        )
        # The board starts again after a time-out only once it has been told to stop.
        stop = self._frame(False, (0, 0)) if self._timed_out and commands is not None else b""
        return stop + self._frame(commands is not None, duty)

    def farewell(self) -> bytes:
        return self.repeat(0.0, None)

    def explain_silence(self) -> str:
        if (version := self._parser.foreign_version) is not None:
            return f"Its firmware speaks version {version}, not {VERSION}: flash this release's."
        return "Flash this package's firmware, or use protocol `thesis` for the original one."

    def _frame(self, enable: bool, duty: tuple[int, ...]) -> bytes:
        self._sent += 1
        up, limit = self._mounting.up, self._mounting.battery_counts(self._gauge.battery.empty)
        return encode(CommandFrame(self._sent, self._echo_us, enable, duty, up, limit))

    def _read(self, report: Report) -> Reading:
        mounting, estimator = self._mounting, self._estimator
        volts = mounting.battery(report.battery)
        last, self._last = self._last, report
        dt = self._time_since(last, report) if last else None
        self._gauge.update(volts, afresh=not dt)
        self._timed_out = self._timed_out + 1 if report.faults == Fault.TIMEOUT else 0
        if not (last and dt):
            last, dt = report, DT
            estimator.interrupt()
        left, right = mounting.wheels(
            [wrapped(report.encoders[i] - last.encoders[i], 32) for i in range(2)]
        )
        turned = (left * self._radians_per_count, right * self._radians_per_count)
        gyro, accel = mounting.gyro(report.gyro), mounting.accel(report.accel)
        imu = None if report.faults & Fault.IMU else (gyro, accel)
        estimator.update(dt, turned, imu, report.motors_on)
        self._times_us.append(report.time_us)
        if report.delay_us:
            self.delays.append(report.delay_us * 1e-6)
        reason, problem = self._problem(report)
        return Reading(
            estimator.state,
            estimator.wheel_angles,
            estimator.wheel_speeds,
            estimator.gyro,
            accel=accel,
            raw_gyro=gyro,
            battery=self._gauge.volts,
            problem=problem,
            reason=reason,
            battery_warning=self._gauge.warning,
            timed_out=self._timed_out > 0,
        )

    def _time_since(self, last: Report, report: Report) -> float | None:
        """Count what went wrong between two reports. None if they cannot be joined up."""
        ticks = wrapped(report.sequence - last.sequence, 32)
        if ticks <= 0:
            self.counts["reboots"] += 1
            return None
        self.counts["lost frames"] += ticks - 1
        for name in ("bad_frames", "lost_commands", "unsent_reports"):
            more = (getattr(report, name) - getattr(last, name)) % 2**16
            self.counts[f"{name.replace('_', ' ')} at the board"] += more
        dt = wrapped(report.time_us - last.time_us, 32) * 1e-6
        return dt if 0 < dt <= MAX_GAP else None

    def _problem(self, report: Report) -> tuple[Reason, str | None]:
        faults = 0 if 0 < self._timed_out <= MAX_TIMED_OUT else report.faults
        if not (report.motors_on or self._timed_out) and self._gauge.surprise:
            return Reason.BATTERY, self._gauge.surprise
        if self._estimator.bias is None and faults in (0, Fault.FALLEN):
            return Reason.FAULT, UNCALIBRATED  # which is best mended while the robot lies there
        unknown = Reason.FAULT, f"the board reports fault {faults:#04x}" if faults else None
        return next((problem for fault, problem in FAULTS.items() if faults & fault), unknown)
