"""From a robot file to the parameters of the balancing robot's model."""

import math
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from doi_core.variables import Parameter
from mip_robot.description.file import MAX_DELAY, Robot, load_robot
from mip_robot.description.motors import DcMotors, SpeedMotors
from mip_robot.description.quantities import Quantity

# Table 5.1 of the thesis, with the inertias as printed.
THESIS = (
    Parameter.around("com_height", "m", 0.07, 0.2),
    Parameter.around("inertia_yy", "kg m^2", 0.0158, 0.2),
    Parameter.around("friction", "N m", 0.24, 0.2),
)
THESIS_CONSTANTS = {
    "body_mass": 1.76,
    "inertia_xx": 0.0191,
    "inertia_zz": 0.0048,
    "wheel_mass": 0.147,
    "wheel_radius": 0.07,
    "track": 2 * 0.09925,
    "wheel_inertia_spin": 3.6e-4,
    "wheel_inertia_turn": 1.45e-3,
    "stall_torque": 0.61,
    "no_load_speed": 1 / 0.018131,
    "motor_imbalance": 0.0,
    "battery_sag": 0.0,
    "payload": 0.0,
    "payload_height": 0.175,
}

_STEP_LOSS = Quantity(0.7, 0.5, 0.9)  # the share of its torque that a stalled stepper loses
_POSITIVE, _ANY = (1e-9, math.inf), (-math.inf, math.inf)


def rolling_mass(body: float, wheel: float) -> float:
    """What the motors must speed up [kg]. A disc that rolls counts one and a half times."""
    return body + 3 * wheel


def robot_parameters(robot: Robot) -> tuple[Parameter, ...]:
    """All that training draws at random. Each range is the file's, or reaches down to zero."""
    body, wheels, motors, sensors = robot.body, robot.wheels, robot.motors, robot.sensors

    def measured(
        name: str, unit: str, q: Quantity, limits: tuple[float, float] = _POSITIVE
    ) -> Parameter:
        return Parameter(name, unit, q.value, q.low, q.high, limits)

    def up_to(
        name: str, unit: str, high: float, nominal: float = 0.0, most: float = math.inf
    ) -> Parameter:
        return Parameter(name, unit, nominal, 0.0, high, (0.0, most))

    def either_way(name: str, unit: str, size: float, most: float = math.inf) -> Parameter:
        return Parameter(name, unit, 0.0, -size, size, (-most, most))

    def step(name: str, unit: str, size: float) -> Parameter:
        return up_to(name, unit, 1.5 * size, size)

    if isinstance(motors, DcMotors):
        drive = [
            measured("stall_torque", "N m", motors.stall_torque),
            measured("no_load_speed", "rad/s", motors.no_load_speed),
        ]
    else:
        drive = [
            measured("max_torque", "N m", motors.max_torque),
            measured("max_speed", "rad/s", motors.max_speed),
        ]
    if isinstance(motors, SpeedMotors):
        loss = _STEP_LOSS if motors.stepper else Quantity(0, 0, 0)
        drive.append(measured("step_loss", "", loss, (0.0, 1.0)))

    top = body.com_height.value + body.height.value / 2
    return (
        measured("com_height", "m", body.com_height),
        measured("inertia_yy", "kg m^2", body.inertia_yy),
        measured("friction", "N m", motors.friction, (0.0, math.inf)),
        measured("body_mass", "kg", body.mass),
        measured("inertia_xx", "kg m^2", body.inertia_xx),
        measured("inertia_zz", "kg m^2", body.inertia_zz),
        measured("wheel_mass", "kg", wheels.mass),
        measured("wheel_radius", "m", wheels.radius),
        measured("track", "m", wheels.track),
        measured("wheel_inertia_spin", "kg m^2", wheels.inertia_spin),
        measured("wheel_inertia_turn", "kg m^2", wheels.inertia_turn),
        *drive,
        either_way("motor_imbalance", "", motors.imbalance, 1.0),
        up_to("battery_sag", "", motors.battery_sag, most=1.0),
        up_to("payload", "", body.payload),
        measured("payload_height", "m", Quantity.around(top, 0.0)),
        measured("delay", "s", sensors.delay, (0.0, MAX_DELAY)),
        up_to("jitter", "s", 0.005, 0.001, most=0.05),
        up_to("drop_rate", "", 0.05, most=1.0),
        measured("motor_lag", "s", motors.lag, (0.0, math.inf)),
        measured("dead_band", "", motors.dead_band, (0.0, 0.9)),
        step("pwm_step", "", 1 / motors.pwm_steps),
        step("encoder_step", "rad", 2 * math.pi / sensors.encoder_counts),
        step("gyro_step", "rad/s", sensors.gyro_step),
        up_to("gyro_noise", "rad/s", sensors.gyro_noise, sensors.gyro_noise / 4),
        either_way("gyro_bias_tilt", "rad/s", sensors.gyro_bias),
        either_way("gyro_bias_yaw", "rad/s", sensors.gyro_bias),
        measured("tilt_offset", "rad", sensors.tilt_offset, _ANY),
        up_to("push_rate", "1/s", 0.1),
        Parameter.around("push", "m/s", robot.push),
    )


def parameters_of(source: str | Path) -> tuple[Parameter, ...]:
    """The parameters of the plant of a shipped name or a robot file."""
    return THESIS if source == "mip-thesis" else robot_parameters(load_robot(source))


def motor_kind(parameters: Sequence[Parameter]) -> str:
    """The `motors.kind` of the robot that has these parameters."""
    names = {parameter.name for parameter in parameters}
    if "max_torque" not in names:
        return "dc"
    return "speed" if "step_loss" in names else "torque"


def with_constants(parameters: Sequence[Parameter]) -> list[Parameter]:
    """With the thesis's value for each that is missing, as all but three are in `mip-thesis`."""
    present = {parameter.name for parameter in parameters}
    missing = [name for name in THESIS_CONSTANTS if name not in present]
    return [*parameters, *(Parameter.around(name, "", THESIS_CONSTANTS[name]) for name in missing)]


def completed(p: SimpleNamespace) -> SimpleNamespace:
    """The same for values or symbols by name."""
    return SimpleNamespace(**THESIS_CONSTANTS | vars(p))
