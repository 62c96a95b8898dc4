"""A robot file from a URDF, with a note on each value that its owner must add or check."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from mip_robot.description.file import Robot
from mip_robot.description.lumping import UP, Wheel, find_wheels, lumped
from mip_robot.description.urdf_reader import Link, read_urdf

_LEANING = math.radians(1)  # from which a centre of mass counts as off the axle
_UNEQUAL = 0.05  # by which the wheels may differ without a word
_KINDS = {"effort": "torque", "velocity": "speed"}  # by the joints' command interface
_OTHER_KINDS = "dc needs voltage, stall_torque and no_load_speed in place of the two limits"


@dataclass
class Entry:
    """One line of the file. Without a `value`, the owner must add one if it is `needed`."""

    key: str  # with its section, as body.mass
    value: str | None
    note: str = ""
    needed: bool = False


@dataclass
class Draft:
    """A robot file that may have blanks. `remarks` say what it leaves out of the URDF."""

    wheel_joints: tuple[str, str]
    entries: list[Entry] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def to_add(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.value is None and entry.needed]

    @property
    def to_check(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.note and entry not in self.to_add]

    def text(self) -> str:
        lines = ["# Made from a URDF by `doi import`, with every joint at zero."]
        lines += [*(f"# {remark}" for remark in self.remarks), "version: 1"]
        for name, entries in self._sections().items():
            lines += ["", f"{name}:"]
            for key, entry in entries.items():
                line = f"  {key}: {entry.value or ''}".rstrip()
                if entry.value is None and not entry.needed:
                    line = f"  # {key}:"
                verb = "ADD" if entry in self.to_add else "check"
                lines.append(f"{line:<34}  # {verb}: {entry.note}" if entry.note else line)
        return "\n".join(lines) + "\n"

    def blank_the_implausible(self) -> None:
        """URDFs are full of placeholders, such as an effort of 1000."""
        data = {
            name: {key: entry.value for key, entry in entries.items() if entry.value}
            for name, entries in self._sections().items()
        }
        try:
            Robot.model_validate(data)
        except ValidationError as error:
            refused = {f"{p['loc'][0]}.{p['loc'][-1]}" for p in error.errors() if p["loc"]}
            for entry in self.entries:
                if entry.value and entry.key in refused:
                    entry.value, entry.note = None, f"the URDF's {entry.value} is not plausible"

    def _sections(self) -> dict[str, dict[str, Entry]]:
        sections: dict[str, dict[str, Entry]] = {}
        for entry in self.entries:
            name, key = entry.key.split(".")
            sections.setdefault(name, {})[key] = entry
        return sections


def import_urdf(path: Path, arguments: Mapping[str, str], joints: Sequence[str] = ()) -> Draft:
    """`arguments` go to xacro. `joints` names the wheels', if they cannot be told."""
    root = read_urdf(path, arguments)
    wheels = find_wheels(root, joints)
    turning = {link.name for wheel in wheels for link in wheel.links}
    body = [link for link in root.with_descendants() if link.name not in turning]
    draft = Draft((wheels[0].joint.name, wheels[1].joint.name))
    draft.entries += [*_body(body, wheels), *_wheels(wheels), *_motors(wheels)]
    draft.entries += [
        Entry("sensors.encoder_counts", None, "in one turn of a wheel; 1200 if left out"),
        Entry("sensors.delay", None, "from a measurement to the motors; 0 to 40 ms if left out"),
    ]
    draft.blank_the_implausible()
    if held := sum(bool(link.joint and link.joint.type != "fixed") for link in body):
        draft.remarks.append(
            f"{held} other joint(s) count as rigid. If they flex, the robot can shake and fall."
        )
    return draft


def _amount(value: float, unit: str) -> str:
    return f"{value:.5g} {unit}"


def _body(links: list[Link], wheels: tuple[Wheel, Wheel]) -> Iterator[Entry]:
    axle, left = (wheels[0].centre + wheels[1].centre) / 2, wheels[0].centre - wheels[1].centre
    forward = np.cross(left, UP) / np.linalg.norm(np.cross(left, UP))
    axes = np.array([forward, np.cross(UP, forward), UP])
    # What is only collided with may be no part of the robot, such as a simulator's training wheels.
    visuals = [shape for link in links for shape in link.visuals]
    shapes = [s.corners() for s in visuals or [s for link in links for s in link.collisions]]
    corners = (np.vstack([axle, *shapes]) - axle) @ axes.T
    depth, width, height = np.ptp(corners, axis=0)
    has_meshes = not shapes or not all(map(len, shapes))

    mass = lumped(links)
    if mass is None:
        yield Entry("body.mass", None, "no link of the body has an <inertial>", needed=True)
        outline = None if has_meshes else _amount(height, "m")
        yield Entry("body.height", outline, "lowest point to top", needed=True)
        return
    ahead, aside, above = axes @ (mass.centre - axle)
    xx, yy, zz = np.diag(axes @ mass.inertia @ axes.T)
    yield Entry("body.mass", _amount(mass.mass, "kg"), needed=True)
    if has_meshes or height <= math.hypot(ahead, above):
        box = math.sqrt(max(0, 6 * (xx + yy - zz) / mass.mass))  # with the same inertia
        height = max(height, box, 1.5 * math.hypot(ahead, above))
        yield Entry("body.height", _amount(height, "m"), "estimated; meshes are not read", True)
    else:
        yield Entry("body.height", _amount(height, "m"), needed=True)
        yield Entry("body.width", _amount(width, "m"))
        yield Entry("body.depth", _amount(depth, "m"))
    yield _com_height(ahead, aside, above)
    for axis, inertia in {"xx": xx, "yy": yy, "zz": zz}.items():
        yield Entry(f"body.inertia_{axis}", _amount(inertia, "kg*m^2"))


def _com_height(ahead: float, aside: float, above: float) -> Entry:
    if above <= 0:
        note = "the URDF's centre of mass is not above the axle; is z up?"
        return Entry("body.com_height", None, note, needed=True)
    notes = []
    if (lean := math.atan2(abs(ahead), above)) > _LEANING:
        notes.append(f"it balances leaning {math.degrees(lean):.1f}°; measure tilt from there")
    if math.atan2(abs(aside), above) > 5 * _LEANING:
        notes.append(f"the model ignores that it is {1000 * abs(aside):.0f} mm off to one side")
    height = _amount(math.hypot(ahead, above), "m")
    return Entry("body.com_height", height, "; ".join(notes), needed=True)


def _mean(key: str, values: Sequence[float], unit: str, note: str = "") -> Entry:
    if np.ptp(values) > _UNEQUAL * np.abs(values).max():
        note = "the mean of " + " and ".join(_amount(value, unit) for value in values)
    return Entry(key, _amount(float(np.mean(values)), unit), note, needed=key == "wheels.radius")


def _wheels(wheels: tuple[Wheel, Wheel]) -> Iterator[Entry]:
    tyres = [wheel.tyre.geometry for wheel in wheels if wheel.tyre]
    if tyres:
        yield _mean("wheels.radius", [tyre.radius for tyre in tyres], "m")
    else:
        yield Entry("wheels.radius", None, "the wheels have no cylinder about their axle", True)
    track = float(np.linalg.norm(wheels[0].centre - wheels[1].centre))
    yield Entry("wheels.track", _amount(track, "m"), needed=True)
    if widths := [tyre.length for tyre in tyres if hasattr(tyre, "length")]:
        yield _mean("wheels.width", widths, "m")
    weighed = [(wheel.mass, wheel.axis) for wheel in wheels if wheel.mass]
    if not weighed:
        yield Entry("wheels.mass", None, "the wheels have no <inertial>; estimated if left out")
        return
    spins = np.array([axis @ mass.inertia @ axis for mass, axis in weighed])
    turns = ([np.trace(mass.inertia) for mass, _ in weighed] - spins) / 2
    yield _mean("wheels.mass", [mass.mass for mass, _ in weighed], "kg")
    rotor = "behind a gearbox, add the rotor's times the ratio squared"
    yield _mean("wheels.inertia_spin", spins.tolist(), "kg*m^2", rotor)
    yield _mean("wheels.inertia_turn", turns.tolist(), "kg*m^2")


def _motors(wheels: tuple[Wheel, Wheel]) -> Iterator[Entry]:
    limits = [wheel.joint.limit for wheel in wheels if wheel.joint.limit]
    interfaces = wheels[0].links[0].interfaces | wheels[1].links[0].interfaces
    if not (limits or interfaces):
        yield Entry("motors.kind", "dc", "or torque or speed, with max_torque and max_speed")
        for key, what in {
            "voltage": "what a command of 1 applies",
            "stall_torque": "at the wheel, with its unit",
            "no_load_speed": "of the wheel, with its unit",
        }.items():
            yield Entry(f"motors.{key}", None, what, needed=True)
        return
    if len(interfaces) == 1:
        [interface] = interfaces
        note = f"the URDF commands {interface}; {_OTHER_KINDS}"
        yield Entry("motors.kind", _KINDS[interface], note)
    else:
        yield Entry("motors.kind", "torque", f"a guess; or speed, or {_OTHER_KINDS}")
    for key, name, unit in ("max_torque", "effort", "N*m"), ("max_speed", "velocity", "rad/s"):
        if limits:
            least = _amount(min(getattr(limit, name) for limit in limits), unit)
            yield Entry(f"motors.{key}", least, f"the joints' {name} limit", needed=True)
        else:
            yield Entry(f"motors.{key}", None, "at the wheel, with its unit", needed=True)
