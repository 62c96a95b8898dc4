"""Finding the two wheels among a URDF's links, and lumping the rest into one body."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from urdf_parser_py import urdf

from doi_core.errors import InputError
from mip_robot.description.urdf_reader import Link, Mass, Shape

UP = np.array([0.0, 0.0, 1.0])
_ASKEW = 0.05  # [rad] by which lines may miss being parallel


def lumped(links: Iterable[Link]) -> Mass | None:
    """As one rigid body, by the parallel axis theorem: I = Σ I_k + m_k (|d_k|² E - d_k d_kᵀ)."""
    parts = [link.mass for link in links if link.mass and link.mass.mass]
    if not parts:
        return None
    mass = sum(part.mass for part in parts)
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    inertia = np.zeros((3, 3))
    for part in parts:
        d = part.centre - centre
        inertia += part.inertia + part.mass * (d @ d * np.eye(3) - np.outer(d, d))
    return Mass(mass, centre, inertia)


@dataclass(frozen=True)
class Wheel:
    """All that turns with one joint."""

    joint: urdf.Joint
    links: list[Link]
    axis: np.ndarray
    centre: np.ndarray  # on the axis
    tyre: Shape | None  # its largest cylinder or sphere about the axis
    mass: Mass | None

    @classmethod
    def of(cls, hub: Link, joint: urdf.Joint) -> "Wheel":
        links = hub.with_descendants()
        axis = hub.frame.rotation @ (joint.axis or (1, 0, 0))
        axis = axis / (np.linalg.norm(axis) or 1)
        shapes, mass = [shape for link in links for shape in link.shapes], lumped(links)
        round_shapes = [shape for shape in shapes if _is_round_about(shape, axis)]
        tyre = max(round_shapes, key=lambda shape: shape.geometry.radius, default=None)
        if tyre:
            middle = tyre.frame.position
        elif mass:
            middle = mass.centre
        else:
            middle = (shapes[0].frame if shapes else hub.frame).position
        centre = hub.frame.position + axis * (axis @ (middle - hub.frame.position))
        return cls(joint, links, axis, centre, tyre, mass)

    @property
    def is_named_so(self) -> bool:
        names = f"{self.joint.name} {self.links[0].name}".lower()
        return "wheel" in names and "cast" not in names


def find_wheels(root: Link, names: Sequence[str] = ()) -> tuple[Wheel, Wheel]:
    """The two joints on one level axle that carry nothing else that moves, or those of `names`."""
    turning = {
        link.joint.name: Wheel.of(link, link.joint)
        for link in root.with_descendants()
        if link.joint and link.joint.type in ("continuous", "revolute")
    }
    listed = f"The joints that turn are: {', '.join(list(turning)[:30]) or 'none'}."
    if unknown := [name for name in names if name not in turning]:
        raise InputError(f"There is no joint '{unknown[0]}' that turns. {listed}")
    wheels = [turning[name] for name in names] or list(filter(_spins_freely, turning.values()))
    pairs = [(a, b) for a, b in combinations(wheels, 2) if _share_an_axle(a, b)]
    pairs = [(a, b) for a, b in pairs if a.is_named_so and b.is_named_so] or pairs
    if not pairs:
        raise InputError(
            "No two wheels lie apart on one level axle, with every joint at zero and z up."
            f" {listed} Name the wheels' with --wheels LEFT RIGHT."
        )
    if len(pairs) > 1:
        choices = "; ".join(f"{a.joint.name} {b.joint.name}" for a, b in pairs[:6])
        raise InputError(
            f"Several pairs of joints could be the wheels: {choices}."
            " Name the two that it balances on with --wheels LEFT RIGHT."
        )
    return pairs[0]


def _spins_freely(wheel: Wheel) -> bool:
    joint, limit = wheel.joint, wheel.joint.limit
    stops = joint.type == "revolute" and limit and 0 < limit.upper - limit.lower < math.tau
    rigid = all(link.joint and link.joint.type == "fixed" for link in wheel.links[1:])
    return rigid and (wheel.is_named_so or not stops)


def _share_an_axle(a: Wheel, b: Wheel) -> bool:
    track = np.linalg.norm(a.centre - b.centre)
    if track < 1e-3:
        return False
    axle = (a.centre - b.centre) / track
    return abs(axle @ UP) < _ASKEW and _parallel(axle, a.axis) and _parallel(axle, b.axis)


def _is_round_about(shape: Shape, axis: np.ndarray) -> bool:
    if isinstance(shape.geometry, urdf.Cylinder):
        return _parallel(shape.frame.rotation @ UP, axis)
    return isinstance(shape.geometry, urdf.Sphere)


def _parallel(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(abs(a @ b) > math.cos(_ASKEW))
