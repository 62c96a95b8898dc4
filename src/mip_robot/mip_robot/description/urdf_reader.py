"""A URDF or xacro file as links and joints in its root's frame, with every joint at zero."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import xacro
from transforms3d.euler import euler2mat
from urdf_parser_py import urdf
from urdf_parser_py.xml_reflection import core
from xacrodoc import packages

from doi_core.errors import InputError

MAX_FILE_BYTES = 8 * 2**20


class Frame(NamedTuple):
    """Its axes, as columns, and its origin, in the root's frame."""

    rotation: np.ndarray = np.eye(3)
    position: np.ndarray = np.zeros(3)

    def then(self, origin: urdf.Pose | None) -> "Frame":
        if origin is None:
            return self
        rotation = self.rotation @ euler2mat(*origin.rpy or (0, 0, 0))
        return Frame(rotation, self.position + self.rotation @ (origin.xyz or (0, 0, 0)))


class Mass(NamedTuple):
    mass: float
    centre: np.ndarray
    inertia: np.ndarray  # (3, 3) about the centre, along the root's axes


class Shape(NamedTuple):
    frame: Frame
    geometry: urdf.Box | urdf.Cylinder | urdf.Sphere | urdf.Mesh

    def corners(self) -> np.ndarray:
        """(8, 3) of the box around it. A mesh is not read, and has none."""
        shape = self.geometry
        if isinstance(shape, urdf.Mesh):
            return np.empty((0, 3))
        if isinstance(shape, urdf.Box):
            half = np.divide(shape.size, 2)
        else:
            length = shape.length if isinstance(shape, urdf.Cylinder) else 2 * shape.radius
            half = np.array([shape.radius, shape.radius, length / 2])
        signs = np.array(list(product((-1, 1), repeat=3)))
        return self.frame.position + (signs * half) @ self.frame.rotation.T


@dataclass
class Link:
    name: str
    frame: Frame
    mass: Mass | None
    visuals: list[Shape]
    collisions: list[Shape]
    joint: urdf.Joint | None  # that carries it
    interfaces: set[str]  # how that joint is commanded, by ros2_control or a transmission
    children: list["Link"] = field(default_factory=list)

    @property
    def shapes(self) -> list[Shape]:
        return self.collisions + self.visuals

    def with_descendants(self) -> list["Link"]:
        links = [self]
        for link in links:
            links += link.children
        return links


def read_urdf(path: Path, arguments: Mapping[str, str]) -> Link:
    """The root link. `arguments` are those of a xacro file."""
    root = _expanded(path, arguments)
    kept = ElementTree.Element("robot", name="robot")
    kept.extend(element for element in root if element.tag in ("link", "joint"))
    core.on_error = lambda message: None  # simulators' own tags are none of our business
    try:
        model = urdf.Robot.from_xml_string(ElementTree.tostring(kept))
    except Exception as error:  # the parser raises plain Exception
        raise InputError(f"{path} is not a valid URDF: {error}") from None

    roots = [link.name for link in model.links if link.name not in model.parent_map]
    ends = {name for joint in model.joints for name in (joint.parent, joint.child)}
    if unknown := sorted(ends - set(model.link_map)):
        raise InputError(f"A joint in {path} names the link '{unknown[0]}', which is not there.")
    if len(roots) != 1 or len(model.joints) != len(model.links) - 1:
        raise InputError(
            f"The links in {path} must form one tree, and {len(roots)} have no parent"
            f" ({', '.join(roots[:8]) or 'none'}). Of several xacro files, give the topmost."
        )
    links = [_placed(model.link_map[roots[0]], Frame(), None, set())]
    for parent in links:
        for joint_name, child in model.child_map.get(parent.name, []):
            joint, interfaces = model.joint_map[joint_name], _interfaces(root, joint_name)
            frame = parent.frame.then(joint.origin)
            parent.children.append(_placed(model.link_map[child], frame, joint, interfaces))
        links += parent.children
    if len(links) != len(model.links):
        raise InputError(f"The links in {path} must form one tree, and some form a loop.")
    return links[0]


def _expanded(path: Path, arguments: Mapping[str, str]) -> ElementTree.Element:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MiB, the limit for a URDF.")
    packages.walk_up_from(path)  # so $(find ...) knows the file's own package, built or not
    xacro.init_stacks(str(path))
    try:
        with path.open("rb") as file:
            document = xacro.parse(file)
        xacro.process_doc(document, mappings=dict(arguments))
        root = ElementTree.fromstring(document.toxml())
    except OSError:
        raise
    except Exception as error:  # its expressions are Python, and can raise anything
        raise InputError(
            f"{path} cannot be read as URDF or xacro: {error}\nGive a xacro's arguments as"
            " NAME:=VALUE, and source the workspace of any other package that it needs."
        ) from None
    if root.tag != "robot":
        raise InputError(f"{path} begins with <{root.tag}>. A URDF begins with <robot>.")
    return root


def _placed(link: Any, frame: Frame, joint: urdf.Joint | None, interfaces: set[str]) -> Link:
    mass = None
    if inertial := link.inertial:
        axes = frame.then(inertial.origin)
        inertia = np.array(inertial.inertia.to_matrix() if inertial.inertia else np.zeros((3, 3)))
        mass = Mass(inertial.mass, axes.position, axes.rotation @ inertia @ axes.rotation.T)
    visuals, collisions = (
        [Shape(frame.then(shape.origin), shape.geometry) for shape in shapes]
        for shapes in (link.visuals, link.collisions)
    )
    numbers = [*frame, *(mass or ()), *(shape.corners() for shape in visuals + collisions)]
    if not all(np.isfinite(part).all() for part in numbers) or (mass and mass.mass < 0):
        raise InputError(
            f"The link '{link.name}' has a negative mass or a number that is not finite."
        )
    return Link(link.name, frame, mass, visuals, collisions, joint, interfaces)


def _interfaces(root: ElementTree.Element, joint: str) -> set[str]:
    """Of `effort` and `velocity`, those by which the file commands this joint."""
    words = []
    for entry in [*root.findall("ros2_control/joint"), *root.findall("transmission/joint")]:
        if entry.get("name") == joint:
            words += [command.get("name", "") for command in entry.findall("command_interface")]
            words += [command.text or "" for command in entry.findall("hardwareInterface")]
    return {name for name in ("effort", "velocity") if name in " ".join(words).lower()}
