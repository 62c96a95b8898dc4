"""The controllers of a comparison: trained, loaded or designed."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from doi_core.controller import Controller
from doi_core.errors import InputError
from doi_core.files import replacing
from doi_core.lqr import lqr_for
from doi_core.plant import Plant
from doi_core.policy import Policy
from doi_train.rivals.mpc import Mpc
from doi_train.training.methods import METHODS, TAUGHT, command_line, default_folder
from doi_train.training.run_folder import Record
from doi_train.training.settings import Settings

T = TypeVar("T")
_SHARED_STAGES = "solve-*.npz", "fit-*.npz", "tune-*.npz", "check-*.npz", "doi.npz"
_NAMES = {
    "oracle": "Oracle",
    "doi": "DOI",
    "unrefined": "Unrefined DOI",
    "cloning": "Cloning",
    "dagger": "DAgger",
    "dart": "DART",
    "epopt": "EPOpt",
    "es": "ES",
    "cma-es": "CMA-ES",
    "lqr": "LQR",
    "mpc": "MPC",
}
_MEANINGS = METHODS | {
    "oracle": "DOI's teacher, which is told the parameters and runs without delay or noise",
    "lqr": "linear feedback, designed for the nominal plant",
    "mpc": "model predictive control, which plans anew at each step on the nominal plant",
}


@dataclass(frozen=True)
class Entrant:
    """`records` are the stages that made it. One that learns by trial has `experience` [s]."""

    name: str
    controller: Controller
    records: list[Record] = field(default_factory=list)
    experience: float | None = None
    meaning: str = ""

    @classmethod
    def of(cls, method: str, controller: Controller, records: list[Record]) -> "Entrant":
        meaning = f"{_MEANINGS[method][0].upper()}{_MEANINGS[method][1:]}."
        return cls(_NAMES.get(method, method), controller, records, meaning=meaning)

    @property
    def is_oracle(self) -> bool:
        return isinstance(self.controller, Policy) and self.controller.is_oracle

    @property
    def processor_seconds(self) -> float:
        return sum(record.processor_seconds for record in self.records)


def timed(design: Callable[[], T]) -> tuple[T, Record]:
    began, used = time.perf_counter(), time.process_time()
    result, seconds = design(), time.perf_counter() - began
    return result, Record("design", seconds, processor_seconds=time.process_time() - used)


@dataclass(frozen=True)
class Trainings:
    """Trains in the folders that `doi train` uses, so that neither repeats the other's work."""

    plant: Plant
    source: str
    quick: bool
    seed: int
    executor: Executor | None

    @property
    def settings(self) -> Settings:
        return Settings.of(self.plant, self.quick)

    @property
    def warnings(self) -> list[str]:
        hasty = "With --quick, each method trains for seconds. Do not judge it by this."
        return [hasty] if self.quick else []

    def folder(self, method: str) -> Path:
        return default_folder(self.plant.name, method, self.quick, self.seed)

    def command_line(self, method: str) -> str:
        return command_line(self.source, self.quick, method=method, seed=self.seed)

    def train(self, method: str) -> tuple[Policy, list[Record]]:
        from doi_train.trainers import run_method  # only training waits for torch

        print(f"== {method}", file=sys.stderr)
        folder, line = self.folder(method), self.command_line(method)
        return run_method(self.plant, method, folder, self.settings, self.seed, self.executor, line)

    def entrants(self, methods: list[str]) -> tuple[list[Entrant], list[str]]:
        """Those that exist for this plant, and why the others do not."""
        entrants, absent = [], []
        taught = [name for name in METHODS if name in methods and name in TAUGHT]
        for method in (name for name in METHODS if name in methods):
            folder = self.folder(method)
            if method in taught[1:]:
                _borrow(self.folder(taught[0]), folder)
            policy, records = self.train(method)
            if method == "doi":
                teaching = records[: [record.stage for record in records].index("doi")]
                entrants.append(Entrant.of("oracle", Policy.load(folder / "oracle.onnx"), teaching))
            entrants.append(Entrant.of(method, policy, records))
        for name, design in (("lqr", lqr_for), ("mpc", Mpc)):
            if name in methods:
                try:
                    controller, record = timed(partial(design, self.plant))
                    entrants.append(Entrant.of(name, controller, [record]))
                except InputError as error:
                    absent.append(str(error))
        return entrants, absent


def _borrow(donor: Path, folder: Path) -> None:
    """Copy the stages that two methods have in common. Their keys decide whether they are used."""
    for pattern in _SHARED_STAGES:
        for path in (donor / "stages").glob(pattern):
            with replacing(folder / "stages" / path.name) as file:
                file.write(path.read_bytes())
