"""How the real robot falls short of its equations: delay, motors, sensors and pushes."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Any, NamedTuple

import casadi as ca

from doi_core.plant import Imperfections, Named, Noise, column
from mip_robot.description.file import MAX_DELAY
from mip_robot.model.drives import Drive, SpeedDrive, stalled
from mip_robot.model.dynamics import loaded_body, wheel_speeds
from mip_robot.state import DT

_QUEUE = round(MAX_DELAY / DT) + 1
_TINY = 1e-9
_TILT_NOISE_TIME = 0.05  # [s] of gyro noise that a tilt filter lets through


class _Hidden(NamedTuple):
    """The parts of the hidden state z. Commands are kept as shares of their limit."""

    queue: ca.SX  # past commands, in pairs, the newest first
    applied: ca.SX  # what each motor applies at present
    fractions: ca.SX  # of a count, by which each encoder is behind its wheel
    speed_error: ca.SX  # of the last speed from whole counts [m/s]


_SIZES = _Hidden(queue=2 * _QUEUE, applied=2, fractions=2, speed_error=1)


def _split(z: ca.SX) -> _Hidden:
    return _Hidden(*ca.vertsplit(z[: sum(_SIZES)], [0, *accumulate(_SIZES)]))


def _constant(value: Any) -> Any:
    """The value, with a derivative of zero: rounding errors must not hide a signal's gradient."""
    return ca.floor(value * 2**20 + 0.5) * 2**-20


def _quantise(value: Any, step: Any) -> Any:
    steps = value / ca.fmax(step, _TINY)
    return value + step * _constant(ca.floor(steps + 0.5) - steps)


def _advance(
    drive: Drive,
    x: Named,
    z: ca.SX,
    u: ca.SX,
    p: Named,
    noise: Noise,
    integrate: Callable[..., Named],
) -> tuple[Named, ca.SX]:
    hidden = _already_rolling(drive, x, z, p) if isinstance(drive, SpeedDrive) else _split(z)
    queue, applied, fractions, _ = hidden

    # A lost sample leaves the last command in force. A delay between two steps mixes both.
    share = _quantise(u / drive.limit, p.pwm_step)
    sent = ca.if_else(noise.uniform() < p.drop_rate, queue[:2], share)
    commands = ca.vertcat(sent, queue)
    age = ca.fmin(ca.fmax((p.delay + p.jitter * (2 * noise.uniform() - 1)) / DT, 0), _QUEUE)
    arrived = sum(
        ca.fmax(0, 1 - ca.fabs(age - k)) * commands[2 * k : 2 * k + 2] for k in range(_QUEUE + 1)
    )
    target = (arrived - ca.fmin(ca.fmax(arrived, -p.dead_band), p.dead_band)) / (1 - p.dead_band)

    # First-order lag, solved exactly. The body feels its mean over the step.
    decay = ca.exp(-DT / ca.fmax(p.motor_lag, _TINY))
    felt = (target + (applied - target) * (1 - decay) * p.motor_lag / DT) * drive.limit
    end = integrate(felt)

    # The encoders report whole counts, so their speed is the step's mean plus a rounding error.
    mean_speed, turn = (x.speed + end.speed) / 2, (end.yaw - x.yaw) * p.track / 2
    travel = column([mean_speed * DT - turn, mean_speed * DT + turn])
    counts = (travel / p.wheel_radius - (end.tilt - x.tilt)) / ca.fmax(p.encoder_step, _TINY)
    left_over = _constant(fractions + counts - ca.floor(fractions + counts))
    rounding = ca.sum1(fractions - left_over) / 2 * p.encoder_step
    wheels = mean_speed + p.wheel_radius * (rounding - (end.tilt - x.tilt)) / DT
    speed_error = wheels + p.wheel_radius * end.tilt_rate - end.speed

    push = (noise.uniform() < p.push_rate * DT) * p.push * (2 * noise.uniform() - 1)
    applied = target + (applied - target) * decay
    if not isinstance(drive, SpeedDrive):
        end.speed += push
        return end, ca.vertcat(commands[: 2 * _QUEUE], applied, left_over, speed_error)
    speed_error += _lost_steps(drive, end, felt, p)
    turn = _rolling_over(push, p)
    end.tilt_rate += turn
    end.speed += turn * p.wheel_radius
    return end, ca.vertcat(commands[: 2 * _QUEUE], applied, left_over, speed_error, 1)


def _already_rolling(drive: Drive, x: Named, z: ca.SX, p: Named) -> _Hidden:
    """A past command of zero would lock the wheels of a robot that starts in motion.

    So a speed drive has one more hidden state, which is 0 only in a run's first step.
    """
    hidden, at_start = _split(z), column(wheel_speeds(x, p)) / drive.limit * (1 - z[-1])
    queue = hidden.queue + ca.repmat(at_start, _QUEUE)
    return hidden._replace(queue=queue, applied=hidden.applied + at_start)


def _lost_steps(drive: SpeedDrive, x: Named, commands: ca.SX, p: Named) -> Any:
    """The error of the reported speed [m/s]: a stepper counts the steps that it was sent."""
    left, right = ca.vertsplit(commands)
    loads = drive.loads(x, SimpleNamespace(left=left, right=right), p)
    behind = commands - column(wheel_speeds(x, p))
    lost = behind * column([stalled(load) for load, _ in loads])
    return (p.step_loss > 0) * p.wheel_radius * ca.sum1(lost) / 2


def _rolling_over(push: Any, p: Named) -> Any:
    """The jump in tilt rate from a push, when the wheels keep their speed relative to the body.

    The angular momentum about the wheels' contact is that of a jump in speed by `push`.
    """
    (mass, moment, second_moment), radius = loaded_body(p), p.wheel_radius
    of_speed = moment + (mass + 2 * p.wheel_mass) * radius + 2 * p.wheel_inertia_spin / radius
    of_tilt_rate = p.inertia_yy + second_moment + moment * radius
    return push * of_speed / (of_tilt_rate + of_speed * radius)


def _measure(x: Named, z: ca.SX, p: Named, noise: Noise) -> Named:
    _, _, fractions, speed_error = _split(z)

    def gyro(rate: Any, bias: Any) -> Any:
        return _quantise(rate + bias + p.gyro_noise * noise.normal(), p.gyro_step)

    y = copy(x)
    y.yaw += (fractions[0] - fractions[1]) * p.encoder_step * p.wheel_radius / p.track
    y.tilt += p.tilt_offset + _TILT_NOISE_TIME * p.gyro_noise * noise.normal()
    y.tilt_rate = gyro(x.tilt_rate, p.gyro_bias_tilt)
    y.yaw_rate = gyro(x.yaw_rate, p.gyro_bias_yaw)
    y.speed += speed_error + p.wheel_radius * (y.tilt_rate - x.tilt_rate)
    return y


def imperfections(drive: Drive) -> Imperfections:
    size = sum(_SIZES) + isinstance(drive, SpeedDrive)
    return Imperfections(size, partial(_advance, drive), _measure, lambda p: p.delay + p.motor_lag)
