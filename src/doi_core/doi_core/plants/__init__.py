"""The shipped plants, and loading a user's own."""

import functools
from pathlib import Path

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants import double_pendulum, mip, pilco_benchmarks

_SHIPPED = {
    "mip": lambda: mip.real_plant("mip"),
    "mip-thesis": mip.thesis_plant,
    "double-pendulum": double_pendulum.double_pendulum,
    "pilco-cart-pole": pilco_benchmarks.cart_pole,
    "pilco-double-pendulum": pilco_benchmarks.double_pendulum,
}


def load_plant(source: str | Path) -> Plant:
    """A shipped plant by name, or the plant of a robot file."""
    if source in _SHIPPED:
        return _shipped(str(source))
    if Path(source).suffix.lower() in (".yaml", ".yml"):
        return mip.real_plant(source)
    raise InputError(f"There is no plant '{source}'. Use {', '.join(_SHIPPED)} or a .yaml robot.")


@functools.cache
def _shipped(name: str) -> Plant:
    return _SHIPPED[name]()
