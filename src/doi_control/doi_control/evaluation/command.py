"""`mip evaluate`: score bags, print the tables, and write the page and the CSV."""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from doi_core.errors import InputError
from doi_core.files import replacing
from mip_robot.control.defaults import POSITION_TOLERANCE, YAW_TOLERANCE

if TYPE_CHECKING:
    from doi_control.evaluation.scores import Evaluation, Scoring

JSON_VERSION = 1
JSON_KEYS = ("name", "warnings", "total", "goals", "lambdas", "events")
MAX_ROWS = 40


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mip evaluate",
        description="What came of each goal in recorded runs, and their costs side by side.",
    )
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help="a rosbag2 folder, or one of its files")
    add("--out", type=Path, metavar="DIR", help="for report.html and goals.csv [./BAG-report]")
    add("--json", action="store_true", help="print JSON, and write files only with --out")
    add("-n", "--namespace", metavar="NAME", help="which robot, in a bag of several")
    for flag, unit, default, text in (
        ("--start", "S", 0.0, "skip this long from the first armed state"),
        ("--duration", "S", math.inf, "score only this long"),
        ("--position-tolerance", "M", POSITION_TOLERANCE, "distance that counts as at the goal"),
        ("--yaw-tolerance", "RAD", YAW_TOLERANCE, "yaw error that counts as at the goal"),
    ):
        add(flag, type=_not_negative, default=default, metavar=unit, help=f"{text} [{default:g}]")
    return parser


def _not_negative(text: str) -> float:
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of 0 or more, such as 0.5, not {text!r}")


def main(argv: Sequence[str]) -> int:
    arguments = _parser().parse_args(argv)

    # Imported here to keep --help quick.
    from rich.console import Console
    from rich.text import Text

    from doi_control.evaluation.scores import Scoring, evaluate
    from doi_core.bags import read_run

    scoring = Scoring(
        position_tolerance=arguments.position_tolerance,
        yaw_tolerance=arguments.yaw_tolerance,
        start=arguments.start,
        duration=arguments.duration,
    )
    evaluations = []
    for name, path in zip(_names(arguments.bags), arguments.bags, strict=True):
        with Console(stderr=True).status(Text(f"reading {name}")):
            evaluations.append(evaluate(name, read_run(path, arguments.namespace), scoring))
        for warning in evaluations[-1].warnings:
            print(f"warning: {name}: {warning}", file=sys.stderr)

    folder = arguments.out
    if arguments.json:
        bags = [{key: getattr(e, key) for key in JSON_KEYS} for e in evaluations]
        print(json.dumps({"version": JSON_VERSION, "bags": bags}, indent=1))
    else:
        _print_tables(evaluations, scoring)
        stem = Path(evaluations[0].name).name if len(evaluations) == 1 else "comparison"
        folder = folder or Path(f"{stem}-report")
    if folder:
        _write_files(folder, evaluations, scoring)
    return 0


def _names(paths: Sequence[Path]) -> list[str]:
    """The bags' own names, or their paths where those are not distinct."""
    places = [path.parent if path.name == "metadata.yaml" else path for path in paths]
    names = [place.resolve().name for place in places]
    if len(set(names)) < len(names):
        names = [str(place) for place in places]
    return [name.encode(errors="replace").decode() for name in names]


def _print_tables(evaluations: Sequence[Evaluation], scoring: Scoring) -> None:
    from doi_control.evaluation import tables

    shown = []
    for evaluation in evaluations:
        shown += tables.details(evaluation, MAX_ROWS)
        shown.append(tables.goals(evaluation, scoring, MAX_ROWS))
    for table in (*shown, tables.totals(evaluations)):
        replace(table, terms={}).show()  # The page explains the words.
    tables.findings(evaluations).show()


def _write_files(folder: Path, evaluations: Sequence[Evaluation], scoring: Scoring) -> None:
    from doi_control.evaluation import report

    contents = {
        folder / "report.html": report.as_html(evaluations, scoring),
        folder / "goals.csv": report.as_csv(evaluations),
    }
    for path, text in contents.items():
        try:
            with replacing(path) as file:
                file.write(text.encode())
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}; try another --out") from None
    print("Wrote", " and ".join(map(str, contents)), file=sys.stderr)
