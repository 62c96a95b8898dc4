"""A training run on disk: a file for each finished stage, so that a stopped run resumes."""

import functools
import hashlib
import json
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np

import doi_core
from doi_core.errors import InputError
from doi_core.files import replacing
from doi_core.policy import Policy
from doi_train.progress import Progress, progress_bar

FORMAT_VERSION = 2  # version 1 did not say which code had made a stage
_PACKAGES = Path(doi_core.__file__).parent, Path(__file__).parents[1]
_NOT_TRAINING = {"bags", "c_export", "commands", "identify", "plants", "robustness"}  # folders


@functools.cache
def code_identity() -> str:
    """Changes with any source file that a stage may depend on. Plants have their fingerprint."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted(package.rglob("*.py")):
            if path.relative_to(package).parts[0] not in _NOT_TRAINING:
                digest.update(path.read_bytes())
    return digest.hexdigest()


@dataclass
class Record:
    """A row of a run's table. `cost` and `score` are means over the validation episodes."""

    stage: str
    seconds: float = 0.0
    cost: float | None = None
    score: float | None = None
    note: str = ""
    processor_seconds: float = 0.0
    unsolved: float | None = None  # the share of its cases for which no solve converged
    arriving: float | None = None  # the share of its optimal trajectories that reach the goal


Work = Callable[[np.random.Generator, Progress, Record], list[np.ndarray]]


class RunFolder:
    """A stage's key covers the code, the run's inputs and the settings of every stage up to it.

    A stored stage with another key is computed again.
    """

    def __init__(self, path: Path, inputs: str, seed: int) -> None:
        self.path, self.seed, self._inputs = path, seed, inputs
        self.records: list[Record] = []
        self._key = f"{code_identity()} {inputs} {seed}"

    def stage(self, name: str, settings: Any, total: int, work: Work) -> list[np.ndarray]:
        """The arrays that `work` makes. It reports `total` steps, and fills in its `Record`."""
        self._key = hashlib.sha256(f"{self._key} {name} {settings!r}".encode()).hexdigest()
        path = self.path / "stages" / f"{name}.npz"
        if stored := self._read(path):
            record, arrays = stored
        else:
            record, started, used = Record(name), time.perf_counter(), time.process_time()
            with progress_bar(name, total) as progress:
                arrays = work(np.random.default_rng([self.seed, *name.encode()]), progress, record)
            record.seconds = time.perf_counter() - started
            record.processor_seconds = time.process_time() - used
            header = {"version": FORMAT_VERSION, "key": self._key, "record": asdict(record)}
            with replacing(path) as file:
                np.savez(file, *arrays, header=json.dumps(header))
        self.records.append(record)
        cost = "" if record.cost is None else f"cost {record.cost:.1f}"
        took = "already done" if stored else f"{record.seconds:.0f} s"
        print(f"{name}: {', '.join(filter(None, [took, cost, record.note]))}", file=sys.stderr)
        return arrays

    def save(self, policy: Policy, name: str = "policy") -> Path:
        """Write a policy and the run's table. A different policy of that name is kept beside it."""
        path, table = self.path / f"{name}.onnx", self.path / "summary.json"
        if path.exists() and path.read_bytes() != policy.model:
            _keep(path, self.path)
        if _summary(self.path).get("version") == 1:
            _keep(table, self.path / "version-1")
        with replacing(path) as file:
            file.write(policy.model)
        stages = [asdict(record) for record in self.records]
        summary = {"version": FORMAT_VERSION, "inputs": self._inputs, "stages": stages}
        with replacing(table) as file:
            file.write(json.dumps(summary, indent=1).encode())
        return path

    def _read(self, path: Path) -> tuple[Record, list[np.ndarray]] | None:
        try:
            with np.load(path) as stored:
                header = json.loads(str(stored["header"]))
                version = header["version"]
                if version == FORMAT_VERSION and header["key"] == self._key:
                    arrays = [stored[f"arr_{k}"] for k in range(len(stored.files) - 1)]
                    return Record(**header["record"]), arrays
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        if version == 1:
            _keep(path, self.path / "version-1")
        elif version != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to version"
                f" {FORMAT_VERSION}. Upgrade, or choose another folder with --out."
            )
        return None


def _keep(path: Path, folder: Path) -> None:
    """Copy a file that is about to be replaced into `folder`, as NAME-HASH."""
    data = path.read_bytes()
    name = f"{path.stem}-{hashlib.sha256(data).hexdigest()[:8]}{path.suffix}"
    with replacing(folder / name) as file:
        file.write(data)


def _summary(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / "summary.json").read_bytes()))
    return {}


def trained_on(folder: Path) -> str | None:
    """The `inputs` of the run that last saved a policy here, if they compare with today's."""
    summary = _summary(folder)
    return summary.get("inputs") if summary.get("version") == FORMAT_VERSION else None


@contextmanager
def open_run(path: Path, inputs: str, seed: int) -> Iterator[RunFolder]:
    """Make the folder, and keep other runs out of it. The lock ends with the process."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is using {path}. Wait, or choose another --out.") from None
    with lock:
        for left_over in path.glob("stages/.*.partial"):
            left_over.unlink()
        yield RunFolder(path, inputs, seed)
