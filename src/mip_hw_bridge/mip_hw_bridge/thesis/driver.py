"""The host's side of the `thesis` protocol."""

import math
from collections import Counter, deque

from mip_hw_bridge.driver import PATIENCE, Reading
from mip_hw_bridge.thesis.frames import FULL_VOLTS, OPENING, StateParser, encode
from mip_hw_bridge.thesis.odometry import SILENCE, ContinuousPose
from mip_robot.description.file import Robot
from mip_robot.state import DT, Pair, RobotState

# The firmware does not notice a frozen IMU. It shows as a tilt that stays the same to the last bit
# while the motors change the speed.
FROZEN_STATES = 5
FROZEN_SPEED_CHANGE = 0.03  # [m/s]


class ThesisDriver:
    """Sends exactly one command for each state: the firmware would queue a second as delay."""

    def __init__(self, robot: Robot) -> None:
        self.counts: Counter[str] = Counter({"bad frames": 0, "pose jumps": 0, "reopenings": 0})
        self.delays: deque[float] = deque(maxlen=100)
        self._radius, self._track = robot.wheels.radius.value, robot.wheels.track.value
        self._balance_tilt = robot.hardware.balance_tilt
        self._scale = robot.dc_motors.voltage.value / FULL_VOLTS
        self._parser = StateParser(self.counts)
        self._pose = ContinuousPose(self.counts)
        self._wheel_angles = (0.0, 0.0)
        self.restart()

    def restart(self) -> None:
        self._parser.drop()
        self.patience = PATIENCE
        self._state_time = -math.inf
        self._answer_due = self._opened = self._motors_on = self._frozen = False
        self._fresh, self._repeats = RobotState(), 0  # the last state with a new IMU sample

    def receive(self, now: float, data: bytes) -> list[Reading]:
        raw = self._parser.feed(now, data)
        if raw is None:
            return []
        elapsed, self._state_time = now - self._state_time, now
        self._answer_due, self._opened = True, False
        state = self._pose.update(raw, elapsed)._replace(tilt=raw.tilt - self._balance_tilt)
        return [self._reading(state, elapsed if elapsed < SILENCE else 0.0)]

    def answer(self, now: float, commands: Pair | None, lag: int = 0) -> bytes:
        if not self._answer_due:
            return b""
        self._answer_due, self.patience = False, PATIENCE
        self._motors_on = commands is not None
        # The firmware reads an answer on its next tick, and applies it on the one after.
        ticks = lag + (now - self._state_time) // DT + 2
        self.delays.append(ticks * DT)
        left, right = commands or (0.0, 0.0)
        return encode((self._scale * left, self._scale * right))

    def repeat(self, now: float, commands: Pair | None) -> bytes:
        if self._answer_due:
            return self.answer(now, commands)
        self._parser.drop()
        # While the robot may still be saved, ask often enough to catch every tick.
        self.patience = DT / 2 if now - self._state_time < SILENCE else PATIENCE
        if self._opened:
            # Still nothing. The firmware may be stuck in a cut-off command, with its PWM held:
            # zeros complete that, and it discards those that are left over.
            return 8 * OPENING
        self._opened = True
        self.counts["reopenings"] += math.isfinite(self._state_time)
        return OPENING

    def farewell(self) -> bytes:
        return encode((0.0, 0.0))

    def explain_silence(self) -> str:
        return "The original firmware talks on its UART, not on USB, and takes 5 s to start."

    def _reading(self, state: RobotState, dt: float) -> Reading:
        rolling = state.speed / self._radius - state.tilt_rate
        turning = state.yaw_rate * self._track / (2 * self._radius)
        speeds = (rolling - turning, rolling + turning)
        left, right = self._wheel_angles
        self._wheel_angles = (left + speeds[0] * dt, right + speeds[1] * dt)
        cos, sin = math.cos(state.tilt), math.sin(state.tilt)
        gyro = (-state.yaw_rate * sin, state.tilt_rate, state.yaw_rate * cos)
        problem = "the IMU is frozen" if self._imu_is_frozen(state) else None
        return Reading(state, self._wheel_angles, speeds, gyro, problem=problem)

    def _imu_is_frozen(self, state: RobotState) -> bool:
        if (state.tilt, state.tilt_rate) != (self._fresh.tilt, self._fresh.tilt_rate):
            self._fresh, self._repeats, self._frozen = state, 0, False
        self._repeats += 1
        changed = abs(state.speed - self._fresh.speed) > FROZEN_SPEED_CHANGE
        self._frozen |= self._motors_on and self._repeats >= FROZEN_STATES and changed
        return self._frozen
