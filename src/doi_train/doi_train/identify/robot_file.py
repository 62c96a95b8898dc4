"""Writing estimates into a copy of a robot file, with its other keys and its comments."""

import io
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML, CommentedMap

from doi_core.errors import InputError
from doi_core.variables import nominal
from doi_train.identify.fit import Estimate
from mip_robot.description.file import MAX_DELAY, load_robot
from mip_robot.model.parameters import robot_parameters

_SHOWN_AS = {"s": ("ms", 1000), "m": ("mm", 1000)}


def shown_unit(unit: str) -> tuple[str, float]:
    """The unit that people use for this SI one, and the factor to it."""
    return _SHOWN_AS.get(unit, (unit, 1))


def written(value: float, width: float, unit: str) -> str:
    """`70.1 ± 3.2 mm`, with two digits of the width."""
    unit, factor = shown_unit(unit)
    value, width = value * factor, width * factor
    places = max(0, 1 - math.floor(math.log10(width or abs(value) or 1)))
    return f"{round(value, places) + 0.0:.{places}f} ± {width:.{places}f} {unit}".rstrip()


def identified(source: Path, estimates: Iterable[Estimate]) -> bytes:
    """The text of the robot file `source`, with the estimates that are determined."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    document = yaml.load(source.read_bytes())
    for estimate in estimates:
        if estimate.determined and estimate.unknown.key:
            name, key = estimate.unknown.key.split(".")
            if document.get(name) is None:  # left out, or all its lines are commented out
                document[name] = CommentedMap()
            section = document[name]
            if key in section:
                section[key] = _entry(estimate)
            else:  # the last key carries the blank lines and comments before the next section
                section.insert(max(0, len(section) - 1), key, _entry(estimate))
    text = io.BytesIO()
    yaml.dump(document, text)
    return text.getvalue()


def _entry(estimate: Estimate) -> str:
    name, value, width = estimate.unknown.name, estimate.value, estimate.width
    if name == "motor_imbalance":  # the file says how far apart they may be, either way
        return f"{100 * (abs(value) + width):.1f}%"
    if name == "delay":
        width = min(width, max(0.0, MAX_DELAY - 1e-3 - value))
    return written(value, width, estimate.unknown.unit)


def nominal_values(text: bytes) -> np.ndarray:
    """The plant's parameters as whoever reads this robot file gets them."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "robot.yaml"
        path.write_bytes(text)
        try:
            return nominal(robot_parameters(load_robot(path)), 1)[0]
        except InputError as error:
            reason = str(error).replace(str(path), "The result")
            raise InputError(f"{reason}\nCheck the masses and lengths in the robot file.") from None
