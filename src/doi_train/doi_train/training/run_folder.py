"""A training run on disk: a file for each finished stage, so that a stopped run resumes."""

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

from doi_core.errors import InputError
from doi_core.files import replacing
from doi_core.policy import Policy
from doi_train.progress import Progress, progress_bar

FORMAT_VERSION = 1


@dataclass
class Record:
    """A row of a run's table. `cost` and `score` are means over the validation episodes."""

    stage: str
    seconds: float = 0.0
    cost: float | None = None
    score: float | None = None
    note: str = ""
    processor_seconds: float = 0.0


Work = Callable[[np.random.Generator, Progress, Record], list[np.ndarray]]


class RunFolder:
    """A stage's key covers the run's inputs and the settings of every stage up to it.

    A stored stage with another key is computed again.
    """

    def __init__(self, path: Path, inputs: str, seed: int) -> None:
        self.path, self.seed, self._inputs = path, seed, inputs
        self.records: list[Record] = []
        self._key = f"{inputs} {seed}"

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
        path = self.path / f"{name}.onnx"
        if path.exists() and (old := path.read_bytes()) != policy.model:
            with replacing(path.with_stem(f"{name}-{hashlib.sha256(old).hexdigest()[:8]}")) as file:
                file.write(old)
        with replacing(path) as file:
            file.write(policy.model)
        stages = [asdict(record) for record in self.records]
        summary = {"version": FORMAT_VERSION, "inputs": self._inputs, "stages": stages}
        with replacing(self.path / "summary.json") as file:
            file.write(json.dumps(summary, indent=1).encode())
        return path

    def _read(self, path: Path) -> tuple[Record, list[np.ndarray]] | None:
        try:
            with np.load(path) as stored:
                header = json.loads(str(stored["header"]))
                version = header["version"]
                if version == FORMAT_VERSION:
                    arrays = [stored[f"arr_{k}"] for k in range(len(stored.files) - 1)]
                    return (
                        (Record(**header["record"]), arrays) if header["key"] == self._key else None
                    )
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None
        raise InputError(
            f"{path} has format version {version}, and this release reads version"
            f" {FORMAT_VERSION}. Upgrade, or choose another folder with --out."
        )


def trained_on(path: Path) -> str | None:
    """The `inputs` of the run that last saved a policy in this folder, if it says."""
    with suppress(OSError, ValueError, KeyError):
        return str(json.loads((path / "summary.json").read_bytes())["inputs"])
    return None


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
