"""The robot file: what a person can weigh, measure or read off a datasheet."""

import difflib
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationError
from pydantic import model_validator as validator

from doi_core.errors import InputError
from doi_core.variables import Command
from mip_robot.description.quantities import Measure, Quantity
from mip_robot.description.wiring import Wiring

SHIPPED = ("mip", "mip-thesis")
EXAMPLE = Path(__file__).with_name("mip.yaml")
MAX_FILE_BYTES = 65_536
_MAX_DEPTH = 10
MAX_DELAY = 0.09  # [s]

Length = Annotated[Quantity, PlainValidator(Measure("m", 0.003, 1.5))]
Inertia = Annotated[Quantity, PlainValidator(Measure("kg*m^2", 1e-6, 10, spread=0.25))]
Fraction = Annotated[float, BeforeValidator(Measure("", 0, 0.5).number)]
GyroRate = Annotated[float, BeforeValidator(Measure("rad/s", 0, 0.5).number)]

_ESTIMATED: Any = None  # a default that the section's validator fills in


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, data: Any) -> Any:
        """A section whose lines are all commented out stands for its defaults."""
        if not isinstance(data, dict):
            return data
        return {k: {} if v is None and k in ("sensors", "hardware") else v for k, v in data.items()}

    def _estimate(self, name: str, estimate: Quantity) -> None:
        if getattr(self, name) is None:
            self.__dict__[name] = estimate


class Body(_Section):
    """Everything but the wheels. Inertias are about its centre of mass: x forward, z up."""

    mass: Annotated[Quantity, PlainValidator(Measure("kg", 0.05, 50, spread=0.03))]
    height: Length
    com_height: Annotated[Quantity, PlainValidator(Measure("m", 0.005, 1, spread=0.2))] = _ESTIMATED
    width: Length = _ESTIMATED
    depth: Length = _ESTIMATED
    inertia_xx: Inertia = _ESTIMATED
    inertia_yy: Inertia = _ESTIMATED
    inertia_zz: Inertia = _ESTIMATED
    payload: Fraction = 0.2


class Wheels(_Section):
    """One wheel's size and mass. `track` is the distance between the two."""

    radius: Annotated[Quantity, PlainValidator(Measure("m", 0.01, 0.5))] = _ESTIMATED
    diameter: Annotated[Quantity, PlainValidator(Measure("m", 0.02, 1))] = _ESTIMATED
    track: Annotated[Quantity, PlainValidator(Measure("m", 0.04, 1.5))]
    mass: Annotated[Quantity, PlainValidator(Measure("kg", 0.002, 10, spread=0.05))] = _ESTIMATED
    width: Length = _ESTIMATED
    inertia_spin: Inertia = _ESTIMATED
    inertia_turn: Inertia = _ESTIMATED

    @validator(mode="after")
    def _one_size(self) -> "Wheels":
        given = self.model_fields_set & {"radius", "diameter"}
        if len(given) != 1:
            raise ValueError(f"needs radius or diameter, and has {'both' if given else 'neither'}")
        if "radius" in given:
            self._estimate("diameter", self.radius * 2)
        self._estimate("radius", self.diameter * 0.5)
        return self


class Motors(_Section):
    """One motor, at the wheel and at `voltage`, which a command of 1 applies."""

    voltage: Annotated[Quantity, PlainValidator(Measure("V", 2, 60))]
    stall_torque: Annotated[Quantity, PlainValidator(Measure("N*m", 0.005, 100, 0.1, True))]
    no_load_speed: Annotated[Quantity, PlainValidator(Measure("rad/s", 2, 1100, 0.05, True))]
    friction: Annotated[Quantity, PlainValidator(Measure("N*m", 0, 30, spread=0.2))] = _ESTIMATED
    dead_band: Annotated[Quantity, PlainValidator(Measure("", 0, 0.3, 0.5))] = Quantity(
        0.025, 0, 0.05
    )
    lag: Annotated[Quantity, PlainValidator(Measure("s", 0, 0.1, 0.5))] = Quantity(0.005, 0, 0.015)
    imbalance: Fraction = 0.1
    battery_sag: Fraction = 0.15
    pwm_steps: Annotated[float, BeforeValidator(Measure("", 15, 1e6).number)] = 255

    @property
    def command(self) -> Command:
        """What one motor takes: its name in words, its unit and its range."""
        return Command("duty", "")

    @property
    def top_speed(self) -> Quantity:
        """Of a wheel without load [rad/s]."""
        return self.no_load_speed


class Sensors(_Section):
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


class Robot(_Section):
    """A whole robot file, with estimates for what it leaves out."""

    version: Literal[1] = 1
    body: Body
    wheels: Wheels
    motors: Motors
    sensors: Sensors = Sensors()
    hardware: Wiring = Wiring()
    push: Annotated[float, BeforeValidator(Measure("m/s", 0, 2).number)] = 0.3

    @property
    def dc_motors(self) -> Motors:
        """For what drives motors by their voltage. It refuses a robot with another kind."""
        return self.motors

    @validator(mode="after")
    def _complete(self) -> "Robot":
        """The body is taken for a box standing on the axle, and each wheel for a disc."""
        body, wheels, motors = self.body, self.wheels, self.motors
        radius, height = wheels.radius.value, body.height.value
        body._estimate("com_height", Quantity.around(0.4 * height, 0.3))
        body._estimate("width", wheels.track * 0.8)
        body._estimate("depth", wheels.track * 0.4)
        width, depth = body.width.value, body.depth.value
        for axis, sides in {
            "xx": (width, height),
            "yy": (depth, height),
            "zz": (width, depth),
        }.items():
            box = body.mass.value * math.hypot(*sides) ** 2 / 12
            body._estimate(f"inertia_{axis}", Quantity.around(box, 0.35))
        wheels._estimate("mass", Quantity.around(0.06 * body.mass.value, 0.5))
        wheels._estimate("width", wheels.radius * 0.4)
        wheels._estimate("inertia_spin", wheels.mass * Quantity(0.5, 0.5, 1) * radius**2)
        wheels._estimate("inertia_turn", wheels.mass * (radius**2 / 4))
        motors._estimate("friction", Quantity(0.12, 0.02, 0.25) * motors.stall_torque.value)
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
            f"{path} is not plain YAML in UTF-8, with a space after each colon and no tabs: {error}"
        ) from None
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(problem)}" for problem in error.errors())
        raise InputError(f"{path} is not a usable robot file:{problems}") from None


def _explain(problem: Any) -> str:
    location = [str(part) for part in problem["loc"]]
    key = ".".join(location) or "the file"
    if problem["type"] == "extra_forbidden":
        section: Any = Robot
        for part in location[:-1]:
            section = section.model_fields[part].annotation
        valid = list(section.model_fields)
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
