"""Stops a build whose Python lacks a library, or has one that is too old.

doi_core's setup.py runs this. The nodes will run on the Python that builds them, and a plain
`colcon build` uses the system's, even inside a virtual environment.
"""

import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

LISTS = Path(__file__).with_name("requirements")


def requirements(*lists: str) -> list[Requirement]:
    lines = [line for name in lists for line in (LISTS / f"{name}.txt").read_text().splitlines()]
    return [Requirement(text) for line in lines if (text := line.partition("#")[0].strip())]


def lower_bound(requirement: Requirement) -> Version | None:
    bounds = (Version(s.version) for s in requirement.specifier if s.operator in (">=", "=="))
    return max(bounds, default=None)


def complaints() -> Iterator[str]:
    for requirement in requirements("core", "robot"):
        name, needed = requirement.name, lower_bound(requirement)
        try:
            if Version(found := version(name)) < needed:
                yield f"{name} is {found}, but {needed} or later is needed"
        except PackageNotFoundError:
            yield f"{name} is missing"


if __name__ == "__main__" and (problems := list(complaints())):
    sys.exit(
        f"The nodes would run on {sys.executable}, where:\n"
        + "".join(f"  {problem}\n" for problem in problems)
        + "Install core.txt and robot.txt of setup/requirements into a virtual environment, and\n"
        "build there with `python -m colcon build`. docs/install.md has the commands."
    )
