"""Saying when a policy meets a plant that its training did not cover."""

import sys
from dataclasses import replace

from doi_core.cases import Cases
from doi_core.controller import Controller
from doi_core.plant import Plant
from doi_core.policy import Policy


def warn_of_misfits(
    plant: Plant, controller: Controller, cases: Cases, name: str = "The policy"
) -> list[str]:
    """Print how the plant's ranges, or the values in `cases`, reach beyond those of training.

    Returns a line for each such parameter.
    """
    if not isinstance(controller, Policy):
        return []
    met = [
        replace(p, low=min(p.low, values.min()), high=max(p.high, values.max()))
        for p, values in zip(plant.parameters, cases.parameters.T, strict=True)
    ]
    if misfits := plant.misfits(controller.info.parameters, met):
        origin = controller.info.plant
        heading = f"{name} was trained for '{origin}', and does not fit these cases"
        print(f"Warning: {heading}:", *misfits, sep="\n  ", file=sys.stderr)
    return misfits
