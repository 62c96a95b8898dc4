"""The shipped plants, and loading a user's own."""

import functools
from pathlib import Path
from pkgutil import resolve_name

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.plants.user_file import plant_from_file

# The function that makes each plant. It is imported when that plant is asked for.
SHIPPED = {
    "mip": "mip_robot.plant:robot_plant",
    "mip-thesis": "mip_robot.plant:thesis_plant",
    "crane": "doi_core.plants.crane:crane",
    "double-pendulum": "doi_core.plants.double_pendulum:double_pendulum",
    "acrobot": "doi_core.plants.realaigym:acrobot",
    "pendubot": "doi_core.plants.realaigym:pendubot",
    "pilco-cart-pole": "doi_core.plants.pilco_benchmarks:cart_pole",
    "pilco-double-pendulum": "doi_core.plants.pilco_benchmarks:double_pendulum",
}
_YAML_READER = "mip_robot.plant:robot_plant"


def load_plant(source: str | Path) -> Plant:
    """A shipped plant by name, or the plant of a robot file or a Python file."""
    if source in SHIPPED:
        return _shipped(str(source))
    if Path(source).suffix.lower() in (".yaml", ".yml"):
        return resolve_name(_YAML_READER)(source)
    if Path(source).suffix.lower() == ".py":
        return plant_from_file(Path(source).expanduser())
    raise InputError(
        f"There is no plant '{source}'. Use {', '.join(SHIPPED)}, a .yaml robot or a .py plant."
    )


@functools.cache
def _shipped(name: str) -> Plant:
    return resolve_name(SHIPPED[name])()
