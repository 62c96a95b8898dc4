"""The check in which the wheels turn."""

import numpy as np

from mip_hw_bridge.check.bench import MAX_DUTY, Bench, Stop
from mip_hw_bridge.check.sensors import SIDES, compare_wiring
from mip_hw_bridge.framed.driver import UNCALIBRATED

STEPS = np.array([1.0, 0.8, 0.6, 0.4])  # of the highest command; falling, so nothing must unstick
TURNING = 0.5  # [rad/s]
MAX_SWAY = 0.2  # [rad]


def check_motors(bench: Bench) -> None:
    """The bench must be reading the wheels truly, and driving by channel."""
    question = f"Each motor will now run at up to {MAX_DUTY:.0%}. Are both wheels free to spin?"
    bench.consent = bench.confirm(question)
    if not bench.consent:
        bench.fault("the motors were not checked")
        return
    motors = bench.robot.dc_motors
    volts = bench.record(1.0)[-1].battery or 0.0
    commands = STEPS * 0.95 * MAX_DUTY * min(1.0, volts / motors.voltage.value)
    runs = {}  # by side: the channel that turns that wheel, and its speed for each command
    for channel in range(2):
        speeds = np.array([_steady_speeds(bench, channel, command) for command in commands])
        bench.record(1.0)
        side = int(np.abs(speeds[0]).argmax())
        if abs(speeds[0, side]) > TURNING:
            runs[side] = channel, speeds[:, side]
    bench.consent = False
    if dead := [name for side, name in enumerate(SIDES) if side not in runs]:
        what = f"the {dead[0]} motor does not turn" if len(dead) == 1 else "no motor turns"
        raise Stop(f"{what}. Check the driver's power, its PWM pins and the motor's leads")

    compare_wiring(bench, "motor", runs[0][0] == 1, [bool(runs[s][1][0] < 0) for s in range(2)])
    dead_band = max(_dead_band(commands, np.abs(speeds)) for _, speeds in runs.values())
    text = f"the dead band is {dead_band:.3f}"
    if motors.dead_band.low - 0.01 <= dead_band <= motors.dead_band.high + 0.01:
        bench.passed(text)
    else:
        bench.change("motors.dead_band", round(dead_band, 3), f"{text}, outside the file's range")


def _steady_speeds(bench: Bench, channel: int, command: float) -> np.ndarray:
    """Of the left and the right wheel [rad/s], after 0.5 s to settle."""
    commands = (0.0, float(command)) if channel else (float(command), 0.0)
    readings = []
    for _ in range(16):
        readings += bench.record(0.05, commands)
        last = readings[-1]
        if last.problem not in (None, UNCALIBRATED):
            raise Stop(f"the motors stopped: {last.problem}")
        if abs(last.state.tilt - readings[0].state.tilt) > MAX_SWAY and last.problem is None:
            raise Stop("the body moved with the motors. Keep the wheels off the ground")
    return np.mean([r.wheel_speeds for r in readings[len(readings) * 5 // 8 :]], axis=0)


def _dead_band(commands: np.ndarray, speeds: np.ndarray) -> float:
    """Where the line through the steady speeds meets zero."""
    turning = speeds > TURNING
    if turning.sum() < 2:
        return float(commands[1])
    return max(0.0, float(np.polyfit(speeds[turning], commands[turning], 1)[1]))
