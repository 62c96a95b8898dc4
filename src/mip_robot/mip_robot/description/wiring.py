"""The `hardware:` section of a robot file: how sensors and motors are mounted and wired."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mip_robot.description.quantities import Measure

PIN_VOLTS = 3.3  # the most that the board's analog pin takes


def _signed(axis: object) -> object:
    """Spell `x` or `-X` as `+x` or `-x`."""
    if not isinstance(axis, str):
        return axis
    axis = axis.strip().lower()
    return f"+{axis}" if len(axis) == 1 else axis


Axis = Annotated[Literal["+x", "-x", "+y", "-y", "+z", "-z"], BeforeValidator(_signed)]
Height = Annotated[float, BeforeValidator(Measure("m", -0.5, 1.5).number)]
Tilt = Annotated[float, BeforeValidator(Measure("rad", -0.35, 0.35).number)]
Volts = Annotated[float, BeforeValidator(Measure("V", 1, 60).number)]


class Wiring(BaseModel):
    """Signs, axes and scales between the board's raw numbers and the robot. See `mip check`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    usb_id: str = Field(
        default="16c0:0483",
        pattern=r"^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$",
        description="USB vendor and product id of the board, used when no port is given",
    )
    imu_forward: Axis = Field(default="+x", description="The IMU's axis that points forward")
    imu_up: Axis = Field(default="+z", description="The IMU's axis that points up")
    imu_height: Height = Field(default=0.05, description="Height of the IMU above the axle [m]")
    balance_tilt: Tilt = Field(
        default=0.0,
        description="The tilt that the IMU reads at the balance point [rad]; it is subtracted",
    )
    gyro_scale: float = Field(
        default=32.8, ge=1.0, le=1000.0, description="Gyro counts per degree a second"
    )
    accel_scale: float = Field(
        default=8192.0, ge=100.0, le=32768.0, description="Accelerometer counts per g"
    )
    swap_motors: bool = Field(
        default=False, description="The left motor is on the board's second output"
    )
    reverse_left_motor: bool = Field(
        default=False, description="A positive duty turns the left wheel backwards"
    )
    reverse_right_motor: bool = Field(
        default=False, description="A positive duty turns the right wheel backwards"
    )
    swap_encoders: bool = Field(
        default=False, description="The left encoder is on the board's second input"
    )
    reverse_left_encoder: bool = Field(
        default=False, description="The left encoder counts down when its wheel rolls forward"
    )
    reverse_right_encoder: bool = Field(
        default=False, description="The right encoder counts down when its wheel rolls forward"
    )
    battery_divider: float = Field(
        default=4.03,
        ge=1.0,
        le=30.0,
        description="Battery volts for each volt on the analog pin (4.03 for 10k over 3.3k)",
    )
    battery_low: Volts | None = Field(
        default=None, description="Below this voltage [V], the robot brakes and takes no drives"
    )
    battery_empty: Volts | None = Field(
        default=None, description="Below this voltage [V], the motors are cut"
    )

    @model_validator(mode="after")
    def _consistent(self) -> "Wiring":
        if self.imu_forward[1] == self.imu_up[1]:
            raise ValueError(
                f"imu_forward ({self.imu_forward}) and imu_up ({self.imu_up}) "
                "must be different axes of the IMU"
            )
        highest = PIN_VOLTS * self.battery_divider
        if self.battery_low and self.battery_low >= highest:
            raise ValueError(
                f"battery_low ({self.battery_low} V) must be below the {highest:.1f} V "
                f"that a battery_divider of {self.battery_divider} can measure"
            )
        return self
