"""What reports call a plant's variables and its goal."""

from doi_core.plant import Plant
from doi_core.variables import Command, Parameter, State

_SYMBOLS = str.maketrans({" ": "·", "*": "·"})


def heading(variable: State | Command | Parameter) -> str:
    """`tilt_rate [rad/s]`: the name as in files and options."""
    return f"{variable.name} [{variable.unit}]" if variable.unit else variable.name


def plain_name(plant: Plant, parameter: Parameter) -> str:
    return plant.labels.get(parameter.name, parameter.name.replace("_", " "))


def name_and_unit(plant: Plant, parameter: Parameter) -> str:
    """`pitch inertia [kg·m²]`."""
    name, unit = plain_name(plant, parameter), parameter.unit.translate(_SYMBOLS).replace("^2", "²")
    return f"{name} [{unit}]" if unit else name


def at_the_goal(plant: Plant) -> str:
    """What the words "at the goal" mean for this plant."""
    if plant.arrived is None:
        test = "with each state within a tenth of its scale"
    else:
        test = plant.labels.get("arrived", "where the plant's `arrived` is true")
    seconds = plant.steps * plant.dt
    return f"The share of runs that never fail and, after {round(seconds, 1):g} s, end {test}."
