"""How full the battery is."""

from mip_robot.description.battery import Battery

_QUICK, _SLOW = 0.1, 0.02  # of each sample. The second rides out the sag of a current peak
_RECOVERED = 1.05  # times the low voltage, since a battery at rest reads higher
_FULL_SCALE = 0.998
_OVERFULL = 1.1  # times the full voltage, beyond which it must be another battery


class Gauge:
    def __init__(self, battery: Battery) -> None:
        self.battery = battery
        self.volts = self._slow_volts = battery.full
        self._low = False

    def update(self, volts: float, afresh: bool = False) -> None:
        """Take a sample, one every 10 ms."""
        if afresh:
            self.volts = self._slow_volts = volts
        self.volts += _QUICK * (volts - self.volts)
        self._slow_volts += _SLOW * (volts - self._slow_volts)
        self._low = self._slow_volts < self.battery.low * (_RECOVERED if self._low else 1)

    @property
    def warning(self) -> str:
        """Empty unless the battery is low."""
        if not self._low:
            return ""
        return f"the battery is low, below the {self.battery.low:.3g} V of hardware.battery_low"

    @property
    def surprise(self) -> str:
        """Empty unless it is a larger battery than the robot file allows for."""
        battery = self.battery
        if self._slow_volts > _FULL_SCALE * battery.measurable:
            return (
                f"the battery has over {battery.measurable:.3g} V, too much for the board's pin."
                " Disconnect it, build a larger divider, and set hardware.battery_divider"
            )
        if not (battery.assumed and self._slow_volts > _OVERFULL * battery.full):
            return ""
        return (
            f"the battery has more than the {battery.full:.3g} V that motors.voltage suggests."
            " Set hardware.battery_low, to 3.5 V for each LiPo cell"
        )
