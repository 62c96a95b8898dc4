"""Quantities as people write them: `1.76`, `70 mm ± 20%`, `{value: 1, low: 0, high: 3}`."""

import math
import re
from dataclasses import dataclass
from typing import Any

from mip_robot.description.units import USUAL, si_factor

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_AMOUNT = re.compile(rf"\s*({_NUMBER})\s*([^\d\s.,*+/-].*?|(?<=\s)1/min)?\s*")
_PLUS_MINUS = re.compile(r"±|\+/-|\+-")


@dataclass(frozen=True)
class Quantity:
    """A best value in SI units, and the range in which the true one lies."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, spread: float) -> "Quantity":
        """Within ± `spread`, a fraction of the value."""
        return cls(value, value - abs(value) * spread, value + abs(value) * spread)

    def __mul__(self, other: "Quantity | float") -> "Quantity":
        """The product of quantities that are not negative."""
        o = other if isinstance(other, Quantity) else Quantity(other, other, other)
        return Quantity(self.value * o.value, self.low * o.low, self.high * o.high)


@dataclass(frozen=True)
class Measure:
    """How to read one quantity.

    A value outside [`least`, `most`] is taken for a mistake of units. One without an uncertainty
    gets ± `spread` of itself. `needs_unit` is for quantities whose usual units look alike.
    """

    unit: str
    least: float
    most: float
    spread: float = 0.0
    needs_unit: bool = False

    def __call__(self, written: Any) -> Quantity:
        if isinstance(written, Quantity):
            return written
        if isinstance(written, dict):
            if set(written) != {"value", "low", "high"}:
                raise ValueError(f"has the keys {list(written)}; give value, low and high")
            quantity = Quantity(*(self.number(written[key]) for key in ("value", "low", "high")))
        else:
            quantity = self._from_text(str(written))
        if not quantity.low <= quantity.value <= quantity.high:
            raise ValueError(f"is {written}, but needs low <= value <= high")
        if self.least > 0 >= quantity.low:
            raise ValueError(f"is {written}, whose uncertainty reaches zero; narrow it")
        floor = -math.inf if self.least < 0 else 0.0
        return Quantity(quantity.value, max(quantity.low, floor), quantity.high)

    def number(self, written: Any) -> float:
        """A plain amount within the plausible range, in SI units."""
        amount, unit = self._split(str(written))
        return self._plausible(amount * self._factor(unit), written)

    def _from_text(self, text: str) -> Quantity:
        first, *rest = _PLUS_MINUS.split(text, maxsplit=1)
        if not rest:
            quantity = Quantity.around(self.number(first), self.spread)
            return Quantity(quantity.value, quantity.low, min(quantity.high, self.most))
        (amount, unit), (error, error_unit) = self._split(first), self._split(rest[0])
        relative = error_unit == "%" and unit != "%"
        unit = unit or ("" if relative else error_unit)
        value = self._plausible(amount * self._factor(unit), text)
        width = abs(value) * error / 100 if relative else error * self._factor(error_unit or unit)
        self._plausible(value + width, text)
        return Quantity(value, value - width, value + width)

    def _split(self, text: str) -> tuple[float, str]:
        match = _AMOUNT.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if match is None:
            written = "empty" if text.strip() in ("", "None") else f"'{text.strip()}'"
            raise ValueError(f"is {written}; write a number with a point and no comma, like 12.5")
        return float(match[1]), match[2] or ""

    def _factor(self, unit: str) -> float:
        if not unit and not self.needs_unit:
            return 1.0
        if factor := si_factor(unit, self.unit):
            return factor
        cause = f"has the unit '{unit}'" if unit else "has no unit"
        raise ValueError(f"{cause}; use {USUAL[self.unit]}")

    def _plausible(self, value: float, written: Any) -> float:
        if self.least <= value <= self.most:
            return value
        meaning = f", which is {value:g} {self.unit}" if self.unit else ""
        expected = f"{self.least:g} to {self.most:g} {self.unit}".rstrip()
        if self.unit or self.most <= 1:  # and not a count
            expected += f". If the unit is another, name it: {USUAL[self.unit]}"
        raise ValueError(f"is {written}{meaning}; expected {expected}")
