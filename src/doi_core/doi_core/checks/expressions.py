"""Checks that a plant's functions run, return the right shapes, and can be compiled."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import casadi as ca
import numpy as np

from doi_core.checks.explain import explain
from doi_core.compiled import compile_function, function
from doi_core.errors import InputError
from doi_core.plant import Plant, Variables, column, cost_arity, named

_SIGNATURES: dict[str, Sequence[str]] = {
    "dynamics": "xup",
    "cost": ("x", "u", "k", "p", "last"),
    "constraints": "xup",
    "failed": "x",
    "features": "x",
    "parking": "x",
    "urgency": "k",
    "caution": "x",
    "arrived": "x",
    "sketch": "xp",
}
_OPTIONAL = "features", "parking", "arrived", "sketch"


def check_expressions(plant: Plant) -> None:
    groups: dict[str, Variables] = {"x": plant.states, "p": plant.parameters, "k": plant.knobs}
    groups["u"] = groups["last"] = plant.commands
    vectors = {key: ca.SX.sym(key, len(group)) for key, group in groups.items()}
    given = {key: named(group, vectors[key]) for key, group in groups.items()}
    for field, keys in _SIGNATURES.items():
        if field == "cost" and callable(plant.cost):
            keys = keys[: cost_arity(plant.cost)]
        if getattr(plant, field) is None and field in _OPTIONAL:
            continue
        label = f"{field}({', '.join(keys)})"
        result = _call(label, getattr(plant, field), *(given[key] for key in keys))
        values = column(_numbers(label, _listed(plant, field, label, result)))
        _check_compiles(label, [vectors[key] for key in keys], values)
        if field == "features":
            for k, state in enumerate(plant.states):
                if not state.observed and ca.depends_on(values, vectors["x"][k]):
                    raise InputError(f"{label} reads {state.name}, which is not observed.")
    for field in ("starts", "validation_starts")[: 1 + (plant.validation_starts is not None)]:
        _check_sampler(plant, field)


def _call(label: str, work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{label} fails. {explain(error)}") from None


def _listed(plant: Plant, field: str, label: str, result: Any) -> list[Any]:
    """What a function returned, as a flat list, if it has the shape that its field needs."""
    if field in ("cost", "failed", "parking", "urgency", "caution", "arrived"):
        return [result]
    if not isinstance(result, list | tuple):
        raise InputError(f"{label} returns {_describe(result)}. Return a list.")
    if field == "dynamics" and len(result) != len(plant.states):
        names = ", ".join(state.name for state in plant.states)
        raise InputError(
            f"{label} returns {len(result)} values. Return the time derivatives of {names}."
        )
    if field == "sketch":
        if not all(isinstance(point, list | tuple) and len(point) == 2 for point in result):
            raise InputError(f"{label} must return a list of pairs (distance, height).")
        return [value for point in result for value in point]
    return list(result)


def _numbers(label: str, values: list[Any]) -> list[Any]:
    for value in values:
        single = isinstance(value, ca.SX | ca.DM) and value.numel() == 1
        if not (single or isinstance(value, int | float | np.number)):
            raise InputError(f"{label} has {_describe(value)} where one number belongs.")
    return values


def _describe(value: Any) -> str:
    if value is None:
        return "None"
    shape = f" of shape {value.shape}" if hasattr(value, "shape") else ""
    return f"a {type(value).__name__}{shape}"


def _check_compiles(label: str, inputs: list[ca.SX], values: ca.SX) -> None:
    if strangers := [s for s in ca.symvar(values) if not ca.depends_on(column(inputs), s)]:
        raise InputError(f"{label} uses the symbol {strangers[0]}, which is none of its arguments.")
    graph = function(inputs, [values])
    for k in range(graph.n_instructions()):
        if graph.instruction_id(k) == ca.OP_CONST and math.isnan(graph.instruction_constant(k)):
            raise InputError(
                f"{label} holds a NaN. float() and the math module turn symbols into NaN:"
                " write ca.sin, not math.sin."
            )
    try:
        compile_function(graph)
    except InputError as error:
        raise InputError(f"{label} cannot be compiled. {error}") from None


def _check_sampler(plant: Plant, field: str) -> None:
    label, shape = f"{field}(rng, n)", (len(plant.states) + 3, len(plant.states))
    first, second = (
        _call(label, getattr(plant, field), np.random.default_rng(0), shape[0]) for _ in range(2)
    )
    if not (isinstance(first, np.ndarray) and first.shape == shape and first.dtype.kind == "f"):
        raise InputError(
            f"{label} returns {_describe(first)} for n = {shape[0]}. Return a numpy array of"
            f" floats, of shape {shape}."
        )
    if not np.isfinite(first).all():
        raise InputError(f"{label} returns numbers that are not finite.")
    if not np.array_equal(first, second):
        raise InputError(f"{label} must draw from its rng alone, or no run could be resumed.")
