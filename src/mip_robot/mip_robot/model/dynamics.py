"""Equations of motion of the two-wheeled balancing robot."""

from collections.abc import Callable
from typing import Any

import casadi as ca

from doi_core.constants import GRAVITY
from doi_core.plant import Named
from mip_robot.model.parameters import completed
from mip_robot.state import RobotState

SIDES = -1, 1  # the left wheel and the right one


def wheel_speeds(x: Named, p: Named) -> tuple[Any, Any]:
    """Left and right, relative to the body [rad/s]."""
    turn = p.track / 2 * x.yaw_rate
    left, right = ((x.speed + side * turn) * (1 / p.wheel_radius) for side in SIDES)
    return left - x.tilt_rate, right - x.tilt_rate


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


def torques_for(x: Named, left: Any, right: Any, p: Named) -> tuple[Any, Any]:
    """The wheel torques that give the wheels these accelerations, relative to the body [rad/s²].

    The torques' sum moves the wheels' mean, and their difference the rest, each linearly.
    """

    def of_wheels(torque: float) -> tuple[Any, Any]:
        """The mean, and half of right less left, under a torque on the right wheel alone."""
        tilting, speeding, turning = accelerations(x, 0, torque, p)
        return speeding / p.wheel_radius - tilting, turning * (p.track / 2 / p.wheel_radius)

    (mean, spread), (driven_mean, driven_spread) = of_wheels(0), of_wheels(1)
    total = ((left + right) / 2 - mean) / (driven_mean - mean)
    difference = ((right - left) / 2 - spread) / (driven_spread - spread)
    return (total - difference) / 2, (total + difference) / 2


def mean_wheel_inertia(p: Named) -> Any:
    """What each motor feels when both speed up an upright robot [kg m²]."""
    return torques_for(RobotState(), 1, 1, p)[0]


def dynamics(x: Named, u: Named, p: Named, torques: Callable[..., Any]) -> RobotState:
    """The time derivative of each state, under the left and right of `torques(x, u, p)`."""
    p = completed(p)
    left, right = torques(x, u, p)
    tilting, speeding, turning = accelerations(x, left, right, p)
    return RobotState(
        x=x.speed * ca.cos(x.yaw),
        y=x.speed * ca.sin(x.yaw),
        yaw=x.yaw_rate,
        tilt=x.tilt_rate,
        tilt_rate=tilting,
        speed=speeding,
        yaw_rate=turning,
    )
