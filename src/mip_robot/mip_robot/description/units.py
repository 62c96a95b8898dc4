"""Units as datasheets spell them, put together from their parts: `kg⋅mm`, `oz-in-s²`, `rad/sec`."""

import math
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

# What messages suggest for each SI unit. Far more is understood.
USUAL = {
    "kg": "kg, g, lb, oz",
    "m": "m, cm, mm, in",
    "kg*m^2": "kg*m^2, kg*mm^2, g*cm^2, oz*in^2",
    "V": "V",
    "N*m": "N*m, mN*m, N*cm, kg*cm, oz*in",
    "rad/s": "rad/s, rpm, deg/s",
    "s": "s, ms",
    "rad": "rad, deg",
    "m/s": "m/s, km/h",
    "": "%",
}

_LONGEST = 40  # characters, so that the ways to split a unit stay few
_STANDARD_GRAVITY = Fraction("9.80665")
_POUND, _INCH, _TURN = Fraction("0.45359237"), Fraction("0.0254"), Fraction(math.tau)
_MILLI = Fraction(1, 1000)

# Each part's size in SI units. These are fractions, so that a product is rounded only once.
_SIZES: dict[str, dict[str, Fraction | int]] = {
    "mass": {
        "kg kgs kgf kp kilogram kilograms": 1,
        "g gf gr gram grams": _MILLI,
        "lb lbs lbf lbm pound pounds": _POUND,
        "oz ozf ounce ounces": _POUND / 16,
    },
    "length": {
        "m meter meters metre metres": 1,
        "cm centimeter centimeters centimetre centimetres": 10 * _MILLI,
        "mm millimeter millimeters millimetre millimetres": _MILLI,
        "km": 1000,
        'in inch inches " ”': _INCH,
        "ft foot feet": 12 * _INCH,
    },
    "time": {
        "s sec secs second seconds": 1,
        "ms msec millisecond milliseconds": _MILLI,
        "us μs": _MILLI**2,
        "min minute": 60,
        "h": 3600,
    },
    "angle": {
        "rad rads radian radians": 1,
        "mrad": _MILLI,
        "deg degree degrees °": _TURN / 360,
        "r rev revs revolutions turn turns": _TURN,
    },
    "force": {"n newton newtons": 1, "mn": _MILLI, "cn": 10 * _MILLI},
    "voltage": {"v vdc volt volts": 1, "mv": _MILLI},
    "share": {"% percent": 10 * _MILLI},
}
_PARTS = {
    name: (kind, Fraction(size))
    for kind, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
}
_SHORTHANDS = {"rpm": "r/min", "rps": "r/s", "dps": "deg/s", "v dc": "v"}
_SHORTHANDS |= dict.fromkeys(("1/min", "min-1", "min^-1", "r.p.m"), "r/min")

# The powers of the parts that make up each SI unit. Where a mass stands for its weight, as in
# kg·cm for a torque, the second number is 1: the power of gravity that goes with it.
_FORMS: dict[str, list[tuple[dict[str, int], int]]] = {
    "kg": [({"mass": 1}, 0)],
    "m": [({"length": 1}, 0)],
    "kg*m^2": [
        ({"mass": 1, "length": 2}, 0),
        ({"force": 1, "length": 1, "time": 2}, 0),
        ({"mass": 1, "length": 1, "time": 2}, 1),
    ],
    "V": [({"voltage": 1}, 0)],
    "N*m": [({"force": 1, "length": 1}, 0), ({"mass": 1, "length": 1}, 1)],
    "rad/s": [({"angle": 1, "time": -1}, 0)],
    "s": [({"time": 1}, 0)],
    "rad": [({"angle": 1}, 0)],
    "m/s": [({"length": 1, "time": -1}, 0)],
    "": [({"share": 1}, 0)],
}
_POWER = re.compile(r" *(?:\^|\*\*)? *(-?[12])")
_TIMES = " *·⋅∙•×・.-‐–_"


class _Part(NamedTuple):
    kind: str
    size: Fraction
    power: int


def si_factor(written: str, si_unit: str) -> float | None:
    """One `written` in `si_unit`, a key of `USUAL`, or None if it is no such unit.

    Case does not count, and parts may run together. `mNm` splits in several ways, and the
    quantity that is asked for tells which is meant.
    """
    text = unicodedata.normalize("NFKC", written.replace("º", "°").replace("″", '"')).lower()
    text = text.replace("\N{MINUS SIGN}", "-").replace(" per ", "/").strip(" .")
    if len(text) > _LONGEST:
        return None
    text = _SHORTHANDS.get(text, text)
    if si_unit == "N*m":  # shops write kg/cm for kg·cm
        text = text.replace("/", "*")
    for parts in _splits(text):
        for powers, gravity in _FORMS[si_unit]:
            if {part.kind: part.power for part in parts} == powers:
                size = math.prod(part.size**part.power for part in parts)
                return float(size * _STANDARD_GRAVITY**gravity)
    return None


def _splits(text: str, before: tuple[_Part, ...] = ()) -> Iterator[tuple[_Part, ...]]:
    """Each way to read `text` as parts of different kinds. So `kgmm` is never kg·m·m."""
    text = text.lstrip(_TIMES)
    if not text:
        yield before
    sign = -1 if text.startswith("/") else 1
    text = text.removeprefix("/").lstrip()
    for name, (kind, size) in _PARTS.items():
        if text.startswith(name) and all(part.kind != kind for part in before):
            rest, power = text[len(name) :], 1
            if raised := _POWER.match(rest):
                rest, power = rest[raised.end() :], int(raised[1])
            yield from _splits(rest, (*before, _Part(kind, size, sign * power)))
