"""Every command and Python entry point, cold and warm, on a small and on a tenfold input.

    ./run python benchmarks/commands.py [WORD...]    # all rows, or those that contain a word

Each run is a new process, timed from its start to its end. A cold run has an empty cache folder, so
it compiles kernels, solves optimal costs and lists fonts. The warm run repeats it with that cache,
in a new working folder. The tenfold solve and identification run only warm, and trainings are
--quick. `mip check` waits for a person, so only its --help is timed. Processor time, which includes
a command's children, depends less on other load.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from bag_evaluate import steps
from identify import record

from doi_control.recording.writer import BagWriter
from doi_core import load_plant
from doi_core.simulation.simulator import Simulator

EXAMPLE_CASES = Path(__file__).resolve().parents[1] / "examples/cases/mip-thesis.csv"
DOI = "train solve evaluate compare identify export"
MIP = "up record evaluate check goal course lambda status arm hold stop reset push"
NAMESPACE = f"benchmark{os.getpid()}"  # so that no command reaches another robot
UP = f"mip up viewer:=false namespace:={NAMESPACE}"

STEP_POLICY = """import numpy, doi_core
policy = doi_core.Policy.load("mip"); memory = policy.initial_memory({0})
for _ in range(500): _, memory = policy.step(numpy.full(({0}, 7), 0.1), memory)"""
STEP_GYM = """import gymnasium, doi_core.gym
env = gymnasium.make_vec("doi/mip-v0", {0}); env.reset(seed=0)
for _ in range(500): env.step(env.action_space.sample())"""
EVALUATE = """import doi_core, doi_train
doi_train.evaluate("mip", doi_core.Policy.load("mip"), {})"""
READ_BAG = "import doi_core.bags; doi_core.bags.read_run('{}')"


def cases_file(folder: Path, count: int) -> Path:
    header, *rows = EXAMPLE_CASES.read_text().splitlines()
    (path := folder / f"{count}.csv").write_text("\n".join([header, *islice(cycle(rows), count)]))
    return path


def log_file(folder: Path, seconds: int) -> Path:
    """Minutes of the LQR's test motion, each from its own start."""
    plant = load_plant("mip")
    minutes = record(plant, plant.nominal_parameters(-(-seconds // 60)), Simulator, 1.0, 0)
    rows = np.vstack(minutes)[: round(seconds / plant.dt)]
    index = np.arange(len(rows))
    table = np.column_stack([index * plant.dt, rows, index % minutes.shape[1] > 10])
    header = "time,tilt,tilt_rate,speed,yaw_rate,left,right,armed"
    np.savetxt(path := folder / f"{seconds}s.csv", table, "%.5f", ",", header=header, comments="")
    return path


def bag(folder: Path, seconds: int) -> Path:
    if not (path := folder / f"{seconds}s").exists():
        writer = BagWriter(path)
        for stamp, messages in steps(100 * seconds):
            for channel, data in messages[:2]:  # the state and its command
                writer.write(channel, stamp, stamp, data)
            if stamp % 10**9 == 0:
                writer.flush()
        writer.close()
    return path


def command(line: str, code: bool = False) -> Callable[..., None]:
    """Runs `line`, a command or Python `code`, with its {} filled in."""

    def run(*values: object) -> None:
        words = [sys.executable, "-c", line] if code else shlex.split(line)
        done = subprocess.run([w.format(*values) for w in words], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"\n{line} failed:\n{done.stdout}{done.stderr}")

    return run


@contextmanager
def running(line: str) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(line.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as p:
        try:
            yield p
        finally:
            p.terminate()


def remote(words: str) -> Callable[..., None]:
    return command(f"mip {words} -n {NAMESPACE} --patience 60")


def up_and_down() -> None:
    with running(UP):
        remote("status")()


def record_and_stop() -> None:
    with running(f"mip record bag -n {NAMESPACE}") as recorder:
        while not list(Path().glob("bag/*.mcap")):
            if recorder.poll() is not None:
                raise SystemExit("\nmip record failed")
            time.sleep(0.01)


class Table:
    def __init__(self, folder: Path, words: list[str]) -> None:
        self._folder, self._words = folder, words
        print(f"{'seconds (of processor)':<50}{'cold':>16}{'warm':>16}")

    def wants(self, title: str) -> bool:
        return not self._words or any(word in title for word in self._words)

    def row(self, title: str, run: Callable, target: float | None = None, cold: bool = True):
        """Without `cold`, it runs once, on the cache of the row before."""
        if not self.wants(title):
            return
        print(f"{title:<50}", end="", flush=True)
        if cold:
            os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=self._folder)
        print(f"{self._timed(run)[1] if cold else '':>16}", end="", flush=True)
        seconds, text = self._timed(run)
        verdict = f"  {'within' if seconds <= target else 'OVER'} {target:g} s" if target else ""
        print(f"{text:>16}{verdict}")

    def sizes(self, title, run, small, usual, make=None, target=None, slow=False) -> None:
        """Two rows. `make` writes an input of a size. `target` and `slow` are of the tenfold."""
        for size, options in ((small, ()), (10 * usual, (target, not slow))):
            if self.wants(sized := title.format(size)):
                self.row(sized, partial(run, make(self._folder, size) if make else size), *options)

    def _timed(self, run: Callable) -> tuple[float, str]:
        os.chdir(tempfile.mkdtemp(dir=self._folder))
        started, used = time.perf_counter(), _processor_seconds()
        run()
        seconds = time.perf_counter() - started
        return seconds, f"{seconds:.2f} ({_processor_seconds() - used:.2f})"


def _processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def offline(table: Table) -> None:
    for program, names in (("doi", DOI), ("mip", MIP)):
        for line in (
            f"{program} {name} --help".replace("  ", " ") for name in ["", *names.split()]
        ):
            table.row(line, command(line), 0.5)
    for line in ("doi export mip", "doi train crane --quick"):
        table.row(line, command(line))
    evaluate = command("doi evaluate mip-thesis --count {}")
    table.sizes("doi evaluate mip-thesis, {} cases", evaluate, 10, 200, target=5)
    unseen = command("doi evaluate mip-thesis --count 2000 --seed 1")  # no optimum is cached
    table.row("doi evaluate mip-thesis, 2000 other cases", unseen, 5, cold=False)
    evaluate = command("doi evaluate mip --no-optimum --count {}")
    table.sizes("doi evaluate mip --no-optimum, {} cases", evaluate, 10, 200, target=5)
    solve = command("doi solve mip-thesis --cases {} --out solved.npz")
    table.sizes("doi solve, {} cases", solve, 10, 200, cases_file, slow=True)
    compare = command("doi compare mip-thesis --methods lqr --policy mip-thesis --cases {}")
    table.sizes("doi compare, LQR and a policy, {} cases", compare, 10, 200, cases_file)
    table.sizes("doi identify, {} s", command("doi identify mip {}"), 20, 60, log_file, slow=True)
    table.sizes("mip evaluate, {} s", command("mip evaluate {}"), 10, 220, bag)


def python(table: Table) -> None:
    table.sizes("Policy.step, {} states 500 times", command(STEP_POLICY, True), 1, 200)
    table.sizes("doi_core.gym, {} robots 500 times", command(STEP_GYM, True), 1, 200)
    table.sizes("doi_train.evaluate, {} cases", command(EVALUATE, True), 10, 200)
    table.sizes("read_run, {} s", command(READ_BAG, True), 10, 220, bag)
    table.row("load_plant", command("import doi_core; doi_core.load_plant('mip')", True))
    train = "import doi_train; doi_train.train('crane', method='cloning', quick=True)"
    table.row("doi_train.train, quick cloning", command(train, True))


def robot(table: Table) -> None:
    table.row("mip up, status and stopping", up_and_down)
    lines = "status", "goal 0.1 0", "lambda 0.3", "hold", "push 0.1", "stop", "reset", "arm"
    rows = [(f"mip {line}", remote(line), 0.5 if "goal" in line else None) for line in lines]
    rows.insert(1, ("mip course --seconds 0.05", remote("course --seconds 0.05"), None))
    rows.append(("mip record, to its first file and stopping", record_and_stop, None))
    if any(table.wants(title) for title, _, _ in rows):
        with running(UP):
            remote("status")()
            for row in rows:
                table.row(*row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD", help="time only rows with one of these")
    words, started = parser.parse_args().words, time.perf_counter()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run compiles the sources again
    with tempfile.TemporaryDirectory() as folder:
        table = Table(Path(folder), words)
        for part in (offline, python, robot):
            part(table)
    print(f"In all {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
