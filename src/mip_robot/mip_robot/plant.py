"""The balancing robot's task: `mip-thesis`, the ideal benchmark, and robots as they really are."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import casadi as ca
import numpy as np

from doi_core.constants import GRAVITY
from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.linear import stable_substeps
from doi_core.plant import Mirror, Named, Plant, Push
from doi_core.variables import LAMBDA, Parameter, State
from mip_robot.control.fit import robot_misfits
from mip_robot.description.file import load_robot
from mip_robot.model.drives import (
    FADING_SHARE,
    SPEED_LOOP_TIME,
    DcDrive,
    Drive,
    SpeedDrive,
    drive_for,
)
from mip_robot.model.dynamics import dynamics, loaded_body, torques_for, wheel_speeds
from mip_robot.model.imperfections import imperfections
from mip_robot.model.labels import LABELS
from mip_robot.model.parameters import THESIS, robot_parameters, rolling_mass
from mip_robot.state import DT, FALL_TILT, Pose, RobotState, stacked

START_TILT = math.pi / 9
LEAST_LEAN = 0.12  # [rad] that a robot must be able to recover from
REACH = 1.0  # [m]
_PEAK_FRICTION = 0.68  # the top of the Stribeck curve, as a share of `friction`

STATES = (
    State("x", "m", 0.5),
    State("y", "m", 0.5),
    State("yaw", "rad", angle=True),
    State("tilt", "rad", 0.2),
    State("tilt_rate", "rad/s", 1.5),
    State("speed", "m/s", 0.7),
    State("yaw_rate", "rad/s", 1.5),
)
LEFT_RIGHT = Mirror(("y", "yaw", "yaw_rate", "motor_imbalance"), (("left", "right"),))
FRONT_BACK = Mirror(("x", "yaw", "tilt", "tilt_rate", "speed", "yaw_rate", "left", "right"))


def cost(x: Named, u: Named, k: Named, limit: float = 1.0) -> Any:
    """Thesis (5.11): λ shifts weight from calm to being there. Commands count as shares."""
    weight = ca.exp(math.log(10) * k.lam)
    away = x.x**2 + x.y**2 + (1 - ca.cos(x.yaw)) / 2 + x.tilt**2
    moving = x.tilt * x.tilt_rate + 0.005 * x.tilt_rate**2 + 0.1 * (x.speed**2 + x.yaw_rate**2)
    return weight * away + 2 / weight * moving + (u.left / limit) ** 2 + (u.right / limit) ** 2


def speed_drive_cost(x: Named, u: Named, k: Named, p: Named, limit: float) -> Any:
    """With the torques too, as shares: a small jump in speed takes all that a motor has."""
    left, right = wheel_speeds(x, p)
    rates = (u.left - left) / SPEED_LOOP_TIME, (u.right - right) / SPEED_LOOP_TIME
    torques = torques_for(RobotState(), *rates, p)
    return cost(x, u, k, limit) + sum((torque / p.max_torque) ** 2 for torque in torques)


def features(x: Named) -> list[Any]:
    """The position in the goal's frame and in the robot's, and magnified close to the goal."""
    sin, cos = ca.sin(x.yaw), ca.cos(x.yaw)
    position = [x.x, x.y, cos * x.x + sin * x.y, cos * x.y - sin * x.x]
    zoom = 1 / ca.sqrt(x.x**2 + x.y**2 + 0.1**2)
    close = [value * zoom for value in position] + [sin / ca.sqrt(1.02 - cos) * 0.7, 0.2 * zoom - 1]
    rates = [getattr(x, s.name) / s.scale for s in STATES if s.name not in Pose._fields]
    return [2 * value for value in position] + [sin, cos] + close + rates


def parking(x: Named) -> Any:
    """Like the distance from rest, not its square, so the last centimetres and rocking count."""
    off = x.x**2 + x.y**2 + 0.5 * (1 - ca.cos(x.yaw))
    restless = 0.1 * x.speed**2 + 0.01 * (x.tilt_rate**2 + x.yaw_rate**2)
    return 3 * (ca.sqrt(off + restless + 0.005**2) - 0.005)


def _urgency(k: Named, least: float, growth: float) -> Any:
    """At λ = -1, moving costs a hundred times more than at λ = 0, compared with staying away."""
    return least * ca.fmax(1, ca.exp(-growth * k.lam))


def _caution(x: Named, tilt: float, speed: float) -> Any:
    """Beyond this tilt or speed, too little torque is left to catch a push."""
    leaning, racing = ca.fabs(x.tilt + 0.1 * x.tilt_rate) / tilt, ca.fabs(x.speed) / speed
    return 50 * (ca.fmax(leaning - 1, 0) ** 2 + ca.fmax(racing - 1, 0) ** 2)


def arrived(x: Named) -> Any:
    """Within 5 cm and 3°."""
    return ca.logic_and(x.x**2 + x.y**2 <= 0.05**2, ca.cos(x.yaw) >= math.cos(math.radians(3)))


def _starts(
    rng: np.random.Generator, n: int, radius: float, tilt: float, rates: tuple[float, ...]
) -> np.ndarray:
    """Thesis (5.9): uniform in polar coordinates, in yaw, in tilt and in the three rates."""
    distance, bearing = rng.uniform(0, radius, n), rng.uniform(0, 2 * math.pi, n)
    others = rng.uniform(-1, 1, (n, 5)) * [math.pi, tilt, *rates]
    return stacked(distance * np.cos(bearing), distance * np.sin(bearing), *others.T)


def _regulator(plant: Plant) -> Controller:
    from mip_robot.control.lqr import RobotLqr  # only this needs SciPy

    return RobotLqr(plant)


def _in_mujoco(plant: Plant, parameters: np.ndarray, **options: Any) -> Any:
    from mip_robot.model.mujoco_robots import MujocoRobots  # only this needs MuJoCo

    return MujocoRobots(plant, parameters, **options)


def thesis_plant() -> Plant:
    """Chapter 5 of the thesis: the exact state, no delay and three uncertain parameters."""
    return Plant(
        name="mip-thesis",
        dt=DT,
        steps=501,
        substeps=2,
        states=STATES,
        commands=DcDrive().commands,
        parameters=THESIS,
        knobs=(LAMBDA,),
        dynamics=partial(dynamics, torques=DcDrive().torques),
        cost=cost,
        starts=partial(_starts, radius=1.1 * REACH, tilt=START_TILT, rates=(0.5, 1.5, 2.0)),
        validation_starts=partial(_starts, radius=REACH, tilt=START_TILT, rates=(0, 0, 0)),
        end_at_goal=True,
        failed=lambda x: ca.fabs(x.tilt) >= FALL_TILT,
        features=features,
        parking=parking,
        urgency=partial(_urgency, least=1, growth=0.93),
        caution=partial(_caution, tilt=0.5, speed=2.0),
        arrived=arrived,
        mirrors=(LEFT_RIGHT, FRONT_BACK),
        pose=Pose._fields,
        reach=REACH,
        regulator=_regulator,
        mujoco=_in_mujoco,
        misfits=robot_misfits,
        labels=LABELS,
    )


def robot_plant(source: str | Path = "mip") -> Plant:
    """The same task for the robot of a robot file, with all its imperfections."""
    robot = load_robot(source)
    parameters, drive = robot_parameters(robot), drive_for(robot.motors.command)
    lean, top_speed = _strength(parameters, drive)
    if lean < LEAST_LEAN:
        torque, speed = _limit_names(drive)
        raise InputError(
            f"The robot of {source} is too weak to balance. With its full payload and a sagging"
            f" battery it recovers from {math.degrees(lean):.1f}° of lean, and it needs"
            f" {math.degrees(LEAST_LEAN):.0f}°. Check motors.{torque} (at the wheel, after the"
            f" gearbox) and motors.{speed}, or use stronger motors or a lighter body."
        )
    tilt = min(START_TILT, 0.8 * lean)
    rates = (0.5 * tilt / START_TILT, min(1.5, 0.2 * top_speed), min(2.0, top_speed))
    step_cost: Callable[..., Any] = speed_drive_cost if isinstance(drive, SpeedDrive) else cost
    plant = replace(
        thesis_plant(),
        name=Path(source).stem,
        commands=drive.commands,
        parameters=parameters,
        dynamics=partial(dynamics, torques=drive.torques),
        cost=partial(step_cost, limit=drive.limit),
        starts=partial(_starts, radius=1.1 * REACH, tilt=tilt, rates=rates),
        validation_starts=partial(_starts, radius=REACH, tilt=tilt, rates=(0, 0, 0)),
        urgency=partial(_urgency, least=3, growth=1.1),  # noise makes each last correction dearer
        caution=partial(_caution, tilt=0.7 * lean, speed=0.4 * top_speed),
        imperfections=imperfections(drive),
        push=Push(),
    )
    return replace(plant, substeps=_substeps(plant, drive))


def _substeps(plant: Plant, drive: Drive) -> int:
    """A DC motor is stiffest at rest. The others may be so at speed, where their torque fades."""
    if isinstance(drive, DcDrive):
        return stable_substeps(plant)

    def flat_out(x: Named, u: Named, p: Named) -> Any:
        x, full = copy(x), SimpleNamespace(left=2 * drive.limit, right=2 * drive.limit)
        x.speed += (1 - p.battery_sag - FADING_SHARE / 2) * p.max_speed * p.wheel_radius
        return plant.dynamics(x, full, p)

    least = round(DT / SPEED_LOOP_TIME) if isinstance(drive, SpeedDrive) else 1
    return max(least, stable_substeps(plant), stable_substeps(replace(plant, dynamics=flat_out)))


def _limit_names(drive: Drive) -> tuple[str, str]:
    if isinstance(drive, DcDrive):
        return "stall_torque", "no_load_speed"
    return "max_torque", "max_speed"


def _strength(parameters: tuple[Parameter, ...], drive: Drive) -> tuple[float, float]:
    """The lean [rad] that the range's weakest, heaviest robot recovers from, and its top speed.

    Holding a lean takes the torque that gravity exerts, and speeds the robot up at g times the
    lean. The motors lose torque as it does, over about twice the time that it takes to topple.
    """
    heavy = {"body_mass", "com_height", "payload", "battery_sag", "friction"}
    p = SimpleNamespace(**{q.name: q.high if q.name in heavy else q.low for q in parameters})
    mass, moment, second_moment = loaded_body(p)
    most_torque, most_speed = (getattr(p, name) for name in _limit_names(drive))
    torque = 2 * max(1e-9, most_torque * (1 - p.battery_sag) - _PEAK_FRICTION * p.friction)
    top_speed = most_speed * (1 - p.battery_sag) * p.wheel_radius
    topple_time = math.sqrt((p.inertia_yy + second_moment) / (moment * GRAVITY))
    rolling = rolling_mass(mass, p.wheel_mass)
    acceleration = moment * GRAVITY / (moment + rolling * p.wheel_radius)
    needed = acceleration * rolling * p.wheel_radius
    return torque / (needed + torque * acceleration * 2 * topple_time / top_speed), top_speed
