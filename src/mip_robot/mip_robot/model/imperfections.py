"""How the real robot falls short of its equations: delay, motors, sensors and pushes."""

from collections.abc import Callable
from copy import copy
from itertools import accumulate
from typing import Any, NamedTuple

import casadi as ca

from doi_core.plant import Imperfections, Named, Noise, column
from mip_robot.description.file import MAX_DELAY
from mip_robot.state import DT

_QUEUE = round(MAX_DELAY / DT) + 1
_TINY = 1e-9
_TILT_NOISE_TIME = 0.05  # [s] of gyro noise that a tilt filter lets through


class _Hidden(NamedTuple):
    """The parts of the hidden state z."""

    queue: ca.SX  # past commands, in pairs, the newest first
    duty: ca.SX  # what each motor applies at present
    fractions: ca.SX  # of a count, by which each encoder is behind its wheel
    speed_error: ca.SX  # of the last speed from whole counts [m/s]


_SIZES = _Hidden(queue=2 * _QUEUE, duty=2, fractions=2, speed_error=1)


def _split(z: ca.SX) -> _Hidden:
    return _Hidden(*ca.vertsplit(z, [0, *accumulate(_SIZES)]))


def _constant(value: Any) -> Any:
    """The value, with a derivative of zero: rounding errors must not hide a signal's gradient."""
    return ca.floor(value * 2**20 + 0.5) * 2**-20


def _quantise(value: Any, step: Any) -> Any:
    steps = value / ca.fmax(step, _TINY)
    return value + step * _constant(ca.floor(steps + 0.5) - steps)


def _advance(
    x: Named, z: ca.SX, u: ca.SX, p: Named, noise: Noise, integrate: Callable[..., Named]
) -> tuple[Named, ca.SX]:
    queue, duty, fractions, _ = _split(z)

    # A lost sample leaves the last command in force. A delay between two steps mixes both.
    sent = ca.if_else(noise.uniform() < p.drop_rate, queue[:2], _quantise(u, p.pwm_step))
    commands = ca.vertcat(sent, queue)
    age = ca.fmin(ca.fmax((p.delay + p.jitter * (2 * noise.uniform() - 1)) / DT, 0), _QUEUE)
    arrived = sum(
        ca.fmax(0, 1 - ca.fabs(age - k)) * commands[2 * k : 2 * k + 2] for k in range(_QUEUE + 1)
    )
    target = (arrived - ca.fmin(ca.fmax(arrived, -p.dead_band), p.dead_band)) / (1 - p.dead_band)

    # First-order lag, solved exactly. The body feels its mean over the step.
    decay = ca.exp(-DT / ca.fmax(p.motor_lag, _TINY))
    end = integrate(target + (duty - target) * (1 - decay) * p.motor_lag / DT)

    # The encoders report whole counts, so their speed is the step's mean plus a rounding error.
    mean_speed, turn = (x.speed + end.speed) / 2, (end.yaw - x.yaw) * p.track / 2
    travel = column([mean_speed * DT - turn, mean_speed * DT + turn])
    counts = (travel / p.wheel_radius - (end.tilt - x.tilt)) / ca.fmax(p.encoder_step, _TINY)
    left_over = _constant(fractions + counts - ca.floor(fractions + counts))
    rounding = ca.sum1(fractions - left_over) / 2 * p.encoder_step
    wheels = mean_speed + p.wheel_radius * (rounding - (end.tilt - x.tilt)) / DT
    speed_error = wheels + p.wheel_radius * end.tilt_rate - end.speed

    end.speed += (noise.uniform() < p.push_rate * DT) * p.push * (2 * noise.uniform() - 1)
    duty = target + (duty - target) * decay
    return end, ca.vertcat(commands[: 2 * _QUEUE], duty, left_over, speed_error)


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


IMPERFECTIONS = Imperfections(sum(_SIZES), _advance, _measure, lambda p: p.delay + p.motor_lag)
