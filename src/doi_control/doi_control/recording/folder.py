"""The rule that keeps a recording from overwriting another."""

import os
from pathlib import Path

from doi_core.errors import InputError


def check_new(folder: str | Path) -> Path:
    """The folder as a path, if a new bag can go there: it is empty or does not exist yet."""
    if not str(folder):
        raise InputError("give a folder to record into")
    path = Path(folder).expanduser().resolve()
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{folder} exists already and is never overwritten: give a new name")
        parent = next(place for place in (path, *path.parents) if place.exists())
    except OSError as error:
        raise InputError(f"cannot record into {folder}: {error.strerror}") from None
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise InputError(f"cannot record into {folder}: {parent} is not a writable folder")
    return path
