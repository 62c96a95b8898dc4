"""What the fit looks for, and what it takes from the robot file."""

from dataclasses import dataclass

from mip_robot.description.file import MAX_DELAY


@dataclass(frozen=True)
class Unknown:
    """A parameter of the plant, and its `key` in the robot file.

    The search stays within `bounds`. A range is never narrower than ± `floor`, which allows for
    what the model leaves out and for change from day to day. One wider than ± `useful` means that
    the log does not determine it. If `relative`, these are multiples of the value.
    """

    name: str
    key: str
    unit: str
    bounds: tuple[float, float]
    floor: float
    useful: float
    relative: bool = False


def _relative(name: str, key: str, unit: str, floor: float, useful: float) -> Unknown:
    return Unknown(name, key, unit, (0.1, 10.0), floor, useful, relative=True)


UNKNOWNS = (
    _relative("stall_torque", "motors.stall_torque", "N*m", floor=0.04, useful=0.25),
    _relative("no_load_speed", "motors.no_load_speed", "rad/s", floor=0.04, useful=0.25),
    Unknown("friction", "motors.friction", "N*m", (0, 10), floor=0.1, useful=0.5, relative=True),
    Unknown("dead_band", "motors.dead_band", "", (0.0, 0.25), floor=0.01, useful=0.03),
    Unknown("motor_imbalance", "motors.imbalance", "", (-0.4, 0.4), floor=0.02, useful=0.08),
    Unknown("motor_lag", "motors.lag", "s", (0.0, 0.08), floor=0.003, useful=0.01),
    Unknown("delay", "sensors.delay", "s", (0.0, MAX_DELAY), floor=0.004, useful=0.01),
    Unknown("tilt_offset", "sensors.tilt_offset", "rad", (-0.18, 0.18), floor=0.01, useful=0.02),
    _relative("com_height", "body.com_height", "m", floor=0.04, useful=0.25),
    _relative("inertia_yy", "body.inertia_yy", "kg*m^2", floor=0.08, useful=0.3),
    _relative("inertia_zz", "body.inertia_zz", "kg*m^2", floor=0.08, useful=0.3),
    # Fitted and not written: the first acts only in leaning turns, and biases change at each start.
    _relative("inertia_xx", "", "kg*m^2", floor=0.08, useful=0.3),
    Unknown("gyro_bias_tilt", "", "rad/s", (-0.5, 0.5), floor=0.0, useful=0.05),
    Unknown("gyro_bias_yaw", "", "rad/s", (-0.5, 0.5), floor=0.0, useful=0.05),
)

# A robot with twice the masses and twice the torque writes the same log, and lengths enter through
# the encoders. So these come from the file, and their ranges widen those of the results.
_MASSES = "body_mass", "wheel_mass", "wheel_inertia_spin", "wheel_inertia_turn"
FIXED = *_MASSES, "wheel_radius", "track"
