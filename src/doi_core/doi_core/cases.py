"""Cases: a start, parameters and knobs for each run, drawn at random or read from a CSV file."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from doi_core.errors import InputError
from doi_core.plant import Plant
from doi_core.variables import nominal, sample, with_values

MAX_CASES = 1_000_000
MAX_FILE_BYTES = 256 * 2**20
_COMMENT = re.compile(r"(?!#N/A$|#[A-Z/0]+[!?]$)#")  # but not a spreadsheet's #DIV/0!


@dataclass(frozen=True)
class Cases:
    """Each array has one row for each case. `best_costs` are the lowest known, if any are."""

    starts: np.ndarray
    parameters: np.ndarray
    knobs: np.ndarray
    best_costs: np.ndarray | None = None

    @classmethod
    def training(cls, plant: Plant, rng: np.random.Generator, n: int) -> "Cases":
        starts, parameters = plant.sample_starts(rng, n), plant.sample_parameters(rng, n)
        return cls(starts, parameters, sample(plant.knobs, rng, n))

    @classmethod
    def validation(cls, plant: Plant, rng: np.random.Generator, n: int) -> "Cases":
        starts = plant.sample_starts(rng, n, validation=True)
        return cls(starts, plant.sample_parameters(rng, n), nominal(plant.knobs, n))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> "Cases":
        best = None if self.best_costs is None else self.best_costs[rows]
        return Cases(self.starts[rows], self.parameters[rows], self.knobs[rows], best)

    def chunks(self, size: int) -> Iterator["Cases"]:
        return (self[first : first + size] for first in range(0, len(self), size))

    def with_values(self, plant: Plant, values: dict[str, Any]) -> "Cases":
        """With parameters and knobs set by name."""
        both = np.hstack([self.parameters, self.knobs])
        both = with_values(plant.parameters + plant.knobs, both, values)
        parameters, knobs = np.hsplit(both, [len(plant.parameters)])
        return replace(self, parameters=parameters, knobs=knobs)


def read_cases(plant: Plant, path: Path) -> Cases:
    """Columns are named as the plant's states, parameters and knobs, or `best_cost`.

    Every state is needed. Other values are nominal unless given, and unknown columns are ignored.
    """
    states = [state.name for state in plant.states]
    optional = [parameter.name for parameter in plant.parameters + plant.knobs]
    columns = _read_columns(path, states, [*optional, "best_cost"])
    n = len(columns[states[0]])
    starts = np.column_stack([columns[name] for name in states])
    cases = Cases(
        starts, plant.nominal_parameters(n), nominal(plant.knobs, n), columns.get("best_cost")
    )
    try:
        return cases.with_values(plant, {k: v for k, v in columns.items() if k in optional})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_columns(path: Path, needed: list[str], optional: list[str]) -> dict[str, np.ndarray]:
    rows = _rows(path, needed[0])
    known = {name.lower(): name for name in needed + optional}
    _, header = next(rows)
    plain = ["_".join(cell.lower().replace("-", " ").split()) for cell in header]
    where = {known[name]: k for k, name in enumerate(plain) if name in known}
    if missing := [name for name in needed if name not in where]:
        raise InputError(
            f"{path} lacks the columns {', '.join(missing)}. It has: {', '.join(header)}."
        )
    for name, written in zip(plain, header, strict=True):
        absent = [key for key in known if known[key] not in where]
        if name in known and plain.count(name) > 1:
            raise InputError(f"{path} has two columns named '{written}'.")
        if name not in known and (
            near := difflib.get_close_matches(name.split("_[")[0].split("_(")[0], absent, 1, 0.85)
        ):
            raise InputError(
                f"{path} has a column '{written}'. Name it '{near[0]}', or less like it."
            )

    table = []
    for line, row in rows:
        if len(row) < max(where.values()) + 1 or any(row[len(header) :]):
            raise InputError(
                f"{path}, line {line}, has {len(row)} values for {len(header)} columns."
            )
        table.append([_number(row[k], f"{path}, line {line}: {name}") for name, k in where.items()])
        if len(table) > MAX_CASES:
            raise InputError(f"{path} has more than {MAX_CASES:,} cases, the limit.")
    if not table:
        raise InputError(f"{path} has a header and no cases.")
    return dict(zip(where, np.array(table).T, strict=True))


def _rows(path: Path, first_column: str) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells, from the header on, without blank rows and # comments."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, the limit for cases.")
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)  # noqa: B023
            for line, row in rows:
                if first_column.lower() in map(str.lower, row):
                    yield line, row
                    yield from (r for r in rows if any(r[1]) and not _COMMENT.match(r[1][0]))
                    return
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8 ({error}).") from None
    raise InputError(f"{path} has no header with a column '{first_column}'.")


def _number(cell: str, place: str) -> float:
    try:
        value = float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{place} is '{cell}'. Use a finite number with a decimal point, like 0.25."
        )
    return value
