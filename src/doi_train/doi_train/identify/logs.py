"""A bag or a CSV file as evenly spaced steps, keeping the stretches in which the robot balanced."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from doi_core.bags import read_run
from doi_core.csv_file import read_columns
from doi_core.errors import InputError
from mip_robot.state import DT, RobotState

CHANNELS = {"tilt": "rad", "tilt_rate": "rad/s", "speed": "m/s", "yaw_rate": "rad/s"}
MEASURED = [RobotState._fields.index(name) for name in CHANNELS]  # where they lie in a state
LEAST_SECONDS, MOST_SECONDS = 10, 600
_MOST_ROWS = 1_000_000
_UPRIGHT = 0.9  # [rad]
_LONGEST_GAP = 5  # lost samples that the model bridges
_SHORTEST_STRETCH = 100  # steps
_WARM_UP = 20  # steps, until the commands from before a stretch have had their effect


@dataclass(frozen=True)
class Log:
    times: np.ndarray  # (n,) [s] from the start of the recording
    measured: np.ndarray  # (n, CHANNELS)
    commands: np.ndarray  # (n, 2) the answer to each measurement
    fresh: np.ndarray  # (n,) whether a stretch starts here
    received: np.ndarray  # (n,) false for a lost sample, whose row repeats the last one

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Log":
        part = Log(*(getattr(self, field.name)[rows].copy() for field in fields(self)))
        part.fresh[:1] = True
        return part

    @cached_property
    def scored(self) -> np.ndarray:
        """The steps at which a prediction can be judged."""
        steps = np.arange(len(self))
        return self.received & (steps - np.maximum.accumulate(steps * self.fresh) >= _WARM_UP)


def read_log(path: Path, namespace: str | None = None) -> tuple[Log, list[str]]:
    """The log, and warnings about it."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        if namespace is not None:
            raise InputError(f"--namespace chooses a robot in a bag, and {path} is a CSV file.")
        needed = {"time": "s", **CHANNELS, "left": "", "right": ""}
        columns = read_columns(path, needed, {"armed": ""}, _MOST_ROWS, gaps=[*needed, "armed"])
        timed = np.isfinite(columns["time"])
        measured, commands = (
            np.column_stack([columns[name][timed] for name in names])
            for names in (CHANNELS, ("left", "right"))
        )
        armed = columns.get("armed", timed)[timed] > 0
        return make_log(columns["time"][timed], measured, commands, armed)
    run = read_run(path, namespace)
    in_force = np.maximum.accumulate(np.arange(len(run.times)) * (run.answered | ~run.armed))
    log, warnings = make_log(run.times, run.states[:, MEASURED], run.commands[in_force], run.armed)
    return log, [*run.warnings, *warnings]


def make_log(
    times: np.ndarray, measured: np.ndarray, commands: np.ndarray, armed: np.ndarray
) -> tuple[Log, list[str]]:
    """A log from rows as they were recorded, and warnings about it."""
    _check_units(times, measured, commands)
    usable = armed & (np.abs(measured[:, 0]) < _UPRIGHT)
    whole = np.isfinite(measured).all(axis=1) & np.isfinite(commands).all(axis=1)
    warnings = [] if whole.all() else [f"{(~whole).sum()} row(s) with missing values are left out"]
    usable &= whole
    times, measured, commands = times[usable] - times[0], measured[usable], commands[usable]

    apart = np.diff(times, prepend=-np.inf) / DT
    fresh = ~((apart >= 0) & (apart < _LONGEST_GAP + 1.5))
    steps = np.where(fresh | (apart < 1.7), 1, np.round(apart)).astype(int)  # stamps may jitter
    stretch = np.cumsum(fresh)
    kept = np.flatnonzero(np.bincount(stretch)[stretch] >= _SHORTEST_STRETCH)
    rows = np.repeat(kept, np.roll(steps[kept], -1))
    received = np.diff(rows, prepend=-1) > 0
    log = Log(times[rows], measured[rows], commands[rows], fresh[rows] & received, received)

    if len(log) * DT < LEAST_SECONDS:
        raise InputError(
            f"The log has {len(log) * DT:.1f} s in which the robot is armed and within {_UPRIGHT}"
            f" rad of upright, and the fit needs {LEAST_SECONDS} s. Record a minute with"
            " `mip up policy:=lqr excitation:=1 record:=DIR`. Angles must be in radians."
        )
    if len(log) * DT > MOST_SECONDS:
        warnings.append(f"only the first {MOST_SECONDS} s are used")
    return log[: round(MOST_SECONDS / DT)], warnings


def _check_units(times: np.ndarray, measured: np.ndarray, commands: np.ndarray) -> None:
    if len(times) < _SHORTEST_STRETCH:
        raise InputError(
            f"The log has {len(times)} rows. The fit needs {LEAST_SECONDS} s at 100 Hz."
        )
    period = np.median(np.diff(times))
    if not abs(period / DT - 1) < 0.15:
        raise InputError(
            f"The log's rows are {period:g} apart in time. Give the time in seconds, and a row for"
            f" each step of {DT} s, oldest first."
        )
    if (np.abs(commands) > 1.001).any():
        raise InputError(
            f"The log has a command of {np.nanmax(np.abs(commands)):g}. Give duties from -1 to 1."
        )
    change, rate = np.diff(measured[:, 0]) / DT, (measured[1:, 1] + measured[:-1, 1]) / 2
    moving = np.isfinite(change) & (np.abs(rate) > 0.2)
    if moving.sum() > _SHORTEST_STRETCH:
        ratio = np.median(change[moving] / rate[moving])
        if not 0.6 < ratio < 1.6:
            raise InputError(
                f"The log's tilt changes at {ratio:.3g} times its tilt_rate. Give them in rad and"
                " rad/s, both positive forwards."
            )
