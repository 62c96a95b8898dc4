"""Find the files of a bag and read them one after the other."""

import re
import tempfile
from pathlib import Path

import yaml
import zstandard

from doi_core.bags.mcap_file import read_mcap
from doi_core.bags.sqlite_file import read_sqlite
from doi_core.bags.topic import DamageError, Subscribe
from doi_core.errors import InputError

_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_MAX_METADATA_BYTES = 1 << 22


def read_bag(path: Path, subscribe: Subscribe) -> list[str]:
    """Deliver every readable message of a bag folder or file. Returns what was wrong with it."""
    try:
        files, warnings = _find_files(path)
        for file in files:
            try:
                _read_file(file, subscribe)
            except DamageError as damage:
                warnings.append(f"{file.name} {damage}")
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    return warnings


def _find_files(path: Path) -> tuple[list[Path], list[str]]:
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.exists():
        raise InputError(f"{path} does not exist")
    # A file and its compressed twin lie side by side if compression was interrupted: the plain
    # one is complete, and comes last here.
    found = {
        file.name.removesuffix(".zstd"): file
        for file in (sorted(path.iterdir(), reverse=True) if path.is_dir() else [path])
        if file.name.endswith(_SUFFIXES) and file.is_file() and not file.name.startswith("._")
    }
    if not found:
        inside = sorted(str(file.parent) for file in path.glob("*/metadata.yaml"))
        hint = f"; these are bags: {', '.join(inside[:5])}" if inside else ""
        raise InputError(
            f"{path} is not a bag: expected a file ending in {', '.join(_SUFFIXES)}, "
            f"or a folder of such files{hint}"
        )
    listed = _listed_files(path / "metadata.yaml")
    if not found.keys() & listed:
        return [found[name] for name in sorted(found, key=_natural_order)], []
    warnings = [f"{name} is in metadata.yaml but missing" for name in listed if name not in found]
    warnings += [f"{name} is not in metadata.yaml: ignored" for name in found if name not in listed]
    return [found[name] for name in listed if name in found], warnings


def _listed_files(metadata: Path) -> list[str]:
    """The file names in a metadata.yaml. All else comes from the files, so any version will do."""
    try:
        with metadata.open("rb") as stream:
            content = yaml.safe_load(stream.read(_MAX_METADATA_BYTES))
        paths = content["rosbag2_bagfile_information"]["relative_file_paths"]
        return list(dict.fromkeys(Path(path).name.removesuffix(".zstd") for path in paths))
    except (OSError, yaml.YAMLError, RecursionError, LookupError, TypeError, ValueError):
        return []


def _natural_order(name: str) -> list[int | str]:
    """Sorts bag_2 before bag_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _read_file(file: Path, subscribe: Subscribe) -> None:
    if file.suffix == ".mcap":
        with file.open("rb") as stream:
            read_mcap(stream, subscribe)
    elif file.suffix == ".db3":
        read_sqlite(file, subscribe)
    else:
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder, file.stem)
            try:
                with file.open("rb") as source, plain.open("wb") as target:
                    zstandard.ZstdDecompressor().copy_stream(source, target)
            except zstandard.ZstdError as error:
                _read_file(plain, subscribe)
                raise DamageError(f"is corrupt ({error})") from None
            _read_file(plain, subscribe)
