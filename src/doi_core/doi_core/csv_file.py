"""Named columns of numbers from a CSV file, as people, loggers and spreadsheets write it."""

import csv
import difflib
import logging
import math
import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from doi_core.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_LINE = 2**16  # [characters]
_HEADER_LINES = 100
_LINES_A_ROW = 3  # at most, over a whole file of the most rows: blank lines take time too
_HEADING = re.compile(r"[#\s]*(.*?)\s*(?:[\[(](.*)[\])])?\s*")
_COMMENT = re.compile(r"(?!#N/A$|#[A-Z/0]+[!?]$)#")  # but not a spreadsheet's #DIV/0!
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_GAPS = "", "n/a", "#n/a"

Units = Mapping[str, str]
"""Each column's unit by its name. A heading may repeat the unit, as in `Tilt rate [rad/s]`."""


def read_columns(
    path: Path, needed: Units, optional: Units, most_rows: int, gaps: Collection[str] = ()
) -> dict[str, np.ndarray]:
    """The `needed` columns, and those of the `optional` that the file has. Others are ignored.

    In the columns `gaps`, an empty cell is NaN. If that is all of them, as in a log, the last row
    may be cut off too.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB, the limit for a CSV file")
        if path.is_file() and not path.stat().st_size:
            raise ValueError("it is empty")
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            lines = _lines(file, _HEADER_LINES + _LINES_A_ROW * most_rows)
            line, delimiter, headings = _find_header(lines, needed)
            places = _places(headings, {**needed, **optional})
            rows = _rows(lines, line, delimiter, places, len(headings), gaps)
            table = np.fromiter(islice(rows, most_rows + 1), (float, (len(places),)))
        if len(table) > most_rows:
            raise ValueError(f"it has more than {most_rows:,} rows, the limit")
        if not len(table):
            raise ValueError("it has a header and no rows")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}.") from None
    ignored = [h for place, h in enumerate(headings) if h and place not in places.values()]
    if ignored and (unused := [name for name in optional if name not in places]):
        logging.getLogger(__name__).warning(
            "Note: %s has no column %s. These are ignored: %s.", path, _some(unused), _some(ignored)
        )
    return dict(zip(places, table.T, strict=True))


def _some(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:8], "…"])


def _lines(file: TextIO, most: int) -> Iterator[str]:
    """The file's lines. A huge one is refused before it is read, let alone split into cells."""
    for number, text in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(text) > MAX_LINE:
            raise ValueError(
                f"line {number} has over {MAX_LINE:,} characters, the limit."
                " Give each row a line of its own, in 'CSV UTF-8'"
            )
        if number > most:
            raise ValueError(f"it has more than {most:,} lines, the limit")
        yield text


def _find_header(lines: Iterator[str], needed: Units) -> tuple[int, str, list[str]]:
    """The line number, delimiter and headings of the first line that names all that is needed."""
    missing = list(needed)
    for line, text in enumerate(islice(lines, _HEADER_LINES), 1):
        if "\0" in text:
            raise ValueError("this is not text in UTF-8. Save it as 'CSV UTF-8'")
        for delimiter in ",;\t|":
            headings = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            names = {_name_and_unit(heading)[0] for heading in set(headings)}
            missing = min(missing, [name for name in needed if name.lower() not in names], key=len)
            if not missing:
                return line, delimiter, headings
    raise ValueError(
        f"there is no column {', '.join(missing)}. A header must name {', '.join(needed)},"
        " with commas, semicolons or tabs between them"
    )


def _places(headings: list[str], units: Units) -> dict[str, int]:
    """Where each known column is. One that only looks like it would silently be ignored."""
    known, places = {name.lower(): name for name in units}, {}
    parts = [_name_and_unit(heading) for heading in headings]
    absent = known.keys() - {plain for plain, _ in parts}
    for place, (heading, (plain, unit)) in enumerate(zip(headings, parts, strict=True)):
        if (name := known.get(plain)) is None:
            for near in difflib.get_close_matches(plain, absent, 1, 0.85):
                raise ValueError(f"it has a column '{heading}'. Name it '{near}', or less like it")
        elif name in places:
            raise ValueError(f"it has two columns named '{name}'")
        elif unit and units[name] and _plain_unit(unit) != _plain_unit(units[name]):
            raise ValueError(f"the column {name} is in {unit}. Give it in {units[name]}")
        else:
            places[name] = place
    return places


def _name_and_unit(heading: str) -> tuple[str, str]:
    """'Tilt rate [rad/s]' is ('tilt_rate', 'rad/s')."""
    match = _HEADING.fullmatch(" ".join(heading[:100].split()))
    assert match
    name = re.sub(r"[ -]", "_", match[1].lower())
    return "lambda" if name in ("λ", "lam") else name, match[2] or ""


def _plain_unit(unit: str) -> str:
    return re.sub(r"[\s*·^]", "", unit.lower().replace("²", "2"))


def _rows(
    lines: Iterator[str],
    header_line: int,
    delimiter: str,
    places: dict[str, int],
    width: int,
    gaps: Collection[str],
) -> Iterator[list[float]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last = max(places.values())
    for cells in reader:
        line = header_line + reader.line_num
        if not "".join(cells).strip() or _COMMENT.match(cells[0].strip()):
            continue
        if len(cells) <= last or "".join(cells[width:]).strip():
            if all(name in gaps for name in places) and next(lines, None) is None:
                return
            raise ValueError(f"line {line} has {len(cells)} value(s) for {width} columns")
        row = []
        for name, place in places.items():
            value = _number(cells[place], delimiter)
            if value is None or not (name in gaps or math.isfinite(value)):
                raise ValueError(
                    f"line {line}: {name} is '{cells[place][:40]}'."
                    " Use a finite number with a decimal point, like 0.25"
                )
            row.append(value)
        yield row


def _number(cell: str, delimiter: str) -> float | None:
    """A comma is a decimal one, unless it could as well set the thousands apart."""
    try:
        return float(cell)
    except ValueError:
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _GAPS:
        return math.nan
    if delimiter != ";" and _THOUSANDS.fullmatch(text):
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return _WORDS.get(text)
