"""The voltages of a robot's battery, from its file."""

import math
from dataclasses import dataclass

from doi_core.errors import InputError
from mip_robot.description.file import Robot
from mip_robot.description.wiring import PIN_VOLTS

_CELL_FULL, _CELL_LOW, _CELL_EMPTY = 4.2, 3.5, 3.0  # [V] of a LiPo cell
_LEAST_CHARGE = 1.06  # times the low voltage, for a battery of another chemistry
_LEAST_SHARE = 0.5  # of the motors' voltage that a full battery must have
_LOWER_RESISTOR = 3.3  # [kΩ] of the divider in the manual
_RESISTORS = 10, 15, 18, 22, 27, 33, 47, 68, 100  # [kΩ]


@dataclass(frozen=True)
class Battery:
    """In volts. Below `low` the robot brakes and takes no drives. Below `empty` it is cut off."""

    full: float
    low: float
    empty: float
    measurable: float  # the most that the board can read
    assumed: bool  # the file does not say, so it is the smallest LiPo that reaches `motors.voltage`

    @classmethod
    def of(cls, robot: Robot) -> "Battery":
        """Refuses a robot whose battery would put too high a voltage on the board's pin."""
        wiring = robot.hardware
        volts = robot.dc_motors.voltage.value
        cells = math.ceil(volts / _CELL_FULL - 1e-9)
        low = wiring.battery_low or cells * _CELL_LOW
        empty = wiring.battery_empty or low * _CELL_EMPTY / _CELL_LOW
        full = max(round(low / _CELL_LOW) * _CELL_FULL, _LEAST_CHARGE * low)
        if full < _LEAST_SHARE * volts:
            raise InputError(
                f"hardware.battery_low ({low:g} V) is too little for motors of {volts:g} V. Give"
                f" it for the whole battery, such as {cells * _CELL_LOW:g} for {cells} LiPo cells."
            )
        if empty >= low:
            raise InputError(
                f"hardware.battery_empty ({empty:g} V) must be below hardware.battery_low"
                f" ({low:g} V), so that the robot can brake before its motors are cut."
            )
        if full > (measurable := PIN_VOLTS * wiring.battery_divider):
            raise InputError(_too_high(full, wiring.battery_divider))
        return cls(full, low, empty, measurable, assumed=wiring.battery_low is None)


def _too_high(full: float, divider: float) -> str:
    ratios = {upper: 1 + upper / _LOWER_RESISTOR for upper in _RESISTORS}
    upper = next(upper for upper, ratio in ratios.items() if full / ratio <= PIN_VOLTS)
    return (
        f"A full battery of {full:.1f} V would put {full / divider:.1f} V on the board's pin, which"
        f" takes {PIN_VOLTS} V at most. Do not connect it yet. Build the divider from {upper} kΩ"
        f" over {_LOWER_RESISTOR} kΩ, and set hardware.battery_divider: {ratios[upper]:.2f}."
        " For a smaller battery than that, set hardware.battery_low."
    )
