"""Plants, simulation and trained policies. No ROS and no torch."""

import os
from typing import TYPE_CHECKING

from doi_core.exports import on_first_use

if TYPE_CHECKING:
    from doi_core.errors import InputError
    from doi_core.plant import Mirror, Named, Plant
    from doi_core.plants import load_plant
    from doi_core.policy import Policy
    from doi_core.variables import Command, Parameter, State

# Or onnxruntime stores a device id and reports each use to its makers. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Command",
    "InputError",
    "Mirror",
    "Named",
    "Parameter",
    "Plant",
    "Policy",
    "State",
    "load_plant",
]
__getattr__ = on_first_use(
    __name__,
    {
        "InputError": "errors",
        "Policy": "policy",
        "load_plant": "plants",
        **dict.fromkeys(["Mirror", "Named", "Plant"], "plant"),
        **dict.fromkeys(["Command", "Parameter", "State"], "variables"),
    },
)
