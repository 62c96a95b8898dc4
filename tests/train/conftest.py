from pathlib import Path

import pytest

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
