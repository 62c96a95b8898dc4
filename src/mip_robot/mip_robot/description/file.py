"""The robot file: what a person can weigh, measure or read off a datasheet."""

import difflib
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, PlainValidator, ValidationError
from pydantic import model_validator as validator

from doi_core.errors import InputError
from mip_robot.description.motors import KINDS, DcMotors, Motors
from mip_robot.description.quantities import Measure, Quantity
from mip_robot.description.section import ESTIMATED, Fraction, Section
from mip_robot.description.wiring import Wiring

SHIPPED = ("mip", "mip-thesis")
EXAMPLE = Path(__file__).with_name("mip.yaml")
MAX_FILE_BYTES = 65_536
_MAX_DEPTH = 10
MAX_DELAY = 0.09  # [s]

Length = Annotated[Quantity, PlainValidator(Measure("m", 0.003, 1.5))]
Inertia = Annotated[Quantity, PlainValidator(Measure("kg*m^2", 1e-6, 10, spread=0.25))]
GyroRate = Annotated[float, BeforeValidator(Measure("rad/s", 0, 0.5).number)]


class Body(Section):
    """Everything but the wheels. Inertias are about its centre of mass: x forward, z up."""

    mass: Annotated[Quantity, PlainValidator(Measure("kg", 0.05, 50, spread=0.03))]
    height: Length
    com_height: Annotated[Quantity, PlainValidator(Measure("m", 0.005, 1, spread=0.2))] = ESTIMATED
    width: Length = ESTIMATED
    depth: Length = ESTIMATED
    inertia_xx: Inertia = ESTIMATED
    inertia_yy: Inertia = ESTIMATED
    inertia_zz: Inertia = ESTIMATED
    payload: Fraction = 0.2


class Wheels(Section):
    """One wheel's size and mass. `track` is the distance between the two."""

    radius: Annotated[Quantity, PlainValidator(Measure("m", 0.01, 0.5))] = ESTIMATED
    diameter: Annotated[Quantity, PlainValidator(Measure("m", 0.02, 1))] = ESTIMATED
    track: Annotated[Quantity, PlainValidator(Measure("m", 0.04, 1.5))]
    mass: Annotated[Quantity, PlainValidator(Measure("kg", 0.002, 10, spread=0.05))] = ESTIMATED
    width: Length = ESTIMATED
    inertia_spin: Inertia = ESTIMATED
    inertia_turn: Inertia = ESTIMATED

    @validator(mode="after")
    def _one_size(self) -> "Wheels":
        given = self.model_fields_set & {"radius", "diameter"}
        if len(given) != 1:
            raise ValueError(f"needs radius or diameter, and has {'both' if given else 'neither'}")
        if "radius" in given:
            self.estimate("diameter", self.radius * 2)
        self.estimate("radius", self.diameter * 0.5)
        return self


class Sensors(Section):
    """`delay` runs from a measurement to the motors' answer."""

    encoder_counts: Annotated[float, BeforeValidator(Measure("", 50, 1e7).number)] = 1200
    delay: Annotated[Quantity, PlainValidator(Measure("s", 0, MAX_DELAY, 0.5))] = Quantity(
        0.02, 0, 0.04
    )
    tilt_offset: Annotated[Quantity, PlainValidator(Measure("rad", -0.2, 0.2))] = Quantity(
        0, -0.03, 0.03
    )
    gyro_step: GyroRate = 0.0244
    gyro_noise: GyroRate = 0.02
    gyro_bias: GyroRate = 0.02


class Robot(Section):
    """A whole robot file, with estimates for what it leaves out."""

    version: Literal[1, "1"] = 1
    body: Body
    wheels: Wheels
    motors: Motors
    sensors: Sensors = Sensors()
    hardware: Wiring = Wiring()
    push: Annotated[float, BeforeValidator(Measure("m/s", 0, 2).number)] = 0.3

    @property
    def dc_motors(self) -> DcMotors:
        """For what drives motors by their voltage. It refuses a robot with another kind."""
        if not isinstance(self.motors, DcMotors):
            raise InputError(
                f"This robot's motors.kind is {self.motors.kind}, and the Teensy's firmware drives"
                " only dc motors. Use backend:=sim, or drive the robot from a program of your own"
                " with mip_robot.Balancer."
            )
        return self.motors

    @validator(mode="after")
    def _complete(self) -> "Robot":
        """The body is taken for a box standing on the axle, and each wheel for a disc."""
        body, wheels = self.body, self.wheels
        radius, height = wheels.radius.value, body.height.value
        body.estimate("com_height", Quantity.around(0.4 * height, 0.3))
        body.estimate("width", wheels.track * 0.8)
        body.estimate("depth", wheels.track * 0.4)
        width, depth = body.width.value, body.depth.value
        for axis, sides in {
            "xx": (width, height),
            "yy": (depth, height),
            "zz": (width, depth),
        }.items():
            box = body.mass.value * math.hypot(*sides) ** 2 / 12
            body.estimate(f"inertia_{axis}", Quantity.around(box, 0.35))
        wheels.estimate("mass", Quantity.around(0.06 * body.mass.value, 0.5))
        wheels.estimate("width", wheels.radius * 0.4)
        wheels.estimate("inertia_spin", wheels.mass * Quantity(0.5, 0.5, 1) * radius**2)
        wheels.estimate("inertia_turn", wheels.mass * (radius**2 / 4))
        if wheels.mass.value >= body.mass.value:
            raise ValueError(
                f"wheels.mass ({wheels.mass.value:g} kg) is for one wheel, and exceeds body.mass"
                f" ({body.mass.value:g} kg). Check their units"
            )
        if radius > 1.5 * wheels.track.value or height < 0.6 * radius:
            raise ValueError(
                f"wheels.radius ({radius:g} m) is out of proportion to wheels.track"
                f" ({wheels.track.value:g} m) or body.height ({height:g} m). Check their units"
            )
        if body.com_height.value >= height:
            raise ValueError(
                f"body.com_height ({body.com_height.value:g} m) is above the top of the body"
                f" (body.height is {height:g} m). Check their units"
            )
        return self


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last, and a file built to
    take long: one with aliases or deep nesting."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > _MAX_DEPTH:
            raise yaml.YAMLError(f"line {self.line + 1} nests over {_MAX_DEPTH} levels deep")
        super().fetch_more_tokens()

    def fetch_alias(self) -> None:
        raise yaml.YAMLError(f"line {self.line + 1} has an alias (*name); write the value out")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for k, (key, _) in enumerate(node.value):
            if key.value in keys[:k]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats '{key.value}'")
        return super().construct_mapping(node, deep)


def _decimal(loader: _Loader, node: yaml.ScalarNode) -> Any:
    """YAML 1.1 reads 0100 as 64 and 1:30 as 90. Here the first is 100 and the second is text."""
    return int(node.value) if node.value.lstrip("+-").isdecimal() else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _decimal)


def load_robot(source: str | Path) -> Robot:
    """The robot of a `.yaml` file. Both shipped names stand for the thesis's robot."""
    path = EXAMPLE if source in SHIPPED else Path(source).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES} bytes, the limit for a robot file.")
        return Robot.model_validate(yaml.load(data, _Loader))
    except OSError as error:
        valid = f"Use {', '.join(SHIPPED)} or the path of a robot file"
        raise InputError(f"Cannot read the robot '{source}': {error.strerror}. {valid}.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not plain YAML in UTF-8, with an ordinary space after each colon, and no"
            f" tabs or no-break spaces: {error}"
        ) from None
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(problem)}" for problem in error.errors())
        raise InputError(f"{path} is not a usable robot file:{problems}") from None


def _explain(problem: Any) -> str:
    location = [str(part) for part in problem["loc"]]
    kind = location.pop(1) if location[:1] == ["motors"] and location[1:] else ""
    key = ".".join(location) or "the file"
    if problem["type"] == "union_tag_invalid":
        return f"motors.kind is '{problem['ctx']['tag']}'; use {', '.join(KINDS)}."
    if problem["type"] == "extra_forbidden":
        section: Any = Robot
        for part in location[:-1]:
            section = KINDS[kind] if kind else section.model_fields[part].annotation
        valid = list(section.model_fields)
        owners = [name for name, motors in KINDS.items() if location[-1] in motors.model_fields]
        if kind and owners:
            return f"{key} goes with motors.kind: {' or '.join(owners)}, and the kind is {kind}."
        near = difflib.get_close_matches(location[-1], valid, 1)
        hint = f" Did you mean '{near[0]}'?" if near else ""
        return f"{key} is not a known key.{hint} Valid here: {', '.join(valid)}."
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "model_type":
        return f"{key} must hold indented 'key: value' lines."
    if key == "version":
        return f"version is {problem['input']!r}; this release reads version 1."
    message = problem["msg"].removeprefix("Value error, ")
    own = problem["type"] == "value_error"
    return f"{key} {message}." if own and location else f"{key}: {message}."
