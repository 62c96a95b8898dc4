"""Equations of motion of the two-wheeled balancing robot."""

from typing import Any

import casadi as ca

from doi_core.constants import GRAVITY
from doi_core.plant import Named
from mip_robot.model.parameters import completed
from mip_robot.state import RobotState

SIDES = -1, 1  # the left wheel and the right one
_STICTION_SHARPNESS, _STICTION_FADE = 2.0, 0.4  # c2 [s] and c3 [s²] of thesis table 5.1


def wheel_speeds(x: Named, p: Named) -> tuple[Any, Any]:
    """Left and right, relative to the body [rad/s]."""
    turn = p.track / 2 * x.yaw_rate
    left, right = ((x.speed + side * turn) * (1 / p.wheel_radius) for side in SIDES)
    return left - x.tilt_rate, right - x.tilt_rate


def wheel_torque(duty: Any, speed: Any, side: int, p: Named) -> Any:
    """A DC motor less Stribeck friction [N m]. `side` is -1 on the left and 1 on the right.

    τ = τ_stall (u - ω / ω_no_load) - c1 tanh(c2 ω) exp(-c3 ω²)        thesis (5.3)
    """
    strength = p.stall_torque * (1 + side * p.motor_imbalance)
    drive = strength * (duty * (1 - p.battery_sag) - speed * (1 / p.no_load_speed))
    fade = ca.exp(-_STICTION_FADE * speed**2)
    return drive - p.friction * ca.tanh(_STICTION_SHARPNESS * speed) * fade


def loaded_body(p: Named) -> tuple[Any, Any, Any]:
    """Mass, and its first and second moments of height over the axle, with the point payload."""
    load = p.payload * p.body_mass
    return (
        p.body_mass + load,
        p.body_mass * p.com_height + load * p.payload_height,
        p.body_mass * p.com_height**2 + load * p.payload_height**2,
    )


def accelerations(x: Named, left: Any, right: Any, p: Named) -> tuple[Any, Any, Any]:
    """Of tilt, speed and yaw, under these wheel torques. The wheels roll without slip.

    With the tilt α, speed v, yaw γ, wheel radius R, half track b, the body's mass M, its moments
    S = M c and J = M c² of height, m = M_wheel + I_spin / R² and ΔI = I_xx - I_zz + J:

        (I_yy + J) α̈ + S cos α v̇ = -(τl + τr) + S g sin α + ΔI sin α cos α γ̇²
        S cos α α̈ + (M + 2 m) v̇  = (τl + τr) / R + S sin α (α̇² + γ̇²)
        (I_zz + 2 I_turn + 2 b² m + ΔI sin² α) γ̈ = b (τr - τl) / R - sin α γ̇ (2 ΔI cos α α̇ + S v)

    This is appendix A.1 of the thesis, with the corrections of docs/method.md.
    """
    mass, moment, second_moment = loaded_body(p)
    sin, cos, half_track = ca.sin(x.tilt), ca.cos(x.tilt), p.track / 2
    rolling = p.wheel_mass + p.wheel_inertia_spin / p.wheel_radius**2
    skew = p.inertia_xx - p.inertia_zz + second_moment

    pitch_inertia, drive_mass = p.inertia_yy + second_moment, mass + 2 * rolling
    coupling = moment * cos
    pitch = -(left + right) + moment * GRAVITY * sin + skew * sin * cos * x.yaw_rate**2
    drive = (left + right) * (1 / p.wheel_radius) + moment * sin * (x.tilt_rate**2 + x.yaw_rate**2)
    inverse = 1 / (pitch_inertia * drive_mass - coupling**2)

    upright = p.inertia_zz + 2 * p.wheel_inertia_turn + 2 * half_track**2 * rolling
    turn = half_track / p.wheel_radius * (right - left)
    turn -= sin * x.yaw_rate * (2 * skew * cos * x.tilt_rate + moment * x.speed)
    return (
        (drive_mass * pitch - coupling * drive) * inverse,
        (pitch_inertia * drive - coupling * pitch) * inverse,
        turn / (upright + skew * sin**2),
    )


def dynamics(x: Named, u: Named, p: Named) -> RobotState:
    """The time derivative of each state."""
    p = completed(p)
    left, right = wheel_speeds(x, p)
    torques = wheel_torque(u.left, left, -1, p), wheel_torque(u.right, right, 1, p)
    tilting, speeding, turning = accelerations(x, *torques, p)
    return RobotState(
        x=x.speed * ca.cos(x.yaw),
        y=x.speed * ca.sin(x.yaw),
        yaw=x.yaw_rate,
        tilt=x.tilt_rate,
        tilt_rate=tilting,
        speed=speeding,
        yaw_rate=turning,
    )
