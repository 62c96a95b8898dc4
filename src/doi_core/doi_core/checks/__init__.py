"""Finding the mistakes in a plant in a moment, before training spends minutes on them."""

from doi_core.checks.behaviour import check_behaviour
from doi_core.checks.declarations import tidied
from doi_core.checks.expressions import check_expressions
from doi_core.checks.origin import check_origin
from doi_core.errors import InputError
from doi_core.plant import Plant


def checked(plant: Plant) -> Plant:
    """`plant` with tuples in place of lists, or an `InputError` that names its first mistake."""
    try:
        plant = tidied(plant)
        check_expressions(plant)
        check_behaviour(plant)
        check_origin(plant)
    except InputError as error:
        raise InputError(f"In the plant '{plant.name}': {error}") from None
    return plant
