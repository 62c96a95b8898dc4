"""Checks of a plant's plain data: its numbers, names and ranges."""

import keyword
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from doi_core.errors import InputError
from doi_core.linear import MOST_SUBSTEPS
from doi_core.plant import Mirror, Plant
from doi_core.variables import Command, Parameter, State

MOST = {
    "steps": 10_000,
    "substeps": MOST_SUBSTEPS,
    "states": 32,
    "commands": 8,
    "parameters": 64,
    "knobs": 8,
}
_KINDS = {
    "states": State,
    "commands": Command,
    "parameters": Parameter,
    "knobs": Parameter,
    "mirrors": Mirror,
    "pose": str,
}


def tidied(plant: Plant) -> Plant:
    """`plant` with tuples in place of lists and single values, if its data make sense."""
    groups: dict[str, Any] = {field: _group(plant, field, kind) for field, kind in _KINDS.items()}
    plant = replace(plant, **groups)
    if not (isinstance(plant.name, str) and re.fullmatch(r"\w[\w .-]{0,63}", plant.name)):
        raise InputError("its name also names a folder. Use up to 64 letters, digits, - and _.")
    if not (_finite(plant.dt) and plant.dt > 0):
        raise InputError(f"dt is {plant.dt!r}. Use a time in seconds, above 0.")
    if not (_finite(plant.zoom) and plant.zoom > 0):
        raise InputError(f"zoom is {plant.zoom!r}. Use a number above 0, such as 0.1.")
    for field, least in (("steps", 2), ("substeps", 1)):
        value, most = getattr(plant, field), MOST[field]
        if not (isinstance(value, Integral) and least <= int(value) <= most):
            raise InputError(f"{field} is {value!r}. Use a whole number from {least} to {most}.")
    if not plant.commands or not any(state.observed for state in plant.states):
        raise InputError("it needs at least one command and one observed state.")
    _check_names(plant)
    _check_ranges(plant)
    _check_hardening(plant)
    _check_chances(plant)
    return plant


def _group(plant: Plant, field: str, kind: type) -> tuple[Any, ...]:
    given = getattr(plant, field)
    items = tuple(given) if isinstance(given, list | tuple) else (given,)
    for item in items:
        if not isinstance(item, kind):
            raise InputError(f"{field} holds {item!r}. Each must be a {kind.__name__}.")
    if len(items) > MOST.get(field, math.inf):
        raise InputError(f"it has {len(items)} {field}, and the limit is {MOST[field]}.")
    return items


def _check_names(plant: Plant) -> None:
    groups = plant.states, plant.commands, plant.parameters, plant.knobs
    names = [variable.name for group in groups for variable in group]
    for name in names:
        if not str(name).isidentifier() or (keyword.iskeyword(name) and name != "lambda"):
            raise InputError(f"{name!r} cannot follow a dot. Use a name like 'tilt_rate'.")
        if names.count(name) > 1:
            raise InputError(f"two variables are named '{name}'.")
    for knob in plant.knobs:
        if knob.name in ("lam", "states", "memory", "self"):
            raise InputError(f"a knob cannot be named '{knob.name}', which Policy.step uses.")
    states = names[: len(plant.states)]
    for name in plant.pose:
        if name not in states:
            raise InputError(f"pose names '{name}'. Use states: {', '.join(states)}.")
    for mirror in plant.mirrors:
        for pair in mirror.swap:
            if not any(
                len(pair) == 2 and set(pair) <= {variable.name for variable in group}
                for group in groups[:3]
            ):
                raise InputError(
                    f"a mirror swaps {pair!r}. Give pairs of states, commands or parameters, as in"
                    " swap=[('left', 'right')]."
                )


def _check_ranges(plant: Plant) -> None:
    for state in plant.states:
        if not (_finite(state.scale) and state.scale > 0):
            raise InputError(f"{state.name} has the scale {state.scale!r}. Use a size above 0.")
    for c in plant.commands:
        if not (_finite(c.low, c.high) and c.low < c.high):
            raise InputError(
                f"{c.name} ranges from {c.low!r} to {c.high!r}. Use finite numbers, low < high."
            )
    for p in plant.parameters + plant.knobs:
        values = p.low, p.nominal, p.high
        if not (_finite(*values) and p.low <= p.nominal <= p.high):
            raise InputError(
                f"{p.name} has low, nominal and high {values}. Use finite numbers in rising order."
            )
        if p.low < p.limits[0] or p.high > p.limits[1]:
            raise InputError(
                f"{p.name} ranges from {p.low:g} to {p.high:g}, past its limits {p.limits}."
                " Parameter.around takes its spread as a fraction: 0.2 is ±20%."
            )


def _check_hardening(plant: Plant) -> None:
    parameters = {p.name: p for p in plant.parameters}
    if not isinstance(plant.hardening, Mapping):
        raise InputError(f"hardening is {plant.hardening!r}. Give {{name: (low, high)}}.")
    for name, ends in plant.hardening.items():
        if name not in parameters:
            raise InputError(f"hardening names {name!r}. Use: {', '.join(parameters) or 'none'}.")
        p = parameters[name]
        is_pair = isinstance(ends, list | tuple) and len(ends) == 2 and _finite(*ends)
        if not (is_pair and p.limits[0] <= ends[0] <= p.low and p.high <= ends[1] <= p.limits[1]):
            raise InputError(
                f"hardening gives {name} the range {ends!r}. Give (low, high) around its own,"
                f" {p.low:g} to {p.high:g}, and within its limits {p.limits}."
            )


def _check_chances(plant: Plant) -> None:
    names = [p.name for p in plant.parameters]
    if not isinstance(plant.chances, Mapping):
        raise InputError(f"chances is {plant.chances!r}. Give {{name: chance}}.")
    for name, chance in plant.chances.items():
        if name not in names:
            raise InputError(f"chances names {name!r}. Use: {', '.join(names) or 'none'}.")
        if not (_finite(chance) and 0 <= chance <= 1):
            raise InputError(f"chances gives {name} {chance!r}. Use a number from 0 to 1.")


def _finite(*values: object) -> bool:
    return all(isinstance(value, Real) and math.isfinite(value) for value in values)
