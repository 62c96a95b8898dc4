"""Plants, simulation and trained policies. No ROS and no torch."""

import importlib
import os
from typing import TYPE_CHECKING, Any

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
_MODULES = {
    "InputError": "errors",
    "Policy": "policy",
    "load_plant": "plants",
    **dict.fromkeys(["Mirror", "Named", "Plant"], "plant"),
    **dict.fromkeys(["Command", "Parameter", "State"], "variables"),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that running a policy waits for no CasADi, nor the reverse."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
