"""The `motors:` section of a robot file. Motors take a duty, a torque or a speed."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, PlainValidator, Tag
from pydantic import model_validator as validator

from doi_core.variables import Command
from mip_robot.description.quantities import Measure, Quantity
from mip_robot.description.section import ESTIMATED, Fraction, Section

Torque = Annotated[Quantity, PlainValidator(Measure("N*m", 0.005, 100, 0.1, needs_unit=True))]
Speed = Annotated[Quantity, PlainValidator(Measure("rad/s", 2, 1100, 0.05, needs_unit=True))]
DeadBand = Annotated[Quantity, PlainValidator(Measure("", 0, 0.3, spread=0.5))]
Steps = Annotated[float, BeforeValidator(Measure("", 15, 1e6).number)]


class _Motors(Section):
    """One motor, at the wheel. `dead_band` and `pwm_steps` refer to a full command."""

    friction: Annotated[Quantity, PlainValidator(Measure("N*m", 0, 30, spread=0.2))] = ESTIMATED
    lag: Annotated[Quantity, PlainValidator(Measure("s", 0, 0.1, 0.5))] = Quantity(0.005, 0, 0.015)
    imbalance: Fraction = 0.1
    battery_sag: Fraction = 0.15


class DcMotors(_Motors):
    """Brushed motors on an H-bridge. A command of 1 applies `voltage`."""

    kind: Literal["dc"] = "dc"
    voltage: Annotated[Quantity, PlainValidator(Measure("V", 2, 60))]
    stall_torque: Torque
    no_load_speed: Speed
    dead_band: DeadBand = Quantity(0.025, 0, 0.05)
    pwm_steps: Steps = 255

    @validator(mode="after")
    def _with_a_gearbox(self) -> "DcMotors":
        self.estimate("friction", Quantity(0.12, 0.02, 0.25) * self.stall_torque.value)
        return self

    @property
    def command(self) -> Command:
        """What one motor takes: its name in words, its unit and its range."""
        return Command("duty", "")

    @property
    def top_speed(self) -> Quantity:
        """Of a wheel without load [rad/s]."""
        return self.no_load_speed


class _RegulatedMotors(_Motors):
    """Motors whose driver brings about what is commanded, within these two limits."""

    max_torque: Torque
    max_speed: Speed
    dead_band: DeadBand = Quantity(0, 0, 0)
    pwm_steps: Steps = 4095

    @validator(mode="after")
    def _with_little_friction(self) -> "_RegulatedMotors":
        self.estimate("friction", Quantity(0.02, 0, 0.06) * self.max_torque.value)
        return self

    @property
    def top_speed(self) -> Quantity:
        return self.max_speed


class TorqueMotors(_RegulatedMotors):
    """Field-oriented drives and hub motors."""

    kind: Literal["torque"]

    @property
    def command(self) -> Command:
        return Command("torque", "N m", -self.max_torque.value, self.max_torque.value)


class SpeedMotors(_RegulatedMotors):
    """Steppers, and servos with a speed loop. What suits a stepper suits a servo too."""

    kind: Literal["speed"]
    stepper: bool = True

    @property
    def command(self) -> Command:
        return Command("speed", "rad/s", -self.max_speed.value, self.max_speed.value)


KINDS: dict[str, type[Section]] = {"dc": DcMotors, "torque": TorqueMotors, "speed": SpeedMotors}


def _kind(section: Any) -> str:
    return str(section.get("kind", "dc") if isinstance(section, dict) else "dc")


Motors = Annotated[
    Annotated[DcMotors, Tag("dc")]
    | Annotated[TorqueMotors, Tag("torque")]
    | Annotated[SpeedMotors, Tag("speed")],
    Discriminator(_kind),
]
