"""A URDF of the robot file. `base_link` lies in the middle of the axle and leans with the body."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

if TYPE_CHECKING:
    from mip_robot.description.file import Robot

WHEELS = {"left_wheel": 1, "right_wheel": -1}  # and the side of each, along y


def robot_urdf(robot: Robot, prefix: str = "") -> str:
    """`prefix` goes before the name of each link and joint."""
    body, wheels, motors = robot.body, robot.wheels, robot.motors
    root = Element("robot", name="mip")

    base = SubElement(root, "link", name=f"{prefix}base_link")
    box = {"size": f"{body.depth.value} {body.width.value} {body.height.value}"}
    _shape(base, {"xyz": f"0 0 {body.height.value / 2}"}, "box", box, "0.16 0.44 0.75 1")
    inertias = (body.inertia_xx.value, body.inertia_yy.value, body.inertia_zz.value)
    _inertia(base, body.com_height.value, body.mass.value, inertias)

    SubElement(root, "link", name=f"{prefix}imu_link")
    _joint(root, prefix, "imu_joint", "imu_link", "fixed", z=robot.hardware.imu_height)

    for name, side in WHEELS.items():
        wheel = SubElement(root, "link", name=prefix + name)
        cylinder = {"radius": str(wheels.radius.value), "length": str(wheels.width.value)}
        _shape(wheel, {"rpy": f"{math.pi / 2} 0 0"}, "cylinder", cylinder, "0.15 0.15 0.15 1")
        turn, spin = wheels.inertia_turn.value, wheels.inertia_spin.value
        _inertia(wheel, 0.0, wheels.mass.value, (turn, spin, turn))
        offset = side * wheels.track.value / 2
        joint = _joint(root, prefix, f"{name}_joint", name, "continuous", y=offset)
        SubElement(joint, "axis", xyz="0 1 0")
        if motors.kind != "dc":  # a DC motor never has its stall torque and its speed at once
            effort, velocity = str(motors.max_torque.value), str(motors.max_speed.value)
            SubElement(joint, "limit", effort=effort, velocity=velocity)

    indent(root)
    return tostring(root, encoding="unicode")


def _shape(link: Element, origin: dict, kind: str, size: dict, rgba: str) -> None:
    for use in ("collision", "visual"):
        shape = SubElement(link, use)
        SubElement(shape, "origin", origin)
        SubElement(SubElement(shape, "geometry"), kind, size)
    SubElement(SubElement(shape, "material", name=kind), "color", rgba=rgba)


def _inertia(link: Element, height: float, mass: float, moments: tuple[float, ...]) -> None:
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=f"0 0 {height}")
    SubElement(inertial, "mass", value=str(mass))
    xx, yy, zz = map(str, moments)
    SubElement(inertial, "inertia", ixx=xx, iyy=yy, izz=zz, ixy="0", ixz="0", iyz="0")


def _joint(
    root: Element, prefix: str, name: str, child: str, kind: str, y: float = 0.0, z: float = 0.0
) -> Element:
    joint = SubElement(root, "joint", name=prefix + name, type=kind)
    SubElement(joint, "parent", link=f"{prefix}base_link")
    SubElement(joint, "child", link=prefix + child)
    SubElement(joint, "origin", xyz=f"0 {y} {z}")
    return joint
