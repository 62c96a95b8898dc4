"""From commands to torques at the wheels, for each kind of motor.

ω is a wheel's speed relative to the body, and `side` is -1 on the left and 1 on the right.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import casadi as ca

from doi_core.plant import Named
from doi_core.variables import Command
from mip_robot.model.dynamics import SIDES, torques_for, wheel_speeds

SPEED_LOOP_TIME = 0.005  # [s] in which a speed drive closes an error, and two RK4 steps follow it
FADING_SHARE = 0.5  # of `max_speed`, over which the torque falls to nothing
_STICTION_SHARPNESS, _STICTION_FADE = 2.0, 0.4  # c2 [s] and c3 [s²] of thesis table 5.1
_LEAST_TORQUE = 0.01  # of `max_torque`, which a speed drive has even beyond its top speed
_OVERLOAD = 2.0  # times its torque, when asked for which a stepper has half stalled


@dataclass(frozen=True)
class Drive:
    """Both motors with their drivers. Commands lie within ± `limit`, in `unit`."""

    limit: float = 1.0
    unit: ClassVar[str]

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(Command(n, self.unit, -self.limit, self.limit) for n in ("left", "right"))

    def torques(self, x: Named, u: Named, p: Named) -> list[Any]:
        """Left and right, less friction [N m]."""
        wheels = zip((u.left, u.right), wheel_speeds(x, p), SIDES, strict=True)
        return [self.torque(command, speed, side, p) for command, speed, side in wheels]

    def torque(self, command: Any, speed: Any, side: int, p: Named) -> Any:
        """Of one wheel, for the kinds in which it depends on nothing but that wheel."""
        raise NotImplementedError


class DcDrive(Drive):
    unit = ""

    def torque(self, command: Any, speed: Any, side: int, p: Named) -> Any:
        """τ = τ_stall (u - ω / ω_no_load) - friction        thesis (5.3)"""
        strength = p.stall_torque * (1 + side * p.motor_imbalance)
        drive = strength * (command * (1 - p.battery_sag) - speed * (1 / p.no_load_speed))
        return drive - friction(speed, p)


class TorqueDrive(Drive):
    unit = "N m"

    def torque(self, command: Any, speed: Any, side: int, p: Named) -> Any:
        """τ = τ_max u / limit - friction, as far as the voltage allows.

        So τ_max is what a full command really gives, and its range is the driver's error.
        """
        least, most = -_headroom(-speed, p), _headroom(speed, p)
        share = ca.fmin(ca.fmax(command / self.limit, least), most)
        return _strength(side, p) * share - friction(speed, p)


class SpeedDrive(Drive):
    """Each wheel gets the torque that makes ω̇ = (u - ω) / `SPEED_LOOP_TIME`, if the motor has it.

    A loop with a fixed gain would be the stiffer the lighter the robot. This one has the same
    pole on every robot.
    """

    unit = "rad/s"

    def torques(self, x: Named, u: Named, p: Named) -> list[Any]:
        """τ = τ_available z / (1 + z⁴)^¼ (1 - step_loss stalled(z)) - friction, for the load z.

        The saturation is smooth, so that the solver and training feel their way out of it.
        """
        torques = []
        for (load, most), speed in zip(self.loads(x, u, p), wheel_speeds(x, p), strict=True):
            share = load / ca.sqrt(ca.sqrt(1 + (load**2) ** 2))
            torques.append(most * share * (1 - p.step_loss * stalled(load)) - friction(speed, p))
        return torques

    def loads(self, x: Named, u: Named, p: Named) -> list[tuple[Any, Any]]:
        """For each wheel, the torque that it needs as a share of what is available, and that."""
        speeds = wheel_speeds(x, p)
        left, right = u.left - speeds[0], u.right - speeds[1]
        net = torques_for(x, left / SPEED_LOOP_TIME, right / SPEED_LOOP_TIME, p)
        loads = []
        for torque, speed, side in zip(net, speeds, SIDES, strict=True):
            needed = torque + friction(speed, p)
            most = available_torque(needed, speed, side, p)
            loads.append((needed / most, most))
        return loads


DRIVES: dict[str, type[Drive]] = {"dc": DcDrive, "torque": TorqueDrive, "speed": SpeedDrive}


def drive_for(command: Command) -> Drive:
    """The drive that takes this command."""
    return next(kind(command.high) for kind in DRIVES.values() if kind.unit == command.unit)


def friction(speed: Any, p: Named) -> Any:
    """Stribeck friction, c1 tanh(c2 ω) exp(-c3 ω²) [N m]."""
    fade = ca.exp(-_STICTION_FADE * speed**2)
    return p.friction * ca.tanh(_STICTION_SHARPNESS * speed) * fade


def available_torque(direction: Any, speed: Any, side: int, p: Named) -> Any:
    """The most that a speed drive can give towards the sign of `direction` [N m]."""
    headroom = _headroom(ca.if_else(direction < 0, -speed, speed), p)
    return _strength(side, p) * ca.fmin(ca.fmax(headroom, _LEAST_TORQUE), 1)


def stalled(load: Any) -> Any:
    """From 0, while a stepper keeps up with its steps, to 1, when it is asked for far too much."""
    overload = (((load / _OVERLOAD) ** 2) ** 2) ** 2
    return 1 - 1 / (1 + overload)


def _strength(side: int, p: Named) -> Any:
    return p.max_torque * (1 + side * p.motor_imbalance)


def _headroom(speed: Any, p: Named) -> Any:
    """The forward torque that the voltage leaves at this speed, as a share of `max_torque`."""
    return (1 - p.battery_sag - speed * (1 / p.max_speed)) * (1 / FADING_SHARE)
