from pathlib import Path

import pytest

from doi_core import Command, Plant, State
from doi_core.cases import read_cases
from doi_core.plants import load_plant


@pytest.fixture(scope="session")
def thesis():
    return load_plant("mip-thesis")


@pytest.fixture(scope="session")
def cases_file():
    return Path(__file__).parents[2] / "examples" / "cases" / "mip-thesis.csv"


@pytest.fixture(scope="session")
def cases(thesis, cases_file):
    return read_cases(thesis, cases_file)


@pytest.fixture(scope="session")
def slider():
    """A mass on a rail, which trains in a moment."""
    return Plant(
        name="slider",
        dt=0.1,
        steps=40,
        substeps=1,
        states=(State("position", "m"), State("speed", "m/s")),
        commands=(Command("force", "N", -2, 2),),
        parameters=(),
        dynamics=lambda x, u, p: [x.speed, u.force],
        cost=lambda x, u, k: x.position**2 + 0.1 * x.speed**2 + 0.1 * u.force**2,
        starts=lambda rng, n: rng.uniform(-1, 1, (n, 2)),
    )
