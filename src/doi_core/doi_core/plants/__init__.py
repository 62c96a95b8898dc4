"""The shipped plants, and loading a user's own."""

import functools
from pathlib import Path

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants import crane, double_pendulum, mip, pilco_benchmarks, user_file

SHIPPED = {
    "mip": lambda: mip.real_plant("mip"),
    "mip-thesis": mip.thesis_plant,
    "crane": crane.crane,
    "double-pendulum": double_pendulum.double_pendulum,
    "pilco-cart-pole": pilco_benchmarks.cart_pole,
    "pilco-double-pendulum": pilco_benchmarks.double_pendulum,
}


def load_plant(source: str | Path) -> Plant:
    """A shipped plant by name, or the plant of a robot file or a Python file."""
    if source in SHIPPED:
        return _shipped(str(source))
    if Path(source).suffix.lower() in (".yaml", ".yml"):
        return mip.real_plant(source)
    if Path(source).suffix.lower() == ".py":
        return user_file.plant_from_file(Path(source).expanduser())
    raise InputError(
        f"There is no plant '{source}'. Use {', '.join(SHIPPED)}, a .yaml robot or a .py plant."
    )


@functools.cache
def _shipped(name: str) -> Plant:
    return SHIPPED[name]()
