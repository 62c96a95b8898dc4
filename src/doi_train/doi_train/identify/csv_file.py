"""Named columns of numbers from a CSV file, as loggers and spreadsheets write it."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from doi_core.errors import InputError

MAX_BYTES = 256 * 2**20
_HEADER_LINES = 30
_HEADING = re.compile(r"[#\s]*(.*?)\s*(?:[\[(](.*)[\])])?\s*")
_UNITS = {"time": "s", "tilt": "rad", "tilt_rate": "rad/s", "speed": "m/s", "yaw_rate": "rad/s"}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "": math.nan, "n/a": math.nan}


def read_csv(path: Path, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The columns `names` as (rows, names), NaN where a cell is empty, and the column `armed`.

    Without a column `armed`, every row counts as armed.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a CSV log.")
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            line, delimiter, headings = _find_header(file, names)
            columns = {n: headings.index(n) for n in (*names, "armed") if n in headings}
            numbers = _numbers(file, line, delimiter, columns, len(headings))
            table = np.fromiter(numbers, float).reshape(-1, len(columns))
    except OSError as error:
        raise InputError(f"Cannot read the log {path}: {error.strerror}.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}.") from None
    table = table[np.isfinite(table[:, 0])]
    armed = table[:, -1] > 0 if "armed" in columns else np.ones(len(table), bool)
    return table[:, : len(names)], armed


def _find_header(file: TextIO, names: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter, and the headings in their plain form."""
    missing = list(names)
    for line, text in enumerate(islice(file, _HEADER_LINES), 1):
        if "\0" in text:
            raise ValueError("this is not text in UTF-8. Save it as 'CSV UTF-8'")
        for delimiter in ",;\t|":
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            parts = [_name_and_unit(cell) for cell in cells]
            headings = [name for name, _ in parts]
            missing = min(missing, [name for name in names if name not in headings], key=len)
            if missing:
                continue
            for name, unit in parts:
                if name in names and headings.count(name) > 1:
                    raise ValueError(f"there are two columns named {name}")
                if unit and unit != _UNITS.get(name, unit):
                    raise ValueError(f"the column {name} is in {unit}. Give it in {_UNITS[name]}")
            return line, delimiter, headings
    raise ValueError(
        f"there is no column {', '.join(missing)}. A header must name {', '.join(names)},"
        " with commas, semicolons or tabs between them"
    )


def _name_and_unit(heading: str) -> tuple[str, str]:
    """'Tilt rate [rad/s]' is ('tilt_rate', 'rad/s')."""
    match = _HEADING.fullmatch(" ".join(heading[:100].lower().split()))
    assert match
    return re.sub(r"[ -]", "_", match[1]), (match[2] or "").replace(" ", "")


def _numbers(
    file: TextIO, header_line: int, delimiter: str, columns: dict[str, int], width: int
) -> Iterator[float]:
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        if not "".join(cells).strip() or cells[0].startswith("#"):
            continue
        if len(cells) <= max(columns.values()) or "".join(cells[width:]).strip():
            if not file.read(1):
                return  # the logger was cut off
            raise ValueError(f"line {line} has {len(cells)} cells, and the header has {width}")
        for name, column in columns.items():
            text = cells[column].strip().lower().replace("\N{MINUS SIGN}", "-")
            try:
                yield _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
            except ValueError:
                raise ValueError(
                    f"line {line} has '{text[:40]}' for {name}. Give a number"
                ) from None
