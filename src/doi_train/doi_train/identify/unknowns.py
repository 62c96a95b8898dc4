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


_WIDE = 0.1, 10.0

UNKNOWNS = (
    Unknown("stall_torque", "motors.stall_torque", "N*m", _WIDE, 0.04, 0.25, True),
    Unknown("no_load_speed", "motors.no_load_speed", "rad/s", _WIDE, 0.04, 0.25, True),
    Unknown("friction", "motors.friction", "N*m", (0.0, 10.0), 0.1, 0.5, True),
    Unknown("dead_band", "motors.dead_band", "", (0.0, 0.25), 0.01, 0.03),
    Unknown("motor_imbalance", "motors.imbalance", "", (-0.4, 0.4), 0.02, 0.08),
    Unknown("motor_lag", "motors.lag", "s", (0.0, 0.08), 0.003, 0.01),
    Unknown("delay", "sensors.delay", "s", (0.0, MAX_DELAY), 0.004, 0.01),
    Unknown("tilt_offset", "sensors.tilt_offset", "rad", (-0.18, 0.18), 0.01, 0.02),
    Unknown("com_height", "body.com_height", "m", _WIDE, 0.04, 0.25, True),
    Unknown("inertia_yy", "body.inertia_yy", "kg*m^2", _WIDE, 0.08, 0.3, True),
    Unknown("inertia_zz", "body.inertia_zz", "kg*m^2", _WIDE, 0.08, 0.3, True),
    # Fitted and not written: the first acts only in leaning turns, and biases change at each start.
    Unknown("inertia_xx", "", "kg*m^2", _WIDE, 0.08, 0.3, True),
    Unknown("gyro_bias_tilt", "", "rad/s", (-0.5, 0.5), 0.0, 0.05),
    Unknown("gyro_bias_yaw", "", "rad/s", (-0.5, 0.5), 0.0, 0.05),
)

# A robot with twice the masses and twice the torque writes the same log, and lengths enter through
# the encoders. So these come from the file, and their ranges widen those of the results.
GIVEN = (
    "body_mass",
    "wheel_mass",
    "wheel_inertia_spin",
    "wheel_inertia_turn",
    "wheel_radius",
    "track",
)
