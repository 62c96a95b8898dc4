"""A plant from the user's own Python file."""

import runpy
import sys
from pathlib import Path

from doi_core.checks import checked
from doi_core.checks.explain import explain
from doi_core.errors import InputError
from doi_core.plant import Plant


def plant_from_file(path: Path) -> Plant:
    """Run the file, which may import its neighbours, and check the `Plant` that it makes."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        names = runpy.run_path(str(path))
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise InputError(f"{path} does not run. {explain(error)}") from None
    finally:
        sys.path.remove(folder)
    plants = {name: value for name, value in names.items() if isinstance(value, Plant)}
    if "plant" not in plants and len(plants) != 1:
        raise InputError(
            f"{path} defines {f'the plants {list(plants)}' if plants else 'no plant'}."
            " It needs a line `plant = Plant(...)`, not indented."
        )
    return checked(plants.get("plant") or plants.popitem()[1])
