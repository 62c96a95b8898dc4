"""The checks in which no motor moves."""

import math
import statistics
from typing import Any

import numpy as np

from doi_core.constants import GRAVITY
from mip_hw_bridge.check.bench import Bench, Stop
from mip_hw_bridge.driver import Reading
from mip_hw_bridge.framed.driver import FAULTS
from mip_hw_bridge.framed.frames import Fault
from mip_hw_bridge.mounting import axis_vector
from mip_robot.control.arming import Reason
from mip_robot.state import DT

SIDES = ("left", "right")
SCALE_TOLERANCE = 0.15


def check_link(bench: Bench) -> None:
    bench.connect()
    bench.record(0.5)  # the IMU may still be starting
    before = bench.driver.counts.copy()
    readings = bench.record(2.0)
    errors = bench.driver.counts - before
    rate = f"{bench.port.name} gives {len(readings) / 2.0:.0f} samples a second"
    if len(readings) < 0.98 * 2.0 / DT:
        counted = "".join(f", {count} {name}" for name, count in errors.items())
        bench.fault(f"{rate}, not 100{counted}. Try a shorter cable, away from the motors' wires")
    else:
        bench.passed(rate)

    if not bench.driver.delays:
        raise Stop("the board receives no commands")
    delay = statistics.median(bench.driver.delays)
    text = f"a command reaches the motors {1e3 * delay:.1f} ms after its sample"
    if delay > bench.robot.sensors.delay.high:
        bench.change("sensors.delay", round(delay, 3), f"{text}, more than the robot file allows")
    else:
        bench.passed(text)

    last = readings[-1]
    if (last.reason, last.problem) == FAULTS[Fault.IMU]:
        raise Stop(f"{last.problem}. Check its power, and SDA and SCL")
    if last.reason is Reason.BATTERY or last.battery_warning:
        about = last.problem if last.reason is Reason.BATTERY else last.battery_warning
        raise Stop(f"{about}: it reads {last.battery:.1f} V")
    if last.battery is not None:
        meter = "if a multimeter disagrees, scale hardware.battery_divider"
        bench.passed(f"the battery reads {last.battery:.1f} V ({meter})")


def check_imu(bench: Bench) -> dict[str, Any]:
    """Returns the IMU's axes. The bench must be reading in the IMU's own."""
    bench.instruct("Stand the robot upright on a support, with both wheels off the ground")
    still = bench.record(1.0)
    upright = _mean(still, "accel")
    moving = bench.instruct("Lean it forward by about 45 degrees and keep it there")
    leaning = bench.record(0.5)
    leaned = _mean(leaning, "accel")

    # An accelerometer at rest points up, which is backwards to a body that leans forward.
    up = _nearest_axis(upright, "upright")
    forward = _nearest_axis(-np.cross(np.cross(upright, leaned), upright), "leaning straight ahead")
    cosine = upright @ leaned / np.linalg.norm(upright) / np.linalg.norm(leaned)
    angle = math.acos(min(1.0, cosine))
    if angle < math.radians(15) or up[1] == forward[1]:
        raise Stop(f"the IMU saw a lean of {math.degrees(angle):.0f} degrees, too little to judge")

    wiring = bench.robot.hardware
    found = {"imu_forward": forward, "imu_up": up}
    for key, axis in found.items():
        text = f"the IMU's {axis} axis points {key.removeprefix('imu_')}"
        if axis == getattr(wiring, key):
            bench.passed(text)
        else:
            bench.change(f"hardware.{key}", axis, f"{text}, not its {getattr(wiring, key)} axis")

    accel_ratio = float(np.linalg.norm(upright)) / GRAVITY
    if abs(accel_ratio - 1) > SCALE_TOLERANCE:
        why = f"the accelerometer reads {accel_ratio:.2f} g at rest"
        bench.change("hardware.accel_scale", round(wiring.accel_scale * accel_ratio), why)
    # Only the samples in motion count, or a pause would add up the error of the bias.
    rates = np.array([r.raw_gyro for r in moving + leaning]) - _mean(still, "raw_gyro")
    pitch = rates @ np.cross(axis_vector(up), axis_vector(forward))
    gyro_ratio = float(pitch[np.abs(pitch) > 0.02].sum()) * DT / angle
    text = f"the gyro saw {gyro_ratio:.0%} of that lean"
    if abs(gyro_ratio - 1) <= SCALE_TOLERANCE:
        bench.passed(text)
    elif gyro_ratio > 0.1:
        bench.change("hardware.gyro_scale", round(wiring.gyro_scale * gyro_ratio, 1), text)
    else:
        bench.fault(f"{text}. Replace the IMU")
    return found


def check_encoders(bench: Bench) -> dict[str, Any]:
    """Returns their wiring. The bench must be reading by channel."""
    bench.instruct("Put it upright on its support again")
    channels, turns = [], []
    for side in SIDES:
        readings = bench.instruct(f"Roll the {side.upper()} wheel forward by one turn, by hand")
        counted = np.subtract(readings[-1].wheel_angles, readings[0].wheel_angles) / math.tau
        channel = int(np.abs(counted).argmax())
        if abs(counted[channel]) < 0.02:
            raise Stop(f"the {side} encoder does not count. Check its power and both its signals")
        if abs(counted[1 - channel]) > 0.5 * abs(counted[channel]):
            raise Stop("both encoders counted. Hold the other wheel still")
        channels.append(channel)
        turns.append(float(counted[channel]))
    if channels[0] == channels[1]:
        raise Stop("the same encoder counted both times. Turn the left wheel, then the right")

    found = compare_wiring(bench, "encoder", channels[0] == 1, [turn < 0 for turn in turns])
    ratio = (abs(turns[0]) + abs(turns[1])) / 2
    counts = round(ratio * bench.robot.sensors.encoder_counts)
    if abs(ratio - 1) > SCALE_TOLERANCE:
        why = f"a turn gave about {counts} counts; the datasheet has the exact number"
        bench.change("sensors.encoder_counts", counts, why)
    else:
        bench.passed(f"a turn gave {counts} counts")
    return found


def check_balance(bench: Bench) -> None:
    bench.instruct("Put it on the floor, and hold it lightly where it tips neither way")
    tilts = [reading.state.tilt for reading in bench.record(3.0)]
    error = statistics.fmean(tilts)
    balance_tilt = bench.robot.hardware.balance_tilt + error
    text = f"the tilt reads {math.degrees(error):+.1f} degrees at the balance point"
    if statistics.pstdev(tilts) > 0.05:
        bench.fault("the robot swayed too much to find its balance point")
    elif abs(balance_tilt) > 0.35:
        bench.fault(f"{text}. Mount the IMU square, or move the load over the axle")
    elif abs(error) > 0.01:
        bench.change("hardware.balance_tilt", round(balance_tilt, 3), text)
    else:
        bench.passed(text)


def compare_wiring(bench: Bench, part: str, swap: bool, reverse: list[bool]) -> dict[str, Any]:
    """Report where the robot file differs from how the motors or the encoders are wired."""
    found = {f"swap_{part}s": (swap, f"the {part}s are swapped")}
    for side, backwards in zip(SIDES, reverse, strict=True):
        found[f"reverse_{side}_{part}"] = (backwards, f"the {side} {part} is reversed")
    wrong = [key for key in found if found[key][0] != getattr(bench.robot.hardware, key)]
    for key in wrong:
        bench.change(f"hardware.{key}", *found[key])
    if not wrong:
        bench.passed(f"both {part}s are on the right side and run the right way")
    return {key: value for key, (value, _) in found.items()}


def _mean(readings: list[Reading], name: str) -> np.ndarray:
    return np.mean([getattr(reading, name) for reading in readings], axis=0)


def _nearest_axis(vector: np.ndarray, posture: str) -> str:
    index = int(np.abs(vector).argmax())
    if abs(vector[index]) < math.cos(math.radians(25)) * np.linalg.norm(vector):
        raise Stop(f"the IMU is not mounted square to the body, or the robot was not {posture}")
    return ("+" if vector[index] > 0 else "-") + "xyz"[index]
