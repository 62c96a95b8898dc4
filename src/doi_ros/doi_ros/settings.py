"""A setting is declared once, and serves as a node's parameter and as a launch argument."""

import math
from dataclasses import dataclass
from typing import Any

from doi_core.errors import InputError

_TRUTH = {"true": True, "on": True, "yes": True, "1": True}
_TRUTH |= {"false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """It has the type of its default. Only a `live` one can be changed while the node runs."""

    name: str
    default: Any
    description: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    live: bool = False

    def parse(self, given: Any) -> Any:
        """The value that `given` means. ROS's tools send 0 as an integer and 1e-3 as text."""
        try:
            return self._convert(given)
        except (KeyError, ValueError):
            raise InputError(f"{self.name} must be {self.valid_values}, not {given!r}") from None

    @property
    def valid_values(self) -> str:
        if isinstance(self.default, bool):
            return "true or false"
        if isinstance(self.default, str):
            return f"one of {', '.join(self.choices)}" if self.choices else "text"
        kind = "a whole number" if isinstance(self.default, int) else "a finite number"
        bounded = math.isfinite(self.low) or math.isfinite(self.high)
        return f"{kind} in [{self.low:.10g}, {self.high:.10g}]" if bounded else kind

    def _convert(self, given: Any) -> Any:
        text = str(given)
        if isinstance(self.default, bool):
            return _TRUTH[text.lower()]
        if isinstance(self.default, str):
            if self.choices and text not in self.choices:
                raise ValueError
            return text
        number = type(self.default)(text)
        if not (self.low <= number <= self.high and math.isfinite(number)):
            raise ValueError
        return number


ROBOT = Setting("robot", "mip", "The robot: mip, mip-thesis or the path of a robot file.")
FRAME_PREFIX = Setting("frame_prefix", "", "Goes before every frame but map, such as robot1/.")
MAP_IS_ODOM = Setting(
    "map_is_odom", True, "Publish map -> odom as the identity. Turn it off beside a localiser."
)
PRIORITY = Setting(
    "priority", 10, "Real-time priority of the loop's nodes, where allowed. 0 is none.", 0, 99
)
PORT = Setting("port", "", "The Teensy's serial device. Empty finds it by its USB id.")
PROTOCOL = Setting("protocol", "framed", "The serial protocol.", choices=("framed", "thesis"))
WAIT_FOR_RECORDER = Setting(
    "wait_for_recorder", False, "Begin once doi_recorder listens, so that it misses nothing."
)
